"""The largest correlation over many columns after each shuffle, without visiting every pair.

The response's doubly centred distances are nearly -G G' for a G of a few columns. For one of them,
g, the sum of -g_i g_j |x_i - x_j| is twice that of gap * (sum of g below the gap)^2 over the gaps
of the sorted x. That ranks the columns in O(n) each, and only the leaders are measured exactly.
"""

from dataclasses import dataclass

import numpy as np
from numpy import uint64

from fdsel.numerics.arrays import Array, Indices, blocks
from fdsel.numerics.dcov.correlation import SortedColumns, Variable, column_blocks, dcor_columns
from fdsel.numerics.jit import kernel
from fdsel.numerics.threads import single_blas, thread_map

_LEADERS = 16  # columns that are measured exactly for each shuffle
_EXPLAINED = 0.99  # the share of the squared distances that G must hold
_MOST_RANK = 12
_SHUFFLES = 64  # that run side by side in SIMD lanes


@kernel
def _keep_leaders(
    gaps: Array, order: Array, table: Array, scores: Array, first: int, best: Array, leaders: Array
) -> None:
    """Complete the `scores` (columns, shuffles), and keep the best of every `_LEADERS`-th column.

    Neighbours on a smooth peak thus never compete. `table` has each row's G under each shuffle,
    and then two rows for the running sums.
    """
    (p, n), width, lanes = gaps.shape, table.shape[1], scores.shape[1]
    state = table[-2:]
    for c in range(p):
        for t in range(width):
            state[0, t] = state[1, t] = 0
        for k in range(0, n, 4):
            a, b = uint64(order[c, k]), uint64(order[c, k + 1])
            d, e = uint64(order[c, k + 2]), uint64(order[c, k + 3])
            wa, wb, wd, we = gaps[c, k], gaps[c, k + 1], gaps[c, k + 2], gaps[c, k + 3]
            for t in range(width):
                sa = state[0, t] + table[a, t]
                sb = sa + table[b, t]
                sd = sb + table[d, t]
                state[0, t] = se = sd + table[e, t]
                state[1, t] += wa * sa * sa + wb * sb * sb + wd * sd * sd + we * se * se
        for start in range(0, width, lanes):
            for t in range(lanes):
                scores[c, t] += state[1, uint64(start + t)]
        place = (first + c) % _LEADERS
        for t in range(lanes):
            if scores[c, t] > best[place, t]:
                best[place, t], leaders[place, t] = scores[c, t], first + c


def _on_cache_lines(shape: tuple[int, ...]) -> Array:
    """Zeros of which no vector straddles two lines."""
    spare = np.zeros(np.prod(shape) + 16, np.float32)
    return spare[-(spare.ctypes.data // 4) % 16 :][: len(spare) - 16].reshape(shape)


def _factors(response: Variable) -> Array | None:
    """G, by subspace iteration (Halko, Martinsson and Tropp 2011); None if few columns fail."""
    distances, sums = response.distances(), response.row_sums
    n = len(sums)
    total = np.vdot(distances, distances) - 2 * sums @ sums / n + (sums.sum() / n) ** 2
    image = np.random.default_rng(0).standard_normal((n, _MOST_RANK + 4))
    image -= image.mean(axis=0)
    for _ in range(3):
        basis = np.linalg.qr(image)[0]
        image = distances @ (basis - basis.mean(axis=0))
        image -= image.mean(axis=0)
    sizes, axes = np.linalg.eigh(basis.T @ image)  # the leading ones are negative, so come first
    enough = np.cumsum(sizes[:_MOST_RANK] ** 2) >= _EXPLAINED * total
    if not enough.any():
        return None
    rank = enough.argmax() + 1
    return image @ axes[:, :rank] / np.sqrt(-sizes[:rank])


def _tile(values: Array) -> tuple[Array, Array, Array]:
    """Per unit of each column's deviation: its sorted gaps, their rows, and its U-centring."""
    columns, (n, p) = SortedColumns(values), values.shape
    weight = np.zeros(p)
    np.divide(1, np.sqrt(columns.variance), out=weight, where=columns.variance > 0)
    gaps, order = np.zeros((p, n + -n % 4), np.float32), np.zeros((p, n + -n % 4), np.int32)
    gaps[:, : n - 1] = np.diff(np.sort(columns.values)) * weight[:, None]
    order[:, :n] = columns.order
    margins = columns.row_sums - columns.total[:, None] / (2 * (n - 1))
    return gaps, order, (margins * (-weight / (n - 2))[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Shortlist:
    """The columns of `values`, ready to meet shuffles of the `response`."""

    values: Array
    response: Variable
    factors: Array
    tiles: list[tuple[int, Array, Array, Array]]

    @classmethod
    def of(cls, values: Array, response: Variable) -> "Shortlist | None":
        """None where visiting every pair is about as quick, or the response is too rich."""
        n, p = values.shape
        if n * (p + 20) < 32 * p + 25_000:
            return None
        with single_blas():
            factors = _factors(response)
        if factors is None:
            return None
        tiles = [(tile.start, *_tile(values[:, tile])) for tile in column_blocks(n, p)]
        return cls(values, response, factors.astype(np.float32), tiles)

    def _maxima(self, shuffles: Indices) -> Array:
        n, count = len(self.factors), len(shuffles)
        table = _on_cache_lines((n + 2, self.factors.shape[1], _SHUFFLES))
        table[:n, :, :count] = self.factors[shuffles].transpose(1, 2, 0)
        lengths = (table[:n] ** 2).sum(axis=1)
        best = np.full((_LEADERS, _SHUFFLES), -np.inf, np.float32)
        leaders = np.zeros(best.shape, np.int64)
        for first, gaps, order, margins in self.tiles:
            scores = margins @ lengths
            _keep_leaders(gaps, order, table.reshape(n + 2, -1), scores, first, best, leaders)
        moved = self.values[np.argsort(shuffles).T[:, None], leaders[:, :count]]
        return dcor_columns(moved.reshape(n, -1), self.response, 1).reshape(-1, count).max(axis=0)

    def maxima(self, shuffles: Indices, n_jobs: int | None) -> Array:
        """For each shuffle of the response, the largest exact correlation among the leaders."""
        parts = [shuffles[part] for part in blocks(len(shuffles), _SHUFFLES)]
        with single_blas():
            return np.concatenate(thread_map(self._maxima, parts, n_jobs))
