"""One fold of a validation: the fit, and all that is said of its held-out rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from fdsel.calibration.filters.optics import with_noise
from fdsel.calibration.frontier import Marks
from fdsel.calibration.tuned import TunedModel
from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.curves.convert import take_rows
from fdsel.curves.read import read_curves
from fdsel.curves.response import Response
from fdsel.estimator.flattening import leaves
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.rows import Predictors
from fdsel.validation.holdout import label_columns
from fdsel.validation.refitting import Sample
from fdsel.validation.steps import find_step

_CHECKS = ("lower", "upper", "flagged")


@dataclass(frozen=True)
class Fold:
    """A fitted model, and what it and PLS give for the held-out rows: (rows, responses) each."""

    model: BaseEstimator
    columns: dict[str, Array] = field(default_factory=dict)
    marks: list[Marks] = field(default_factory=list)
    pls_settings: tuple[tuple[str, int], ...] = ()  # each response's pretreatment and components


def as_columns(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return array.reshape(len(array), -1)


def _as_measured(
    model: BaseEstimator, new: Predictors, draw: int
) -> tuple[BaseEstimator, Predictors]:
    """Both as they are; or a filter instrument's step, and its readings with the stated noise."""
    last = [*leaves(getattr(model, "best_estimator_", model))][-1]
    if not (isinstance(last, TunedModel) and last.noise):
        return model, new
    readings = np.asarray(last.transform(find_step(model, "frontier_", new)[1]))
    return last, pd.DataFrame(with_noise(readings, last.noise, draw), columns=last.points_)


def _checks(model: BaseEstimator, new: Predictors, outputs: int) -> dict[str, Array]:
    """The intervals and flags of a model that has them."""
    step, seen = model, new
    if not hasattr(model, "predict_table"):
        if find_step(model, "predict_table")[0] is None:
            return {}
        step, seen = find_step(model, "predict_table", new)
    table = step.predict_table(seen).dropna(axis=1, how="all")
    checks = {name: table.filter(regex=f"^{name}(_|$)").to_numpy() for name in _CHECKS}
    return {name: np.broadcast_to(x, (len(x), outputs)) for name, x in checks.items() if x.size}


def _marks(fitted: BaseEstimator, new: Predictors, held: Indices, pls: Response) -> list[Marks]:
    """What each response's `path_` predicts. The paths are large, and so are then dropped."""
    step, seen = find_step(fitted, "frontier_", new)
    values, marks = read_curves(seen, fitted=step.layout_).values, []
    for k, part in enumerate(getattr(step, "estimators_", {"": step}).values()):
        predicted = part.path_.predict(values)
        if pls.classes is not None:
            codes = np.searchsorted(pls.classes, step.classes_)  # the fold may have lacked a class
            predicted = {size: codes[x] for size, x in predicted.items()}
        channels = {model.size: model.channels for model in part.path_.models}
        marks.append(Marks(held, predicted, channels, pls.values[:, k]))
        del part.path_
    return marks


@dataclass(frozen=True)
class FoldRunner:
    """What all folds share. `y` is the response as the model is given it."""

    model: BaseEstimator
    sample: Sample
    y: ArrayLike
    source: Predictors
    baseline_pls: TunedPLS | None

    def run(
        self, train: Indices, held: Indices | None, marked: bool = False, number: int = 0
    ) -> Fold:
        """Fit, and predict the `held` rows of `source`. If `marked`, also at each size."""
        sample, width = self.sample, as_columns(self.y).shape[1]
        model = clone(self.model)
        last = [model, *leaves(model)][-1]
        if marked := marked and self.baseline_pls is not None and isinstance(last, TunedModel):
            last.set_params(store_path=True)
        fitted = sample.fit_copy(model, self.y, train)
        if held is None:
            return Fold(fitted)
        new = take_rows(self.source, held)
        model, seen = _as_measured(fitted, new, number)
        columns = {"prediction": as_columns(model.predict(seen))} | _checks(model, seen, width)
        if self.baseline_pls is None:
            return Fold(fitted, columns)
        values, unseen = sample.for_baseline(train, new)
        design = sample.design.take(train)
        runs = [
            self.baseline_pls.run(values[rows], y, design.take(rows), unseen)
            for rows, y in sample.response.take(train).each()
        ]
        theirs, settings = zip(*runs, strict=True)
        pls = Response(np.column_stack(theirs), sample.response.classes)
        marks = _marks(fitted, new, held, pls) if marked else []
        return Fold(fitted, columns | {"pls": label_columns(pls)}, marks, settings)
