"""The full-spectrum models that sit on the committee."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdsel.calibration.pretreatment import View
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, standardize, varies
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.dcov.peaks import local_maxima
from fdsel.numerics.regression.gaussian_process import fit_gaussian_process
from fdsel.numerics.regression.recursion import exchange, least_squares_path
from fdsel.numerics.regression.relevance import band_weights, optimism
from fdsel.numerics.regression.ridge import (
    Evidenced,
    Splits,
    fit_linear,
    fit_ridge,
    residuals_apart,
)

_SELECTION_PRICE = 1.5  # times log(points searched), for each point of a sparse member
_COMPONENTS = 20
_TUNING_ROWS = 220
_SPARSE_POINTS, _CURVED_POINTS, _PEAKS = 30, 6, 3


@dataclass(frozen=True)
class Member:
    """A model on some `columns` of its views, which stand side by side."""

    views: tuple[View, ...]
    columns: slice | list[int]
    fit: Evidenced

    def inputs(self, seen: Callable[[View], Array]) -> Array:
        """What the model reads, where `seen` gives each view of some spectra."""
        return np.hstack([seen(view) for view in self.views])[:, self.columns]


class Ridge(NamedTuple):
    """A view `X` of the calibration spectra, and its ridge regression on the likelier `scale`."""

    view: View
    X: Array
    scale: Array
    fit: Evidenced

    @property
    def member(self) -> Member:
        """The regression itself."""
        return Member((self.view,), slice(None), self.fit)


def fit_view(view: View, values: Array, Y: Array) -> Ridge | None:
    """With the columns as they are, or each with unit variance. None if they are all constant."""
    X = view.apply(values)
    deviation, live = center_and_scale(X)[1], varies(X)
    if not live.any():
        return None
    scales = (np.where(live, deviation[live].max(), np.inf), np.where(live, deviation, np.inf))
    fits = (Ridge(view, X, scale, fit_ridge(X, Y, scale)) for scale in scales)
    return min(fits, key=lambda ridge: ridge.fit.score)


def sparse_member(ridge: Ridge, Y: Array, splits: Splits) -> Member:
    """A line on a few columns. Its score pays for their choice."""
    X, (n, p) = ridge.X, ridge.X.shape
    path, left = least_squares_path(A := standardize(X), Y, min(_SPARSE_POINTS, n // 3))
    if not path:
        return mean_member(ridge.view, Y, splits)
    cost = (n - 1) * np.log(left + 1e-300) + np.log(n * p) * np.arange(1, len(path) + 1)
    columns = exchange(A, Y, path[: cost.argmin() + 1], 2)
    fit = fit_ridge(X[:, columns], Y, center_and_scale(X[:, columns])[1], splits)
    price = _SELECTION_PRICE * len(columns) * np.log(p)
    return Member((ridge.view,), columns, fit._replace(score=fit.score + price))


def _dependence(X: Array, residuals: Array) -> Array:
    return dcor_columns(X, vector_variable(residuals), 1).round(9)


def curved_member(ridges: list[Ridge], Y: Array, splits: Splits) -> Member:
    """A Gaussian process on a few peaks of distance correlation with what is left to explain.

    Every other member finds its regions by a line, and so is blind to a narrow U-shaped effect.
    It tries the first of the views, and the one with the highest peak.
    """
    rows = spread_rows(len(Y), _TUNING_ROWS)
    highest = int(np.argmax([_dependence(ridge.X[rows], Y[rows]).max() for ridge in ridges]))
    tried = (_on_peaks(ridges[k], Y, splits) for k in sorted({0, highest}))
    return min(tried, key=lambda member: round(member.fit.score, 3))


def _on_peaks(ridge: Ridge, Y: Array, splits: Splits) -> Member:
    rows = spread_rows(len(Y), _TUNING_ROWS)
    X, live, price = ridge.X, varies(ridge.X[rows]), _SELECTION_PRICE * np.log(ridge.X.shape[1])

    def attempt(columns: list[int], rows: Array | slice, splits: Splits = ()) -> Member:
        points = X[rows][:, columns]
        fit = fit_gaussian_process(
            points,
            Y[rows],
            center_and_scale(points)[1],
            whitening=0.5,
            components=len(columns),
            tuning_rows=_TUNING_ROWS,
            splits=splits,
        )
        return Member((ridge.view,), columns, fit._replace(score=fit.score + price * len(columns)))

    best, columns = mean_member(ridge.view, Y[rows], ()), list[int]()
    while len(columns) < min(_CURVED_POINTS, len(Y) // 8):
        curve = _dependence(X[rows], best.fit.held_out)
        peaks = local_maxima(curve, ridge.view.stretches, live).tolist()
        tried = [attempt([*columns, k], rows) for k in peaks[:_PEAKS] if k not in columns]
        if (better := min([best, *tried], key=lambda member: round(member.fit.score, 3))) is best:
            break
        best, columns = better, list(np.arange(X.shape[1])[better.columns])
    return attempt(columns, slice(None), splits) if columns else mean_member(ridge.view, Y, splits)


def mean_member(view: View, Y: Array, splits: Splits) -> Member:
    """The model that reads nothing."""
    n, line = len(Y), fit_linear(Y[:, :0], Y)
    residuals = Y - line.level
    held_out = residuals * n / (n - 1)
    apart = residuals_apart(np.eye(n) - 1 / n, residuals, splits) if splits else held_out
    score = Y.shape[1] * (n - 1) * np.log(np.sum(residuals**2) + 1e-300)
    return Member((view,), [], Evidenced(line, score, held_out, np.ones(n), apart))


class Kernel(NamedTuple):
    """Views side by side, with a prior variance for the slope of each column of `X / scale`."""

    views: tuple[View, ...]
    X: Array
    scale: Array
    weights: Array

    @classmethod
    def of(cls, ridges: list[Ridge]) -> "Kernel":
        """The mean of the ridges' own kernels."""
        weights = [np.full(len(ridge.scale), ridge.fit.prior / len(ridges)) for ridge in ridges]
        return cls(
            tuple(ridge.view for ridge in ridges),
            np.hstack([ridge.X for ridge in ridges]),
            np.concatenate([ridge.scale for ridge in ridges]),
            np.concatenate(weights),
        )

    def _learn(self, Y: Array, noise: Array, bands: int, rows: Array | slice) -> Array:
        edges = np.cumsum([0, *(len(view.positions) for view in self.views)])
        A = self.X[rows] / self.scale
        return band_weights(A, Y[rows], self.weights, edges, bands, noise[rows])

    def weighted(self, Y: Array, noise: Array, bands: int) -> "Kernel":
        """With more weight on the regions that matter."""
        return self._replace(weights=self._learn(Y, noise, bands, slice(None)))

    def optimism(self, learnt: Array, Y: Array, noise: Array, bands: int, splits: Splits) -> float:
        """The factor by which the `learnt` weights flatter held-out errors."""
        refits = [self._learn(Y, noise, bands, train) for train, _ in splits]
        return optimism(self.X / self.scale, Y, learnt, refits, splits, noise)

    def process(
        self,
        Y: Array,
        noise: Array | None,
        splits: Splits,
        whitening: float,
        *,
        stretch: bool = False,
    ) -> Member:
        """A Gaussian process with this linear kernel, and a curved one on its main components."""
        fit = fit_gaussian_process(
            self.X,
            Y,
            self.scale * np.sqrt(self.weights.max() / self.weights),
            whitening=whitening,
            components=_COMPONENTS,
            tuning_rows=_TUNING_ROWS,
            stretch=stretch,
            noise=noise,
            splits=splits,
        )
        return Member(self.views, slice(None), fit)
