"""A normal law of curves, and what it expects in their holes. NumPy alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fdsel.numerics.arrays import Array, blocks

MOST_LAGS = 8  # also the side of the blocks in which a curve's holes are solved for
DRAWS = 32
_BLOCK_VALUES = 1_000_000
_TAIL = 4.0  # degrees of freedom of a curve's own scale


@lru_cache(maxsize=8)
def fixed_normals(count: int, seed: int) -> Array:
    """(count, DRAWS). Nearby rows are orthogonal, so that a few draws give steady variances."""
    # RandomState's stream is frozen, so a saved model gives the same intervals under any NumPy.
    raw = np.random.RandomState(seed).standard_normal((-(-count // DRAWS), DRAWS, DRAWS))
    return np.sqrt(DRAWS) * np.linalg.qr(raw)[0].reshape(-1, DRAWS)[:count]


class _Factor:
    """Cholesky's factor of each row's banded precision among its holes, block by block."""

    def __init__(self, band: Array, holes: Array) -> None:
        """`holes` is (rows, blocks, MOST_LAGS), with len(band) - 1 where a row has no more."""

        def entries(a: Array, b: Array) -> Array:
            a, b = a[..., :, None], b[..., None, :]
            apart = np.minimum(np.abs(a - b), band.shape[1] - 1)
            return band[np.minimum(a, b), apart]

        own, self.below = entries(holes, holes), entries(holes[:, 1:], holes[:, :-1])
        own += (holes == len(band) - 1)[..., None] * np.eye(MOST_LAGS)
        self.inverse = np.empty_like(own)
        for t in range(holes.shape[1]):
            if t:
                self.below[:, t - 1] = link = self.below[:, t - 1] @ self.inverse[:, t - 1].mT
                own[:, t] -= link @ link.mT
            self.inverse[:, t] = np.linalg.inv(np.linalg.cholesky(own[:, t]))

    def forward(self, right: Array) -> Array:
        for t in range(right.shape[1]):
            known = self.below[:, t - 1] @ right[:, t - 1] if t else 0.0
            right[:, t] = self.inverse[:, t] @ (right[:, t] - known)
        return right

    def backward(self, right: Array) -> Array:
        last = right.shape[1] - 1
        for t in range(last, -1, -1):
            known = self.below[:, t].mT @ right[:, t + 1] if t < last else 0.0
            right[:, t] = self.inverse[:, t].mT @ (right[:, t] - known)
        return right


@dataclass(frozen=True)
class CurveLaw:
    """A curve is mean + noise * (loadings @ z + r), with standard normal scores z.

    The rest r is autoregressive along the axis: r[j] = sum_l lags[j, l] r[j - 1 - l] + e[j], with
    standard normal e. So a hole borrows from the whole sample through z, and from its neighbours
    through r. If `smooth`, r is measurement error, and is taken out of a curve that has holes.
    The law is itself an estimate, so the errors of filling are `caution` times what it implies.
    """

    mean: Array
    noise: Array
    loadings: Array
    lags: Array
    smooth: bool = False
    caution: float = 1.0

    def _innovations(self, rows: Array) -> Array:
        found = rows.copy()
        for lag, weights in enumerate(self.lags.T, 1):
            found[:, lag:] -= weights[lag:] * rows[:, :-lag]
        return found

    def _precision_times(self, rows: Array) -> Array:
        """With a column of zeros after the last, for the rows that have no more holes."""
        errors = self._innovations(rows)
        found = np.pad(errors, ((0, 0), (0, 1)))
        for lag, weights in enumerate(self.lags.T, 1):
            found[:, : -lag - 1] -= weights[lag:] * errors[:, lag:]
        return found

    @cached_property
    def _band(self) -> Array:
        """band[j, d] is the precision of r between j and j + d. Its last row and column are 0."""
        size, order = self.lags.shape
        weights = np.pad(np.column_stack([np.ones(size), -self.lags]), ((0, order), (0, 0)))
        band = np.zeros((size + 1, order + 2))
        for lag in range(order + 1):
            band[:size, : lag + 1] += (
                weights[lag : lag + size, [lag]] * (weights[lag : lag + size, lag::-1])
            )
        band[np.arange(size + 1)[:, None] + np.arange(order + 2) >= size] = 0
        return band

    @cached_property
    def _pulls(self) -> tuple[Array, Array]:
        """The precision of r times the loadings, and the precision of z given a whole curve."""
        pulls = np.ascontiguousarray(self._precision_times(self.loadings.T).T)
        whole = self.loadings.T @ pulls[:-1]
        # The holes' share is subtracted from this, which must stay positive despite rounding.
        return pulls, whole + np.diag(1 + 1e-11 * np.diag(whole))

    def _condition(self, values: Array, seed: int | None) -> Array:
        """(rows, points, 1): the conditional mean; with a `seed`, followed by `DRAWS` draws."""
        (n, size), missing, (pulls, whole) = values.shape, np.isnan(values), self._pulls
        counts, rank = missing.sum(axis=1), len(whole)
        holes = np.full((n, -(-counts.max() // MOST_LAGS) * MOST_LAGS), size)
        holes[np.arange(holes.shape[1]) < counts[:, None]] = np.nonzero(missing)[1]
        shape, rows = (n, holes.shape[1] // MOST_LAGS, MOST_LAGS), np.arange(n)[:, None]
        factor = _Factor(self._band, holes.reshape(shape))
        seen = np.where(missing, 0.0, (values - self.mean) / self.noise)
        right = np.concatenate([pulls[holes], self._precision_times(seen)[rows, holes, None]], 2)
        right = factor.forward(right.reshape(*shape, rank + 1)).reshape(n, -1, rank + 1)
        shared, own = right[..., :-1], right[..., -1:]
        precision = whole - shared.mT @ shared
        scores = np.linalg.solve(precision, (seen @ pulls[:-1])[..., None] - shared.mT @ own)
        inner = shared @ scores - own
        if seed is not None:
            normals = fixed_normals(rank + size + 1, seed)
            moves = np.linalg.solve(np.linalg.cholesky(precision).mT, normals[None, :rank])
            inner = np.concatenate([inner, shared @ moves + normals[rank + holes]], 2)
        found = np.zeros((n, size + 1, inner.shape[2]))
        found[:, :size, 0] = seen
        found[rows, holes] = factor.backward(inner.reshape(*shape, -1)).reshape(inner.shape)
        found, signal = found[:, :size], scores[..., 0] @ self.loadings.T
        if seed is not None:
            # A curve that is rougher than the law where it was seen will be so in its holes too.
            misfit = np.sum(self._innovations(found[..., 0] - signal) ** 2, axis=1)
            scale = (_TAIL + misfit + np.sum(scores**2, axis=(1, 2))) / (_TAIL + size - counts)
            found[..., 1:] = self.loadings @ moves if self.smooth else found[..., 1:]
            found[..., 1:] *= self.caution * np.sqrt(np.maximum(scale, 1))[:, None, None]
        if self.smooth:
            found[..., 0] = signal
        found *= self.noise[:, None]
        found[..., 0] += self.mean
        return found

    def _conditioned(self, values: Array, seed: int | None) -> Iterator[tuple[Array, Array]]:
        counts = np.isnan(values).sum(axis=1)
        rows = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        width = counts.max(initial=0) * (self.loadings.shape[1] + 4 * MOST_LAGS) + values.shape[1]
        for part in blocks(len(rows), max(16, _BLOCK_VALUES // width)):
            yield rows[part], self._condition(values[rows[part]], seed)

    def fill(self, values: Array) -> Array:
        """The expectation of each curve given its values that are not NaN."""
        if not np.isnan(values).any():
            return values
        filled = values.copy()
        for rows, found in self._conditioned(values, None):
            replaced = self.smooth | ~np.isfinite(values[rows])
            filled[rows] = np.where(replaced, found[..., 0], values[rows])
        return filled

    def errors(self, values: Array, seed: int) -> Array:
        """(rows, DRAWS, points): what the true curves may differ by from those of `fill`."""
        errors = np.zeros((len(values), DRAWS, values.shape[1]))
        for rows, found in self._conditioned(values, seed):
            errors[rows] = found[..., 1:].mT
        return errors
