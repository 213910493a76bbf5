"""Compiled loops behind distance covariance. Variables lie in rows: `values` is (p, n).

Indices are cast to unsigned where it matters: numba then skips its test for negative ones.
"""

import numpy as np
from numba import uint64

from fdsel.numerics.arrays import ROUNDING, Array
from fdsel.numerics.jit import kernel

# Pairs within one run of 2**RUN_BITS ranks of y are summed directly, where SIMD beats a tree.
RUN_BITS = 6
RUN = 1 << RUN_BITS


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
def sum_gaps(values: Array, order: Array, row_sums: Array, squares: Array) -> None:
    """Each point's total distance to the others, and each variable's total squared distance."""
    p, n = values.shape
    for c in range(p):
        total = square = below = 0.0
        for i in range(n):
            total += values[c, i]
        for i in range(n):
            square += (values[c, i] - total / n) ** 2
        squares[c] = 2 * n * square
        for k in range(n):
            i = uint64(order[c, k])
            row_sums[c, i] = (2 * k - n) * values[c, i] + total - 2 * below
            below += values[c, i]


@kernel
def _add_weighted_gaps(tile: Array, i: int, weights: Array, out: Array) -> None:
    """Add weights[j] * |tile[i] - tile[j]| over j < i. Both are padded with zeros past i."""
    for start in range(0, i, 4):
        j = uint64(start)
        k, m, q = j + uint64(1), j + uint64(2), j + uint64(3)
        a, b, d, e = weights[j], weights[k], weights[m], weights[q]
        for c in range(len(out)):
            x = tile[i, c]
            out[c] += (
                a * abs(x - tile[j, c])
                + b * abs(x - tile[k, c])
                + d * abs(x - tile[m, c])
                + e * abs(x - tile[q, c])
            )


@kernel
def cross_dense(values: Array, distances: Array, out: Array) -> None:
    """Add the sum over i > j of |x_i - x_j| * distances[i, j]."""
    p, n = values.shape
    tile, weights = np.zeros((n + 4, p)), np.zeros(n + 4)
    for i in range(n):
        for c in range(p):
            tile[i, c] = values[c, i]
        for j in range(i):
            weights[j] = distances[i, j]
        _add_weighted_gaps(tile, i, weights, out)


@kernel
def cross_scalar(values: Array, order: Array, y: Array, y_order: Array, out: Array) -> None:
    """Add the sum over i > j of |x_i - x_j| |y_i - y_j|, in O(n log n) per variable.

    Pairs in different runs of y come from one walk up x, with a binary tree that holds the count
    and the sum of the y passed so far in each run.
    """
    p, n = values.shape
    levels = 0
    while RUN << levels < n:
        levels += 1
    tile, weights = np.zeros((RUN + 4, p)), np.zeros(RUN + 4)
    leaf, to_other_runs = np.zeros(n, np.int64), np.zeros(n)
    above = below = 0.0
    for i in range(n):
        above += y[i]
    for start in range(0, n, RUN):
        size, inside = min(RUN, n - start), 0.0
        for j in range(RUN + 4):
            weights[j] = 0.0
        for i in range(size):
            row = uint64(y_order[start + i])
            inside += y[row]
            for c in range(p):
                tile[i, c] = values[c, row]
            for j in range(i):
                weights[j] = y[row] - y[uint64(y_order[start + j])]
            _add_weighted_gaps(tile, i, weights, out)
        above -= inside
        for i in range(size):
            row = uint64(y_order[start + i])
            leaf[row] = (1 << levels) + (start >> RUN_BITS)
            to_other_runs[row] = y[row] * (2 * start + size - n) - below + above
        below += inside
    one, two = uint64(1), uint64(2)
    tree = np.zeros(4 << levels)
    for c in range(p if levels else 0):
        for j in range(len(tree)):
            tree[j] = 0.0
        cross = passed = 0.0
        for k in range(n):
            row = uint64(order[c, k])
            node, height = uint64(leaf[row]), y[row]
            count, mass = tree[two * node] / 2, tree[two * node + one] / 2
            for _ in range(levels):
                left = two * (node - one) * (node & one)  # slot 0, always empty, for a left child
                count += tree[left]
                mass += tree[left + one]
                tree[two * node] += 1.0
                tree[two * node + one] += height
                node >>= one
            to_passed = height * (2 * count - k) - (2 * mass - passed)
            cross += values[c, row] * (2 * to_passed - to_other_runs[row])
            passed += height
        out[c] += cross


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
