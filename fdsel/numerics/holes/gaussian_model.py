"""A normal law of curves, and what it expects in their holes. NumPy alone."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdsel.numerics.arrays import Array, Indices, blocks

MOST_LAGS = 8  # also the side of the blocks in which a curve's holes are solved for
DRAWS = 32
_BLOCK_VALUES, _FEWEST_ROWS = 1_000_000, 20  # that are solved together
_TAIL = 4.0  # degrees of freedom of a curve's own scale


@lru_cache(maxsize=8)
def fixed_normals(count: int, seed: int) -> Array:
    """(count, DRAWS). Nearby rows are orthogonal, so that a few draws give steady variances."""
    # RandomState's stream is frozen, so a saved model gives the same intervals under any NumPy.
    raw = np.random.RandomState(seed).standard_normal((-(-count // DRAWS), DRAWS, DRAWS))
    return np.sqrt(DRAWS) * np.linalg.qr(raw)[0].reshape(-1, DRAWS)[:count]


def _filtered(columns: Array, weights: Array, before: int) -> Array:
    """Row j is weights[j] times the adjacent rows that start so many `before` j."""
    width = weights.shape[1]
    padded = np.zeros((len(columns) + width - 1, columns.shape[1]))
    padded[before : before + len(columns)] = columns
    return (weights[:, None] @ sliding_window_view(padded, width, axis=0).mT)[:, 0]


class _Factor:
    """Cholesky's factor of each row's banded precision among its holes, block by block."""

    def __init__(self, band: Array, holes: Array) -> None:
        """`holes` is (rows, blocks, MOST_LAGS), with len(band) - 1 where a row has no more."""

        def entries(a: Indices, b: Indices) -> Array:
            a, b = a[..., :, None], b[..., None, :]
            apart = np.minimum(np.abs(a - b), band.shape[1] - 1)
            return band.take(np.minimum(a, b) * band.shape[1] + apart)

        diagonal, self.below = entries(holes, holes), entries(holes[:, 1:], holes[:, :-1])
        diagonal += (holes == len(band) - 1)[..., None] * np.eye(MOST_LAGS)
        self.inverse = np.empty_like(diagonal)
        for t in range(holes.shape[1]):
            if t:
                self.below[:, t - 1] = link = self.below[:, t - 1] @ self.inverse[:, t - 1].mT
                diagonal[:, t] -= link @ link.mT
            self.inverse[:, t] = np.linalg.inv(np.linalg.cholesky(diagonal[:, t]))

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
class GaussianModel:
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

    @cached_property
    def _filters(self) -> tuple[Array, Array]:
        """The weights of r[j - order] to r[j] in e[j]; and of r[j] in e[j] to e[j + order]."""
        size, order = self.lags.shape
        weights = np.pad(np.column_stack([np.ones(size), -self.lags]), ((0, order), (0, 0)))
        ahead = [weights[lag : lag + size, lag] for lag in range(order + 1)]
        return weights[:size, ::-1].copy(), np.column_stack(ahead)

    def _innovations(self, columns: Array) -> Array:
        """The e of each column of r."""
        return _filtered(columns, self._filters[0], self.lags.shape[1])

    def _precision_times(self, columns: Array) -> Array:
        """With a row of zeros after the last, for the curves that have no more holes."""
        filtered = _filtered(self._innovations(columns), self._filters[1], 0)
        return np.vstack([filtered, np.zeros(columns.shape[1])])

    @cached_property
    def _band(self) -> Array:
        """band[j, d] is the precision of r between j and j + d. Its last row and column are 0."""
        size, order = self.lags.shape
        behind, ahead = np.pad(self._filters[0], ((0, order), (0, 0))), self._filters[1]
        band = np.zeros((size + 1, order + 2))
        for lag in range(order + 1):
            band[:size, : lag + 1] += ahead[:, [lag]] * behind[lag : lag + size, order - lag :]
        band[np.arange(size + 1)[:, None] + np.arange(order + 2) >= size] = 0
        return band

    @cached_property
    def _pulls(self) -> tuple[Array, Array]:
        """The precision of r times the loadings, and the precision of z given a whole curve."""
        pulls = self._precision_times(self.loadings)
        whole = self.loadings.T @ pulls[:-1]
        # The holes' share is subtracted from this, which must stay positive despite rounding.
        return pulls, whole + np.diag(1 + 1e-11 * np.diag(whole))

    def _condition(self, values: Array, seed: int | None) -> tuple[Array, Array, Array]:
        """The expected curves; and with a `seed`, `DRAWS` errors at some points of each.

        The points come second, with len(mean) where a row has no more.
        """
        (n, size), missing, (pulls, whole) = values.shape, np.isnan(values), self._pulls
        counts, rank = missing.sum(axis=1), len(whole)
        holes = np.full((n, -(-counts.max() // MOST_LAGS) * MOST_LAGS), size)
        holes[np.arange(holes.shape[1]) < counts[:, None]] = np.nonzero(missing)[1]
        shape, rows = (n, holes.shape[1] // MOST_LAGS, MOST_LAGS), np.arange(n)[:, None]
        factor = _Factor(self._band, holes.reshape(shape))
        seen = np.where(missing, 0.0, (values - self.mean) / self.noise)
        right = np.concatenate([pulls[holes], self._precision_times(seen.T)[holes, rows, None]], 2)
        right = factor.forward(right.reshape(*shape, rank + 1)).reshape(n, -1, rank + 1)
        shared, last = right[..., :-1], right[..., -1:]
        precision = whole - shared.mT @ shared
        scores = np.linalg.solve(precision, (seen @ pulls[:-1])[..., None] - shared.mT @ last)
        inner = shared @ scores - last
        if seed is not None:
            normals = fixed_normals(rank + size + 1, seed)
            moves = np.linalg.solve(np.linalg.cholesky(precision).mT, normals[None, :rank])
            inner = np.concatenate([inner, shared @ moves + normals[rank + holes]], 2)
        inner = factor.backward(inner.reshape(*shape, -1)).reshape(inner.shape)
        seen[missing], errors = inner[holes < size, 0], inner[..., 1:]
        signal = scores[..., 0] @ self.loadings.T
        if seed is not None:
            if self.smooth:
                holes, errors = np.arange(size)[None], self.loadings @ moves
            # A curve that is rougher than the law where it was seen will be so in its holes too.
            misfit = np.sum(self._innovations((seen - signal).T) ** 2, axis=0)
            scale = (_TAIL + misfit + np.sum(scores**2, axis=(1, 2))) / (_TAIL + size - counts)
            caution = self.caution * np.sqrt(np.maximum(scale, 1))[:, None]
            errors *= (caution * np.r_[self.noise, 0][holes])[..., None]
        return self.mean + self.noise * (signal if self.smooth else seen), holes, errors

    def fill_with_errors(self, values: Array, seed: int | None) -> tuple[Array, Array]:
        """`fill` and `errors` from one solve. Without a `seed`, there are no draws."""
        (n, size), counts = values.shape, np.isnan(values).sum(axis=1)
        filled, errors = values.copy(), np.zeros((n, size + 1, 0 if seed is None else DRAWS))
        holed = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        width = counts.max(initial=0) * (self.loadings.shape[1] + 4 * MOST_LAGS) + size
        for part in blocks(len(holed), max(_FEWEST_ROWS, _BLOCK_VALUES // width)):
            given = values[rows := holed[part]]
            expected, points, draws = self._condition(given, seed)
            filled[rows] = expected if self.smooth else np.where(np.isnan(given), expected, given)
            errors[rows[:, None], points] = draws
        return filled, errors[:, :size].mT

    def fill(self, values: Array) -> Array:
        """The expectation of each curve given its values that are not NaN."""
        return self.fill_with_errors(values, None)[0] if np.isnan(values).any() else values

    def errors(self, values: Array, seed: int) -> Array:
        """(rows, DRAWS, points): what the true curves may differ by from those of `fill`."""
        return self.fill_with_errors(values, seed)[1]
