"""One fold of a validation: the fit, and all that is said of its held-out rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.calibration.filters.optics import with_noise
from fdsel.calibration.frontier import Marks
from fdsel.calibration.kept_students import keeping_students
from fdsel.calibration.tuned import TunedModel
from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.calibration.whole_spectrum import Student
from fdsel.curves.convert import take_rows
from fdsel.curves.read import read_curves
from fdsel.curves.response import Response
from fdsel.estimator.flattening import leaves
from fdsel.estimator.responses import Subjects
from fdsel.numerics.arrays import Array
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
    found = {name: table.filter(regex=f"^{name}(_|$)").to_numpy() for name in _CHECKS}
    return {name: np.broadcast_to(x, (len(x), outputs)) for name, x in found.items() if x.size}


def _marks(
    fitted: BaseEstimator, students: dict[int, Student], new: Predictors, held: Array, pls: Response
) -> list[Marks]:
    step, seen = find_step(fitted, "frontier_", new)
    values = read_curves(seen, fitted=step.layout_).values
    found = [Marks.of(students[k], values, held, pls.values[:, k]) for k in sorted(students)]
    if pls.classes is None:
        return found
    codes = np.searchsorted(pls.classes, step.classes_)  # the fold may have lacked a class
    return [x._replace(predicted={k: codes[own] for k, own in x.predicted.items()}) for x in found]


@dataclass(frozen=True)
class Trial:
    """What all folds share. `y` is the response as the model is given it."""

    model: BaseEstimator
    sample: Sample
    y: ArrayLike
    source: Predictors
    baseline_pls: TunedPLS | None

    def run(self, train: Array, held: Array | None, marked: bool = False, number: int = 0) -> Fold:
        """Fit, and predict the `held` rows of `source`. If `marked`, also at each size."""
        sample, width = self.sample, as_columns(self.y).shape[1]
        with keeping_students() as students:
            fitted = sample.fit_copy(self.model, self.y, train)
        if held is None:
            return Fold(fitted)
        new = take_rows(self.source, held)
        model, seen = _as_measured(fitted, new, number)
        columns = {"prediction": as_columns(model.predict(seen))} | _checks(model, seen, width)
        if self.baseline_pls is None:
            return Fold(fitted, columns)
        values, unseen = sample.for_baseline(train, new)
        known = Subjects(
            values, sample.response.take(train), sample.design.take(train), [None] * width, train
        )
        theirs = [
            self.baseline_pls.fit_predict(x.values, x.response, x.design, unseen)
            for x in known.each()
        ]
        pls = Response(np.column_stack(theirs), sample.response.classes)
        marked = marked and isinstance([*leaves(fitted)][-1], TunedModel)
        marks = _marks(fitted, students, new, held, pls) if marked else []
        return Fold(fitted, columns | {"pls": label_columns(pls)}, marks)
