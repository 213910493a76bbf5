"""The rival: full-spectrum PLS, with its pretreatment and depth tuned by cross-validation."""

from dataclasses import dataclass

import numpy as np

from fdsel.calibration.final_models import fit_discriminant
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, spread_rows, unit_spread
from fdsel.numerics.folds import assign_folds
from fdsel.numerics.regression.pls import pls_path

_MOST_COMPONENTS = 25
_TUNING_ROWS = 2000


def _predictions(X: Array, response: Response, new: Array, depth: int) -> Array:
    """(depth, rows of `new`): with 1, 2, ... components; for classes, by LDA on the scores."""
    Y, (centered, scale) = response.columns(), unit_spread(X)
    path = pls_path(centered, Y - Y.mean(axis=0), depth)
    scores = (new - X.mean(axis=0)) / scale @ path.rotations
    sizes = np.minimum(np.arange(1, depth + 1), len(path.slopes))
    if response.classes is None:
        steps = np.column_stack([np.full(len(new), Y.mean()), scores * path.slopes[:, 0]])
        return np.cumsum(steps, axis=1).T[sizes]
    root, count = np.sqrt(len(X)), len(response.classes)
    rules = (fit_discriminant(root * path.scores[:, :k], response.values, count) for k in sizes)
    return np.array(
        [
            rule.predict(root * scores[:, :k]).argmax(axis=1)
            for rule, k in zip(rules, sizes, strict=True)
        ]
    )


@dataclass(frozen=True)
class TunedPLS:
    """The candidate pretreatments of one axis: the same as `LMDCRegressorCV` tries."""

    views: list[View]

    @classmethod
    def on(cls, axis: Array) -> "TunedPLS":
        """For spectra on `axis`."""
        return cls(candidate_views(axis, np.ones(len(axis), bool), False))

    def fit_predict(self, values: Array, response: Response, units: Array, new: Array) -> Array:
        """Tune on the training rows alone, and predict numbers or class codes for `new`."""
        rows, rng = spread_rows(len(values), _TUNING_ROWS), np.random.default_rng(0)
        tuning, codes = response.take(rows), np.unique(units[rows], return_inverse=True)[1]
        depth = max(1, min(_MOST_COMPONENTS, len(values) // 3))
        repeats = 3 if len(rows) < 150 else 1  # folds are noisy only when they are small
        folds = [assign_folds(codes, tuning.values, 5, rng) for _ in range(repeats)]
        losses = np.zeros((len(self.views), depth))
        for loss, view in zip(losses, self.views, strict=True):
            X = view.apply(values[rows])
            for out in (fold == k for fold in folds for k in np.unique(fold)):
                errors = (
                    _predictions(X[~out], tuning.take(~out), X[out], depth) - tuning.values[out]
                )
                loss += (errors**2 if response.classes is None else errors != 0).sum(axis=1)
        best, last = np.unravel_index(losses.argmin(), losses.shape)
        view = self.views[best]
        return _predictions(view.apply(values), response, view.apply(new), int(last) + 1)[-1]
