"""Tests and bands for one regression at many points, from the largest statistic over the points.

It is the single-step test of Westfall and Young (1993). The tested columns are shuffled, or get a
random sign for each independent unit, and are then made orthogonal to the known columns again
(Smith's method in Winkler et al. 2014).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices, basis_beyond, blocks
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

    def redraw(self, columns: Array, known: Array, part: slice) -> Array:
        """(draws, rows, columns) for a `part` of the draws, less the orthonormal `known`."""
        patterns = self.patterns[part]
        drawn = columns[patterns] if self.units is None else patterns[:, self.units, None] * columns
        return drawn - known @ (known.T @ drawn)


def adjusted_pvalues(statistics: Array, maxima: Array) -> Array:
    """The share of the draws' `maxima` that reach each statistic."""
    below = np.searchsorted(np.sort(maxima), statistics - _TIED * (1 + np.abs(statistics)))
    return np.maximum(len(maxima) - below, 1) / len(maxima)


def critical_value(maxima: Array, alpha: float) -> float:
    """What a statistic must exceed for an adjusted p-value of `alpha` or less."""
    allowed = int(alpha * len(maxima) + _TIED)
    return float(np.r_[np.sort(maxima)[::-1], 0][allowed]) if allowed else np.inf


def _orthonormal(drawn: Array) -> Array:
    """(draws, columns, rows). What a draw shares wholly with the known columns becomes 0."""
    sizes, axes = np.linalg.eigh(drawn.mT @ drawn)
    return (axes / np.sqrt(np.where(sizes > _TIED, sizes, np.inf))[:, None]).mT @ drawn.mT


class Inversion(NamedTuple):
    """How the statistic grows as a coefficient leaves its estimate, which gives its interval.

    A shift of d / `size` has the statistic d^2 / (`constant` - 2 `linear` d + `square` d^2).
    """

    constant: Array
    linear: Array | float
    square: float
    size: float

    def shifts(self, critical: float) -> Array:
        """The two at which it reaches `critical`, as in Fieller's interval; infinite if none do."""
        sides = np.array([[-1.0], [1.0]])
        if (lead := 1 / max(critical, _TIED) - self.square) <= _TIED:
            return sides * np.inf
        roots = (sides * np.sqrt(self.linear**2 + lead * self.constant) - self.linear) / lead
        return np.sort(roots / self.size, axis=0)


class Scores:
    """The score tests that the `tested` columns add nothing to the orthonormal `known`.

    There is one for each column of Y, whose values are about 1. A score is the product of a tested
    column and the residuals. With `units`, its variance is the sum of their squared sums.
    """

    def __init__(self, Y: Array, tested: Array, known: Array, units: Indices | None) -> None:
        self.tested, self.known, self.units = tested, known, units
        self.basis = basis_beyond(tested, known)
        residuals = Y - known @ (known.T @ Y)
        self.residuals = residuals * (np.sum(residuals**2, axis=0) > 1e-22)  # rounding is no signal
        if units is None:
            variances = np.sum(self.residuals**2, axis=0) / (len(Y) - known.shape[1])
        else:
            squares = [np.sum(self._sums(x, self.residuals) ** 2, axis=0) for x in self.basis.T]
            variances = np.mean(squares, axis=0)
        self._studentised = self.residuals / np.sqrt(np.where(variances > 1e-26, variances, np.inf))
        self.statistics = np.sum((self.basis.T @ self._studentised) ** 2, axis=0)

    def _sums(self, weights: Array, columns: Array) -> Array:
        """The weighted sum of each unit's rows."""
        from scipy import sparse

        return sparse.csr_array((weights, (self.units, np.arange(len(weights))))) @ columns

    def maxima(self, draws: Draws, n_jobs: int | None) -> Array:
        """The largest of the `statistics` in each draw."""
        (n, p), width = self.residuals.shape, self.tested.shape[1]

        def largest(part: slice) -> Array:
            bases = _orthonormal(draws.redraw(self.tested, self.known, part))
            scores = (bases.reshape(-1, n) @ self._studentised).reshape(-1, width, p)
            return np.einsum("dkp,dkp->dp", scores, scores).max(axis=1)

        parts = blocks(len(draws), _BLOCK // (width * max(n, p)))
        return np.concatenate(thread_map(largest, parts, n_jobs))

    def inversion(self) -> Inversion:
        """For one tested column, to which Y is orthogonal."""
        column, left = self.basis[:, 0], self.residuals
        size = float(column @ self.tested[:, 0])
        if self.units is None:
            df = len(left) - self.known.shape[1]
            return Inversion(np.sum(left**2, axis=0) / df, 0.0, 1 / df, size)
        sums, shares = self._sums(column, left), self._sums(column, column)
        return Inversion(np.sum(sums**2, axis=0), shares @ sums, float(shares @ shares), size)
