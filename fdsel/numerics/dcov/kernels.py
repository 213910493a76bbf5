"""Compiled loops behind distance covariance. Variables lie in rows: `values` is (p, n).

Indices are cast to unsigned where it matters: numba then skips its test for negative ones.
"""

import numpy as np
from numpy import uint64

from fdsel.numerics.arrays import ROUNDING, Array
from fdsel.numerics.jit import kernel

# Pairs within one run of ranks of y are summed directly, where SIMD beats a tree.
_RUN, _ONE_RUN = 64, 192
_BATCH, _LANES = 256, 64

Four = tuple[float, float, float, float]


@kernel
def load_columns(columns: Array, bits: int, values: Array, keys: Array, scale: Array) -> None:
    """Transpose (n, p) into [-1, 1], and pack each value with its row number for sorting.

    U-centring does not change when the largest value moves onto the second largest, nor the
    smallest likewise. Moving them keeps one wild value from drowning the rest in rounding.
    """
    n, p = columns.shape
    ends = np.empty((4, p))
    for c in range(p):
        ends[0, c] = ends[1, c] = np.inf
        ends[2, c] = ends[3, c] = -np.inf
    for i in range(n):
        for c in range(p):
            x = columns[i, c]
            ends[1, c] = min(ends[1, c], max(ends[0, c], x))
            ends[0, c] = min(ends[0, c], x)
            ends[2, c] = max(ends[2, c], min(ends[3, c], x))
            ends[3, c] = max(ends[3, c], x)
    steps = float(1 << (61 - bits))
    for c in range(p):
        low, high = ends[1, c], ends[2, c]
        live = high - low > ROUNDING * max(abs(low), abs(high))
        scale[c] = (high - low) / 2 if live else 0.0
        factor = 1 / scale[c] if live else 0.0
        middle = low + scale[c]
        for i in range(n):
            values[c, i] = (min(max(columns[i, c], low), high) - middle) * factor
        for i in range(n):
            keys[c, i] = (np.int64(values[c, i] * steps) << bits) | i


@kernel
def sum_gaps(values: Array, keys: Array, bits: int, row_sums: Array, totals: Array) -> None:
    """Unpack sorted keys into row numbers, and sum each point's distances to the others.

    `totals` gets each variable's sum of squared distances, of squared row sums, and of row sums.
    """
    p, n = values.shape
    for c in range(p):
        total = square = below = own = whole = 0.0
        for i in range(n):
            total += values[c, i]
            keys[c, i] &= (1 << bits) - 1
        for i in range(n):
            square += (values[c, i] - total / n) ** 2
        for k in range(n):
            row = uint64(keys[c, k])
            row_sum = (2 * k - n) * values[c, row] + total - 2 * below
            row_sums[c, row] = row_sum
            below += values[c, row]
            own += row_sum * row_sum
            whole += row_sum
        totals[0, c], totals[1, c], totals[2, c] = 2 * n * square, own, whole


@kernel
def _across(table: Array, row: int, column: int) -> Four:
    i, j = uint64(row), uint64(column)
    return table[i, j], table[i, j + uint64(1)], table[i, j + uint64(2)], table[i, j + uint64(3)]


@kernel
def _down(table: Array, row: int, column: int) -> Four:
    i, j = uint64(row), uint64(column)
    return table[i, j], table[i + uint64(1), j], table[i + uint64(2), j], table[i + uint64(3), j]


@kernel
def _weighted(x: float, others: Four, w: Four) -> float:
    a, b, c, d = others
    return w[0] * abs(x - a) + w[1] * abs(x - b) + w[2] * abs(x - c) + w[3] * abs(x - d)


@kernel
def _add_weighted_gaps(tile: Array, first: int, weights: Array, sums: Array) -> None:
    """Add weights[k, j] * |tile[first + k] - tile[j]| for four rows k, and all j up to them.

    Sixteen pairs share each load, and the columns of the tile run in SIMD lanes.
    """
    for j in range(0, first + 4, 4):
        a, b = _across(weights, 0, j), _across(weights, 1, j)
        d, e = _across(weights, 2, j), _across(weights, 3, j)
        for c in range(len(sums)):
            x, t = _down(tile, first, c), _down(tile, j, c)
            upper = _weighted(x[0], t, a) + _weighted(x[1], t, b)
            sums[c] += upper + _weighted(x[2], t, d) + _weighted(x[3], t, e)


@kernel
def cross_dense(values: Array, distances: Array, out: Array) -> None:
    """Add the sum over i > j of |x_i - x_j| * distances[i, j]."""
    p, n = values.shape
    tile, weights = np.zeros((n + 4, p)), np.zeros((4, n + 4))
    for c in range(p):
        for i in range(n):
            tile[i, c] = values[c, i]
    for first in range(0, n, 4):
        for i in range(first, first + 4):
            for j in range(i):
                weights[i - first, j] = distances[i, j] if i < n else 0.0
        _add_weighted_gaps(tile, first, weights, out)


@kernel
def _walk_up(x: Array, order: Array, facts: Array, levels: int) -> float:
    one, two = uint64(1), uint64(2)
    tree, leaves = np.zeros(4 << levels), np.zeros(_BATCH, np.int64)
    xs, heights = np.zeros(_BATCH), np.zeros(_BATCH)
    cross = passed = 0.0
    for start in range(0, len(x), _BATCH):
        size = min(_BATCH, len(x) - start)
        for k in range(size):  # fetched apart from the tree, so that cache misses overlap
            row = uint64(order[uint64(start + k)])
            xs[k], leaves[k], heights[k] = x[row], facts[row, 0], facts[row, 1]
            cross -= x[row] * facts[row, 2]
        for k in range(size):
            node, height = uint64(leaves[k]), heights[k]
            count, mass = tree[two * node] / 2, tree[two * node + one] / 2
            for _ in range(levels):
                left = two * (node - one) * (node & one)  # slot 0, always empty, for a left child
                count += tree[left]
                mass += tree[left + one]
                tree[two * node] += 1.0
                tree[two * node + one] += height
                node >>= one
            cross += 2 * xs[k] * (height * (2 * count - start - k) - (2 * mass - passed))
            passed += height
    return cross


@kernel
def _within_runs(values: Array, y: Array, y_order: Array, run: int, out: Array) -> None:
    p, n = values.shape
    lanes = min(_LANES, p)  # a tile of this width stays in the fastest cache
    tile, weights, sums = np.zeros((run + 4, lanes)), np.zeros((run + 4, run + 4)), np.zeros(lanes)
    for start in range(0, n, run):
        rows = y_order[start : start + run]
        for i in range(run):
            for j in range(i):
                weights[i, j] = y[uint64(rows[i])] - y[uint64(rows[j])] if i < len(rows) else 0.0
        for first in range(0, p, lanes):
            width = min(lanes, p - first)
            for c in range(width):
                sums[c] = 0.0
                for i in range(len(rows)):
                    tile[i, c] = values[uint64(first + c), uint64(rows[i])]
            for i in range(0, len(rows), 4):
                _add_weighted_gaps(tile, i, weights[i : i + 4], sums)
            for c in range(width):
                out[first + c] += sums[c]


@kernel
def cross_scalar(values: Array, order: Array, y: Array, y_order: Array, out: Array) -> None:
    """Add the sum over i > j of |x_i - x_j| |y_i - y_j|, in O(n log n) per variable.

    Pairs in different runs of y come from one walk up x, with a binary tree that holds the count
    and the sum of the y passed so far in each run.
    """
    p, n = values.shape
    run = n if n <= _ONE_RUN else _RUN
    _within_runs(values, y, y_order, run, out)
    levels = 0
    while run << levels < n:
        levels += 1
    facts = np.zeros((n, 3))  # of each row: its leaf, its y, and its distance to the other runs
    above = below = 0.0
    for i in range(n):
        above += y[i]
    for start in range(0, n, run):
        size, inside = min(run, n - start), 0.0
        for i in range(size):
            inside += y[uint64(y_order[start + i])]
        above -= inside
        for i in range(size):
            row = uint64(y_order[start + i])
            facts[row, 0], facts[row, 1] = (1 << levels) + start // run, y[row]
            facts[row, 2] = y[row] * (2 * start + size - n) - below + above
        below += inside
    for c in range(p if levels else 0):
        out[c] += _walk_up(values[c], order[c], facts, levels)


@kernel
def cross_factor(values: Array, order: Array, codes: Array, sizes: Array, out: Array) -> None:
    """Add the sum of |x_i - x_j| over pairs i > j in different classes, in one walk up x."""
    p, n = values.shape
    for c in range(p):
        passed = np.zeros(len(sizes))
        cross = 0.0
        for k in range(n):
            row = uint64(order[c, k])
            code = uint64(codes[row])
            cross += values[c, row] * (2 * (k - passed[code]) - (n - sizes[code]))
            passed[code] += 1.0
        out[c] += cross


@kernel
def pair_gaps(values: Array, first: int, last: int, out: Array) -> None:
    """|x_i - x_j| for first <= i < last and j < i, one row per variable."""
    for c in range(len(values)):
        at = uint64(0)
        for i in range(first, last):
            for j in range(i):
                out[c, at + uint64(j)] = abs(values[c, i] - values[c, j])
            at += uint64(i)


@kernel
def permuted_pairs(matrix: Array, shuffles: Array, first: int, last: int, out: Array) -> None:
    """The same pairs of `matrix` after each shuffle of its rows and columns."""
    for s in range(len(shuffles)):
        at = uint64(0)
        for i in range(first, last):
            row = uint64(shuffles[s, i])
            for j in range(i):
                out[s, at + uint64(j)] = matrix[row, uint64(shuffles[s, j])]
            at += uint64(i)
