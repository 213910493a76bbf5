"""Predictions, intervals and flags for every model on a few points."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from fdsel.curves.cubes import map_rows
from fdsel.curves.estimator import require_fitted
from fdsel.curves.options import check_range
from fdsel.lmdc.novelty import Screen
from fdsel.lmdc.selection import PointEstimator
from fdsel.numerics.arrays import Array


class PointPredictor(PointEstimator):
    """Predicts from the values at `points_`, and checks new spectra against the calibration."""

    model_: Any  # has predict(points), and for a number half_width(points, level)

    def _at_points(self, values: Array) -> Array:
        return values[:, self.positions_]

    def _fit_limits(self, values: Array, y: Array | None = None) -> None:
        self.limits_ = Screen.fit(values, map_rows(self._at_points, values), y)
        if not len(self.positions_):
            fallback = "class shares" if isinstance(self, ClassifierMixin) else "mean"
            warnings.warn(
                f"No point of the curves is significantly related to y, so {type(self).__name__} "
                f"predicts the {fallback} of the training set.",
                stacklevel=3,
            )

    def _mean(self, values: Array) -> Array:
        return self.model_.predict(self._at_points(values))

    def _table(self, X: Any, columns: Any) -> pd.DataFrame:
        """`columns(points)`, followed by the measures of novelty and all the flags."""
        curves = self._new_curves(X)
        points = map_rows(self._at_points, curves.values)
        found = columns(points)
        checks = self.limits_.check(curves.values, points, found["prediction"])
        return pd.DataFrame(found | {k: x.to_numpy() for k, x in checks.items()}, curves.samples)


class PointRegressor(RegressorMixin, PointPredictor):
    """Predicts a number."""

    def predict(self, X: Any) -> Any:
        """The predicted response; for an image cube, a labelled image."""
        return self._per_curve(X, self._mean)

    def predict_table(self, X: Any, *, level: float = 0.95) -> pd.DataFrame:
        """Predictions with their intervals and flags.

        Returns:
            The columns `prediction`, `lower`, `upper`; `leverage` and `spectral_residual`, as
            multiples of their limits; the flags `outside_range`, `high_leverage` and
            `unusual_spectrum`; and `flagged`, for any of them.
        """
        check_range("level", level, 0.01, 0.9999)
        require_fitted(self, "model_")

        def columns(points: Array) -> dict[str, Array]:
            prediction = map_rows(self.model_.predict, points)
            half = map_rows(lambda rows: self.model_.half_width(rows, level), points)
            return {
                "prediction": prediction,
                "lower": prediction - half,
                "upper": prediction + half,
            }

        return self._table(X, columns)


class PointClassifier(ClassifierMixin, PointPredictor):
    """Predicts a class."""

    classes_: Array

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`."""
        require_fitted(self, "model_")
        return self._per_curve(X, self._mean, ("class", self.classes_))

    def predict(self, X: Any) -> Any:
        """The most probable class; for an image cube, a labelled image."""
        require_fitted(self, "model_")
        numeric = self.classes_.dtype.kind in "iuf"
        return self._per_curve(
            X,
            lambda values: self.classes_[self._mean(values).argmax(axis=1)],
            cube_dtype=np.float64 if numeric else object,
        )

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Predictions with their probabilities and flags.

        Returns:
            The columns `prediction` and its `probability`; `leverage` and `spectral_residual`,
            as multiples of their limits; the flags `high_leverage` and `unusual_spectrum`; and
            `flagged`, for either.
        """

        def columns(points: Array) -> dict[str, Array]:
            chances = map_rows(self.model_.predict, points)
            best = self.classes_[chances.argmax(axis=1)]
            return {"prediction": best, "probability": chances.max(axis=1)}

        return self._table(X, columns)
