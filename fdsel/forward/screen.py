"""Quick least squares beside the current model, which decides what is worth a proper fit."""

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.numerics.arrays import Array, Indices, standardize
from fdsel.numerics.gam.term_tests import tail_probability

_ALIASED = 1e-6
POWERS = (0.5, 1.0, 2.0)
_PENALTIES = np.exp(np.arange(-24.0, 3.0, 0.75))  # per row, on the leading component
WIDEST = 1e12  # ratio of two components' penalties


class ScoreTest:
    """What the current model leaves of the response, and how much of it new columns explain."""

    def __init__(self, growth: Growth) -> None:
        self.effective, factor = growth.effective, growth.factor
        self.span = (
            factor.basis if factor else np.linalg.qr(self.effective.rooted(growth.design))[0].T
        )
        self.raw = growth.residuals()
        self.residuals = self.beyond(self.raw)
        self.outputs, self.room = len(growth.model.fit.coefficients), growth.room
        self.inflation = growth.inflation

    def beyond(self, columns: Array) -> Array:
        """The part of the columns that the model cannot give, under the rows' weights."""
        columns = self.effective.rooted(columns)
        return columns - self.span.T @ (self.span @ columns)

    def bic(self, columns: Array, ends: Indices, df: Array) -> Array:
        """For the first `ends[k]` columns, which cost `df[k]`."""
        n, total = self.effective.count, np.sum(self.residuals**2) + 1e-300
        axes, triangle = np.linalg.qr(
            self.beyond(columns / np.abs(columns).max(axis=0).clip(1e-300))
        )
        gains = ((axes.T @ self.residuals) ** 2).sum(axis=1) * (np.abs(triangle.diagonal()) > 1e-8)
        left = np.maximum(1 - np.cumsum(gains)[np.minimum(ends, len(gains)) - 1] / total, 1e-12)
        small_sample = n / np.maximum(self.room - df, 1e-3)
        return self.outputs * (n / self.inflation * np.log(left) + np.log(n) * df * small_sample)

    def _pvalues(self, gains: Array, count: int) -> Array:
        spare = self.outputs * max(self.effective.count - len(self.span) - count, 1)
        noise = np.maximum(np.sum(self.residuals**2) - gains, 1e-300) / spare
        return tail_probability(gains / noise, self.outputs * count, spare)

    def pvalue(self, columns: Array) -> float:
        """The F test of adding standardised columns together."""
        axes, sizes, _ = np.linalg.svd(self.beyond(columns), full_matrices=False)
        axes = axes[:, sizes > _ALIASED * np.sqrt(len(columns))]
        gain = np.sum((axes.T @ self.residuals) ** 2)
        return float(self._pvalues(gain, axes.shape[1])) if axes.size else 1.0

    def pvalue_of_each(self, columns: Array) -> Array:
        """The same, for each column alone."""
        squares = np.sum((left := self.beyond(columns)) ** 2, axis=0)
        squares[squares < _ALIASED**2 * len(columns)] = np.inf
        return self._pvalues(np.sum((left.T @ self.residuals) ** 2, axis=1) / squares, 1)

    def penalties(self, scores: Array) -> Array:
        """A penalty per row for each standardised principal score, by marginal likelihood.

        It falls as a power of the score's variance. The power 1 is ridge regression on the curve.
        """
        n, spread = self.effective.count, (scores / np.abs(scores).max()).std(axis=0)
        left = self.beyond(standardize(scores))
        gram, pull, total = left.T @ left, left.T @ self.residuals, np.sum(self.residuals**2)
        rows, tried = (n - len(self.span)) / self.inflation, []
        for power in POWERS:
            slack = np.maximum((spread / spread.max()) ** power, WIDEST**-0.5)
            sizes, axes = np.linalg.eigh(gram * slack * slack[:, None])
            sizes = sizes.clip(0)[:, None] + n * _PENALTIES
            explained = np.sum((axes.T @ (pull * slack[:, None])) ** 2, axis=1) @ (1 / sizes)
            misfit = np.log(np.maximum(1 - explained / (total + 1e-300), 1e-14))
            cost = rows * misfit + np.log(sizes / (n * _PENALTIES)).sum(axis=0)
            tried.append((cost.min(), _PENALTIES[cost.argmin()] / slack**2))
        return min(tried, key=lambda entry: round(entry[0], 6))[1]
