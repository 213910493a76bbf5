"""A model of its own for each of several responses, on every row that has a value for it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import as_floats
from fdsel.curves.response import (
    Response,
    numeric_response,
    response_names,
)
from fdsel.curves.types import Data, Target
from fdsel.estimator.base import adopt, forget, require_fitted
from fdsel.estimator.predictors import Regressor
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.closure import with_closure
from fdsel.fitting.finish import watch_heavy
from fdsel.fitting.fit import Fit
from fdsel.numerics.threads import single_blas, thread_map
from fdsel.prediction.several import one_response, side_by_side


def read_responses(y: Target, n: int) -> Response:
    """One or several columns of numbers. Several may hold NaN for a missing reference."""
    return numeric_response(y, n, multiple=True, gaps=True)


def used_rows(data: CalibrationSet, fits: Sequence[Fit]) -> CalibrationSet:
    """The rows that the fit of any response has used."""
    used = np.isin(data.rows, np.concatenate([fit.data.rows for fit in fits]))
    return data if used.all() else data.take(np.flatnonzero(used))


def in_order(y: Target, names: Sequence[object], what: str) -> Target:
    """A table's columns in the order of these `names`. If it has none of them, it stays."""
    wanted = [str(name) for name in names]
    if not isinstance(y, pd.DataFrame) or not set(wanted) & set(titles := [*map(str, y.columns)]):
        return y
    if absent := [name for name in wanted if name not in titles]:
        raise ValueError(
            f"{what} has no column {absent[0]!r}. Name them as in training, or pass an array."
        )
    return y.iloc[:, [titles.index(name) for name in wanted]]


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The responses' tables as one, with the column `response` first."""
    return pd.concat(tables, names=["response"]).reset_index(0).reset_index(drop=True)


class PerResponse(Regressor):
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

    def _adopt_all(self, fits: Sequence[Fit], data: CalibrationSet, n_jobs: int | None = 1) -> Self:
        """Take a fit for each response. Several are joined, and check spectra against `data`."""
        if len(fits) == 1:
            return self._adopt(fits[0])
        with single_blas():
            parts = thread_map(lambda fit: clone(self)._adopt(fit), fits, n_jobs)
            recipe = side_by_side([part.recipe_ for part in parts], [str(x) for x in data.names])
            recipe = watch_heavy(recipe, data.inputs, data.design)
        recipe = with_closure(recipe, data.response.values)
        forget(self)
        adopt(self, recipe)
        self.hold(parts)
        return self

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self)
        if "estimators_" not in vars(self):
            return self._summary()
        blocks = [f"{name}\n{part.summary()}" for name, part in self.estimators_.items()]
        if wholes := self.recipe_.wholes:
            names = ", ".join(str(self.recipe_.heads[k].name) for k in wholes)
            total = next(iter(wholes.values())).total
            blocks.append(f"The references of {names} sum to {total:g}, so the predictions do too.")
        return "\n\n".join(blocks)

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
            r2_score(single.values, predicted[rows, k], sample_weight=weights[rows])
            for k, (rows, single) in enumerate(Response(truth).each())
            if len(rows) > 1
        ]
        return float(np.mean(scores))
