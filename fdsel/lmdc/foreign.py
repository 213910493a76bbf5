"""Other libraries' models on the selected points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from fdsel.curves.extras import import_extra
from fdsel.numerics.arrays import Array, center_and_scale
from fdsel.numerics.folds import assign_folds
from fdsel.prediction.intervals import ErrorBand


@dataclass(frozen=True)
class ForeignModel:
    """An estimator fitted on standardised points, since a derivative's units are often tiny."""

    estimator: Any
    center: Array
    scale: Array
    errors: ErrorBand | None = None  # None for a classifier

    def predict(self, points: Array) -> Array:
        """The expected response, or the class probabilities."""
        scaled = (points - self.center) / self.scale
        if self.errors is not None:
            return np.ravel(self.estimator.predict(scaled))
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(scaled))
        return (self.estimator.predict(scaled)[:, None] == self.estimator.classes_).astype(float)

    def half_width(self, points: Array, level: float) -> Array:
        """One width for all, from the cross-validated errors."""
        return np.full(len(points), self.errors.half_width(level) if self.errors else np.nan)


def fit_classifier(estimator: Any, points: Array, codes: Array) -> ForeignModel:
    """Fit a copy of a scikit-learn classifier."""
    center, scale = center_and_scale(points)
    return ForeignModel(clone(estimator).fit((points - center) / scale, codes), center, scale)


def fit_regressor(
    estimator: Any, points: Array, y: Array, groups: Array | None, constraints: Any
) -> ForeignModel:
    """Fit a copy of a scikit-learn regressor, or a tuned pygam model for "pygam"."""
    center, scale = center_and_scale(points)
    scaled = (points - center) / scale
    if isinstance(estimator, str):
        pygam = import_extra("pygam", "pygam")
        shape = {"n_splines": 8, "constraints": [constraints] * points.shape[1]}
        final = pygam.LinearGAM(**shape).gridsearch(scaled, y, progress=False)

        def fresh() -> Any:
            return pygam.LinearGAM(lam=final.lam, **shape)
    else:
        final = clone(estimator).fit(scaled, y)

        def fresh() -> Any:
            return clone(estimator)

    folds = assign_folds(
        np.arange(len(y)) if groups is None else groups, y, 5, np.random.default_rng(0)
    )
    errors = np.empty(len(y))
    for out in (folds == fold for fold in np.unique(folds)):
        errors[out] = y[out] - np.ravel(fresh().fit(scaled[~out], y[~out]).predict(scaled[out]))
    return ForeignModel(final, center, scale, ErrorBand.fit(errors))
