"""A model of its own for each of several responses, on every row that has a value for it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import Curves, as_floats
from fdsel.curves.response import (
    Response,
    check_samples,
    class_response,
    numeric_response,
    response_names,
)
from fdsel.curves.types import CurvesLike, Data, Groups, Target
from fdsel.estimator.base import Estimator, adopt, require_fitted
from fdsel.estimator.predictors import Regressor
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.outliers.rule import NO_OUTLIERS, Outliers, announce, outlier_reasons
from fdsel.prediction.finish import watch_heavy
from fdsel.prediction.several import one_response, side_by_side
from fdsel.study.design import StudyDesign
from fdsel.study.samples import design_of
from fdsel.study.weights import weigh


class Subject(NamedTuple):
    """One response, on the `rows` of X that have it. It has a `name` if there are others."""

    name: str | None
    rows: Array
    values: Array
    response: Response
    design: StudyDesign
    outliers: Outliers = NO_OUTLIERS


class Subjects(NamedTuple):
    """All the rows, with a column of the `response` for each of `names`: [None] for just one.

    `rows` are their numbers in X.
    """

    values: Array
    response: Response
    design: StudyDesign
    names: Sequence[str | None]
    rows: Array

    @classmethod
    def read(
        cls,
        read_curves: Callable[[CurvesLike], Curves],
        X: CurvesLike,
        y: Target,
        groups: Groups,
        sample_weight: ArrayLike | None,
        *,
        classes: bool = False,
    ) -> tuple[Curves, "Subjects"]:
        """Several columns of numbers may have gaps. Rows of no weight, and twins, are left out."""
        X, y, groups, kept = weigh(X, y, groups, sample_weight, classes=classes)
        curves, names = read_curves(X), list[str | None]([None])
        if classes:
            response = class_response(y, len(curves.values))
        else:
            response = numeric_response(y, len(curves.values), multiple=True, gaps=True)
        if response.values.ndim > 1:
            names = [*response_names(y, response.values.shape[1])]
        rows, design = design_of(curves, response, groups).distinct()
        values = curves.values if len(rows) == len(curves.values) else curves.values[rows]
        return curves, cls(
            values, response.take(rows), design, names, rows if kept is None else kept[rows]
        )

    def take(self, rows: Array) -> "Subjects":
        """Some rows."""
        values, response, design = self.values[rows], self.response, self.design
        return Subjects(values, response.take(rows), design.take(rows), self.names, self.rows[rows])

    def each(self) -> list[Subject]:
        """The responses one by one."""
        found = []
        for name, (rows, response) in zip(self.names, self.response.each(), strict=True):
            own = self if len(rows) == len(self.values) else self.take(rows)
            found.append(Subject(name, own.rows, own.values, response, own.design))
        return found

    def checked(self, least: int, owner: str) -> list[Subject]:
        """The same, if each has the `least` samples."""
        for each in (found := self.each()):
            whose = owner if each.name is None else f"For {each.name!r}, {owner}"
            check_samples(each.design.n_samples, least, whose, each.design.replicates)
        return found

    def screened(
        self, allowed: Array, least: int, owner: str, robust: bool
    ) -> tuple["Subjects", list[Subject]]:
        """The rows that any response is fitted on, and each response with its `outliers`.

        Only the `allowed` channels are looked at. Each response needs the `least` samples.
        """
        given = self.checked(least, owner)
        if not robust:
            return self, given
        curves = self.values if allowed.all() else self.values[:, allowed]
        reasons = outlier_reasons([curves], [], self.response, self.design)
        if not (aside := reasons != "").any():
            return self, given
        subjects = []
        for k, ((known, _), each) in enumerate(zip(self.response.each(), given, strict=True)):
            kept, outliers = (
                np.flatnonzero(~aside[known, k]),
                Outliers.of(reasons[known, k], each.rows),
            )
            response, samples = each.response.take(kept), len(np.unique(each.design.samples[kept]))
            announce(outliers, response, samples, least, each.name or "y")
            parts = (each.rows[kept], each.values[kept], response, each.design.take(kept))
            subjects.append(Subject(each.name, *parts, outliers))
        return self.take(np.flatnonzero(~aside.all(axis=1))), subjects


def in_order(y: Target, names: Sequence[object], what: str) -> Target:
    """A table's columns in the order of these `names`. If it has none of them, it stays."""
    wanted = [str(name) for name in names]
    if not isinstance(y, pd.DataFrame) or not set(wanted) & set(own := [*map(str, y.columns)]):
        return y
    if absent := [name for name in wanted if name not in own]:
        raise ValueError(
            f"{what} has no column {absent[0]!r}. Name them as in training, or pass an array."
        )
    return y.iloc[:, [own.index(name) for name in wanted]]


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The responses' tables as one, with the column `response` first."""
    return pd.concat(tables, names=["response"]).reset_index(0).reset_index(drop=True)


class PerResponse(Regressor, Estimator):
    """After a fit on several responses, `estimators_` holds the model of each, by its name."""

    estimators_: dict[str, Self]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _sum_up(self) -> None:
        """Set the attributes that tell of all of `estimators_`."""
        raise NotImplementedError

    def _summary(self) -> str:
        raise NotImplementedError

    def hold(self, parts: Sequence[Self]) -> None:
        """Take these as the models of its recipe's responses, and give each its part of that."""
        for k, part in enumerate(parts):
            adopt(part, one_response(self.recipe_, k))
        names = [str(head.name) for head in self.recipe_.heads]
        self.estimators_ = dict(zip(names, parts, strict=True))
        reasons = {
            row: reason
            for part in parts
            for row, reason in zip(part.outliers_.tolist(), part.outlier_reasons_, strict=True)
        }
        self.outliers_ = np.array(sorted(reasons), np.intp)
        self.outlier_reasons_ = [reasons[row] for row in sorted(reasons)]
        self._sum_up()

    def _join(self, parts: Sequence[Self], whole: Subjects, inputs: Array) -> None:
        """End a fit in one recipe. It checks new spectra against all the `inputs`."""
        recipe = side_by_side([part.recipe_ for part in parts], [str(x) for x in whole.names])
        with single_blas():
            adopt(self, watch_heavy(recipe, [inputs], whole.design))
        self.hold(parts)

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self)
        if "estimators_" not in vars(self):
            return self._summary()
        return "\n\n".join(f"{name}\n{part.summary()}" for name, part in self.estimators_.items())

    def score(self, X: Data, y: Target, sample_weight: ArrayLike | None = None) -> float:
        """R²; for several responses its mean, each on the rows that have a value."""
        y, sample_weight = in_rows_of(X, y=y, sample_weight=sample_weight)
        names = list(vars(self).get("estimators_", ()))
        if names != response_names(None, len(names)):  # mere numbers are no names
            y = in_order(y, names, "y")
        truth, predicted = as_floats(y, "y"), np.asarray(self.predict(X))
        if predicted.ndim == 1 or truth.shape != predicted.shape:
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(own.values, predicted[rows, k], sample_weight=weights[rows])
            for k, (rows, own) in enumerate(Response(truth).each())
            if len(rows) > 1
        ]
        return float(np.mean(scores))
