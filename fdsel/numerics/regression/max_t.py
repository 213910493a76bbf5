"""Tests and bands for one regression at many points, from the largest statistic over the points.

It is the single-step test of Westfall and Young (1993). For independent rows the tested columns are
shuffled, and made orthogonal to the known ones again (Smith's method in Winkler et al. 2014).
Otherwise the scores of each unit get one random sign: the wild cluster bootstrap-t of Cameron,
Gelbach and Miller (2008).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdsel.numerics.arrays import Array, Indices, basis_beyond, beyond, blocks
from fdsel.numerics.regression.sign_flips import sign_patterns
from fdsel.numerics.threads import thread_map

_BLOCK = 1_000_000  # values
_TIED = 1e-9


@dataclass(frozen=True)
class Draws:
    """Each row of `patterns` is an order of the rows, or a sign for each of their `units`.

    The first changes nothing.
    """

    patterns: Array
    units: Indices | None

    @classmethod
    def of(cls, n: int, units: Indices | None, count: int, rng: np.random.Generator) -> "Draws":
        """The data and `count` draws, or all the signs if there are no more than that."""
        if units is not None:
            return cls(sign_patterns(units.max() + 1, count, rng), units)
        orders = np.tile(np.arange(n, dtype=np.min_scalar_type(n)), (1 + count, 1))
        rng.permuted(orders[1:], axis=1, out=orders[1:])
        return cls(orders, None)

    def __len__(self) -> int:
        return len(self.patterns)

    def redraw(self, columns: Array, part: slice) -> Array:
        """(draws, rows, columns) for a `part` of the draws."""
        patterns = self.patterns[part]
        return columns[patterns] if self.units is None else patterns[:, self.units, None] * columns


def adjusted_pvalues(statistics: Array, maxima: Array) -> Array:
    """The share of the draws' `maxima` that reach each statistic."""
    below = np.searchsorted(np.sort(maxima), statistics - _TIED * (1 + np.abs(statistics)))
    return np.maximum(len(maxima) - below, 1) / len(maxima)


def critical_value(maxima: Array, alpha: float) -> float:
    """What a statistic must exceed for an adjusted p-value of `alpha` or less."""
    allowed = int(alpha * len(maxima) + _TIED)
    return float(np.r_[np.sort(maxima)[::-1], 0][allowed]) if allowed else np.inf


def _orthonormal(drawn: Array) -> Array:
    """For each draw. A column that lay wholly in the known ones becomes 0."""
    sizes, axes = np.linalg.eigh(drawn.mT @ drawn)
    return drawn @ (axes / np.sqrt(np.where(sizes > _TIED, sizes, np.inf))[:, None])


def _unit_sums(units: Indices, weights: Array, columns: Array) -> Array:
    return sparse.csr_array((weights, (units, np.arange(len(units))))) @ columns


def _refitting_columns(basis: Array, known: Array, units: Indices) -> Array:
    """`basis`, and two equal sets of columns whose products with a draw are a and b.

    To fit the full model to that draw lowers the units' squared sums of scores by a . (2 b - a).
    """
    model = np.hstack([known, basis])
    leverages = np.stack([_unit_sums(units, column, model) for column in basis.T], axis=1)
    left, sizes, right = np.linalg.svd(leverages.reshape(-1, model.shape[1]), full_matrices=False)
    kept = sizes > _TIED  # a column that lies within one unit takes nothing from its sum
    left = left[:, kept].reshape(*leverages.shape[:2], -1)
    fitted = model @ (right[kept].T * sizes[kept])
    return np.hstack([basis, fitted, np.einsum("ik,ikl->il", basis, left[units])])


class Scores:
    """The tests that the `tested` columns add nothing to the orthonormal `known`.

    There is one for each column of Y, whose values are about 1. A score is the product of a tested
    column and the residuals. With `units`, the variance is that of their sums in the full model.

    A statistic is an F that is bounded by the `df` of its point, as R^2 is by 1. That keeps points
    with few values, whose F has a long tail, from ruling the maximum.
    """

    def __init__(self, Y: Array, tested: Array, known: Array, units: Indices | None) -> None:
        self.basis, self._known, self._tested = basis_beyond(tested, known), known, tested
        residuals = beyond(Y, known)
        self.residuals = residuals * (np.sum(residuals**2, axis=0) > 1e-22)  # rounding is no signal
        if units is None:
            self.df, self._moved = len(Y) - known.shape[1], tested
            self._variances = np.sum(self.residuals**2, axis=0) / self.df
        else:
            self.df = int(np.sum(np.bincount(units, np.sum(self.basis**2, axis=1)) > _TIED))
            self._moved = _refitting_columns(self.basis, known, units)
            sums = (_unit_sums(units, column, self.residuals) for column in self.basis.T)
            self._variances = np.sum([np.sum(x**2, axis=0) for x in sums], axis=0)

    def statistics(self, draws: Draws, part: slice) -> Array:
        """(draws, points) for a `part` of the draws."""
        drawn, variances = draws.redraw(self._moved, part), self._variances
        if draws.units is None:
            drawn = _orthonormal(beyond(drawn, self._known))
        (count, n, columns), width = drawn.shape, self.basis.shape[1]
        products = (drawn.mT.reshape(-1, n) @ self.residuals).reshape(count, columns, -1)
        squares = np.sum(products[:, :width] ** 2, axis=1)
        if draws.units is not None:
            a, b = np.split(products[:, width:], 2, axis=1)
            variances = (variances - np.sum(a * (2 * b - a), axis=1) + squares / self.df) / width
        return squares / np.where(variances > 1e-26, variances, np.inf)

    def maxima(self, draws: Draws, n_jobs: int | None) -> Array:
        """The largest of the `statistics` in each draw."""
        parts = blocks(len(draws), _BLOCK // (self._moved.shape[1] * max(self.residuals.shape)))
        largest = thread_map(lambda part: self.statistics(draws, part).max(axis=1), parts, n_jobs)
        return np.concatenate(largest)

    @property
    def standard_errors(self) -> Array:
        """Of the coefficient of one tested column, if Y holds the residuals of the full model."""
        return np.sqrt(self._variances) / abs(self.basis[:, 0] @ self._tested[:, 0])


def critical_t(critical: float, df: Array) -> Array:
    """The t whose statistic is `critical`. It is infinite where `df` allows none so large."""
    room = 1 - critical / df
    return np.where(room > _TIED, np.sqrt(critical / np.maximum(room, _TIED)), np.inf)
