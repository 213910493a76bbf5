"""The full-spectrum models that sit on the committee."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from fdsel.calibration.pretreatment import View, Viewed
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, standardize, varies
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.dcov.peaks import local_maxima
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.relevance import band_weights, optimism
from fdsel.numerics.regression.ridge import (
    Evidenced,
    Splits,
    fit_linear,
    fit_ridge,
    residuals_apart,
)
from fdsel.numerics.regression.subsets import exchange, least_squares_path
from fdsel.numerics.threads import thread_map

_SELECTION_PRICE = 1.5  # times log(points searched), for each point of a sparse member
_COMPONENTS = 20
_TUNING_ROWS, _PEAK_ROWS = 220, 150
_SPARSE_POINTS, _CURVED_POINTS, _PEAKS = 30, 6, 3
_SPARSE_TRIED = 4
_TURNS = 2
_TOO_NOISY = 0.2  # with this share of the variance unexplained, the gradients are mostly noise
Function = LinearModel | GaussianProcess


@dataclass(frozen=True)
class Member:
    """A model on some `columns` of its views, which stand side by side.

    A `turned` process on the same sums may join it, and has twice its say.
    """

    views: tuple[View, ...]
    columns: slice | list[int]
    fit: Evidenced
    turned: GaussianProcess | None = None

    @cached_property
    def reduced(self) -> tuple[list[Array], Array, Function]:
        """Each view's weights in the few sums that it reads, their offsets, and their model."""
        model = cast(Function, self.fit.model)
        line = model.line if isinstance(model, GaussianProcess) else model
        weights, outputs = line.slopes, len(line.level)
        if isinstance(model, GaussianProcess):
            weights = np.hstack([weights, model.projection])
        parts = np.eye(weights.shape[1])
        small: Function = LinearModel(np.zeros(len(parts)), parts[:, :outputs], line.level)
        if isinstance(model, GaussianProcess) and isinstance(small, LinearModel):
            small = replace(model, line=small, projection=parts[:, outputs:])
        edges = np.cumsum([len(view.positions[self.columns]) for view in self.views])
        return np.split(weights, edges[:-1]), -line.center @ weights, small

    @property
    def models(self) -> list[tuple[float, Function]]:
        """Each function of its `sums`, with its share."""
        own = self.reduced[2]
        return [(1.0, own)] if self.turned is None else [(1 / 3, own), (2 / 3, self.turned)]

    def sums(self, seen: Viewed) -> Array:
        """What the `reduced` model reads."""
        weights, total, _ = self.reduced
        for view, own in zip(self.views, weights, strict=True):
            total = total + seen(view)[:, self.columns] @ own
        return total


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


def fit_view(view: View, seen: Viewed, Y: Array) -> Ridge | None:
    """With the columns as they are, or each with unit variance. None if they are all constant."""
    X = seen(view)
    deviation, live = center_and_scale(X)[1], varies(X)
    if not live.any():
        return None
    scales = (np.where(live, deviation[live].max(), np.inf), np.where(live, deviation, np.inf))
    fits = (Ridge(view, X, scale, fit_ridge(X, Y, scale)) for scale in scales)
    return min(fits, key=lambda ridge: ridge.fit.score)


def _greedy_line(ridge: Ridge, Y: Array) -> tuple[float, list[int]]:
    n, p = ridge.X.shape
    path, left = least_squares_path(standardize(ridge.X), Y, min(_SPARSE_POINTS, n // 3))
    cost = (n - 1) * np.log(left + 1e-300) + np.log(n * p) * np.arange(1, len(path) + 1)
    return (round(cost.min(), 6), path[: cost.argmin() + 1]) if path else (0.0, [])


def _sparse_member(ridge: Ridge, start: list[int], Y: Array, splits: Splits) -> Member:
    if not start:
        return mean_member(ridge.view, Y, splits)
    columns = exchange(standardize(X := ridge.X), Y, start, 2)
    fit = fit_ridge(X[:, columns], Y, center_and_scale(X[:, columns])[1], splits)
    price = _SELECTION_PRICE * len(columns) * np.log(X.shape[1])
    return Member((ridge.view,), columns, fit._replace(score=fit.score + price))


def sparse_members(
    ridges: list[Ridge], Y: Array, splits: Splits, n_jobs: int | None
) -> list[Member]:
    """The two best lines on a few columns of a view. Their scores pay for the choice."""
    starts = thread_map(lambda ridge: _greedy_line(ridge, Y), ridges, n_jobs)
    promising = sorted(zip(starts, ridges, strict=True), key=lambda x: x[0][0])[:_SPARSE_TRIED]
    members = [_sparse_member(ridge, start, Y, splits) for (_, start), ridge in promising]
    return sorted(members, key=lambda member: round(member.fit.score, 6))[:2]


def _dependence(X: Array, residuals: Array) -> Array:
    return dcor_columns(X, vector_variable(residuals), 1).round(9)


def curved_member(ridges: list[Ridge], Y: Array, left: Array, splits: Splits) -> Member | None:
    """A Gaussian process on a few peaks of distance correlation with what is left to explain.

    Every other member finds its regions by a line, and so is blind to a narrow U-shaped effect.
    It tries the first of the views, and the one with the highest peak. None unless there is a
    peak above chance in what the best of the others has `left`.
    """
    rows = spread_rows(len(Y), _TUNING_ROWS)
    heights = np.array([_dependence(ridge.X[rows], left[rows]).max() for ridge in ridges])
    if len(rows) * heights.max() < 2 * np.log(ridges[0].X.shape[1]):
        return None
    tried = (_on_peaks(ridges[k], Y, splits) for k in sorted({0, int(heights.argmax())}))
    return min(tried, key=lambda member: round(member.fit.score, 3))


def _on_peaks(ridge: Ridge, Y: Array, splits: Splits) -> Member:
    rows = spread_rows(len(Y), _PEAK_ROWS)
    X, price = ridge.X[rows], _SELECTION_PRICE * np.log(ridge.X.shape[1])

    def attempt(points: Array, Y: Array, splits: Splits = ()) -> Evidenced:
        fit = tune_process(
            points,
            Y,
            center_and_scale(points)[1],
            whitening=0.5,
            components=points.shape[1],
            tuning_rows=_TUNING_ROWS,
        ).judged(splits)
        return fit._replace(score=fit.score + price * points.shape[1])

    best, columns = mean_member(ridge.view, Y[rows], ()).fit, list[int]()
    while len(columns) < min(_CURVED_POINTS, len(Y) // 8):
        peaks = local_maxima(_dependence(X, best.held_out), ridge.view.stretches, varies(X))
        sets = [[*columns, k] for k in peaks[:_PEAKS].tolist() if k not in columns]
        tried = [(best, columns), *((attempt(X[:, own], Y[rows]), own) for own in sets)]
        if (better := min(tried, key=lambda found: round(found[0].score, 3)))[0] is best:
            break
        best, columns = better
    if not columns:
        return mean_member(ridge.view, Y, splits)
    return Member((ridge.view,), columns, attempt(ridge.X[:, columns], Y, splits))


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

    def process(self, Y: Array, noise: Array | None, splits: Splits, whitening: float) -> Member:
        """A Gaussian process with this linear kernel, and a curved one on its main components."""
        fit = tune_process(
            self.X,
            Y,
            self.scale * np.sqrt(self.weights.max() / self.weights),
            whitening=whitening,
            components=_COMPONENTS,
            tuning_rows=_TUNING_ROWS,
            noise=noise,
        ).judged(splits)
        return Member(self.views, slice(None), fit)


def with_turned(member: Member, seen: Viewed, Y: Array, noise: Array) -> Member:
    """Adds a process on the same components, stretched along the directions in which it changes.

    Those come from the mean outer product of its gradients. They are fitted to Y, which would
    flatter held-out errors, so the member keeps its own.
    """
    if np.mean(member.fit.held_out**2) > _TOO_NOISY * np.mean(Y.var(axis=0)):
        return member
    model, sums = cast(GaussianProcess, member.reduced[2]), member.sums(seen)
    onto = model.projection
    features, some = sums @ onto, sums[spread_rows(len(Y), _TUNING_ROWS)]
    line = fit_linear(features, model.line.predict(sums))
    model = replace(model, line=LinearModel(model.line.center, onto @ line.slopes, line.level))
    for _ in range(_TURNS):
        slopes = model.slopes(some @ model.projection) @ model.projection.T + model.line.slopes.T
        slopes = slopes.reshape(-1, len(onto)) @ onto
        squares, axes = np.linalg.eigh(slopes.T @ slopes)
        turn = onto @ axes * (squares.clip(0) / (squares.max() or 1.0) + 1e-6) ** 0.25
        fit = tune_process(
            sums @ turn,
            Y,
            np.ones(len(axes)),
            whitening=0,
            components=len(axes),
            tuning_rows=_TUNING_ROWS,
            whiten_linear=True,
            noise=noise,
        ).model()
        line = LinearModel(model.line.center, turn @ fit.line.slopes, fit.line.level)
        model = replace(fit, line=line, projection=turn @ fit.projection)
    return replace(member, turned=model)
