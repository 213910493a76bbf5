"""Compiled loops behind distance covariance. Variables lie in rows: `values` is (p, n).

A sum of w_ij |x_i - x_j| is taken as twice that of w_ij max(x_i, x_j), less the inner product of x
and the row sums of w. The `cross_` kernels give the first part alone.

Indices are cast to unsigned where it matters: numba then skips its test for negative ones.
"""

import numpy as np
from numpy import uint64

from fdsel.numerics.arrays import ROUNDING, Array
from fdsel.numerics.jit import kernel
from fdsel.numerics.lanes import LANES, add_scaled

# Pairs within one run of ranks of y are summed directly, where SIMD beats a tree.
_SHORTEST_RUN, _LONGEST_RUN = 8, 112
_TILE_WIDTH = 64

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
    for c in range(p):
        for i in range(n - n % 4, n):
            values[c, i] = columns[i, c]
    for i in range(0, n - 3, 4):
        for c in range(p):
            at, four = uint64(i), _down(columns, i, c)
            values[c, at], values[c, at + uint64(1)] = four[0], four[1]
            values[c, at + uint64(2)], values[c, at + uint64(3)] = four[2], four[3]
    steps = float(1 << (61 - bits))
    for c in range(p):
        low, high = ends[1, c], ends[2, c]
        live = high - low > ROUNDING * max(abs(low), abs(high))
        scale[c] = (high - low) / 2 if live else 0.0
        factor = 1 / scale[c] if live else 0.0
        middle = low + scale[c]
        for i in range(n):
            values[c, i] = x = (min(max(values[c, i], low), high) - middle) * factor
            keys[c, i] = (np.int64(x * steps) << bits) | i


@kernel
def sum_gaps(values: Array, keys: Array, bits: int, row_sums: Array, totals: Array) -> None:
    """Unpack sorted keys into row numbers, and sum each point's distances to the others.

    `totals` gets each variable's sum of squared distances, of squared row sums, and of row sums.
    """
    p, n = values.shape
    for c in range(p):
        total = square = below = within = whole = 0.0
        for i in range(n):
            total += values[c, i]
            keys[c, i] &= (1 << bits) - 1
        for k in range(n):
            row = uint64(keys[c, k])
            x = values[c, row]
            row_sums[c, row] = (2 * k - n) * x + total - 2 * below
            below += x
        for i in range(n):
            square += (values[c, i] - total / n) ** 2
            within += row_sums[c, i] * row_sums[c, i]
            whole += row_sums[c, i]
        totals[0, c], totals[1, c], totals[2, c] = 2 * n * square, within, whole


@kernel
def inner_products(values: Array, row_sums: Array, other: Array, out: Array) -> None:
    """Those of each variable with `other`, and of its row sums."""
    p, n = values.shape
    for c in range(p):
        first = second = 0.0
        for i in range(n):
            first += values[c, i] * other[i]
            second += row_sums[c, i] * other[i]
        out[0, c], out[1, c] = first, second


@kernel
def _across(table: Array, i: uint64, column: int) -> Four:
    j = uint64(column)
    return table[i, j], table[i, j + uint64(1)], table[i, j + uint64(2)], table[i, j + uint64(3)]


@kernel
def _down(table: Array, row: int, column: int) -> Four:
    i, j = uint64(row), uint64(column)
    return table[i, j], table[i + uint64(1), j], table[i + uint64(2), j], table[i + uint64(3), j]


@kernel
def _weighted(x: float, others: Four, w: Four) -> float:
    a, b, c, d = others  # `max` would add a test for NaN
    upper = w[0] * (x if x > a else a) + w[1] * (x if x > b else b)
    return upper + w[2] * (x if x > c else c) + w[3] * (x if x > d else d)


@kernel
def _add_weighted_maxima(tile: Array, first: int, weights: Array, sums: Array) -> None:
    """Add weights[k, j] * max(tile[first + k], tile[j]) for four rows k, and j up to them.

    Sixteen pairs share each load, and the columns of the tile run in SIMD lanes.
    """
    for j in range(0, first + 4, 4):
        a, b = _across(weights, uint64(0), j), _across(weights, uint64(1), j)
        d, e = _across(weights, uint64(2), j), _across(weights, uint64(3), j)
        for c in range(len(sums)):
            x, t = _down(tile, first, c), _down(tile, j, c)
            upper = _weighted(x[0], t, a) + _weighted(x[1], t, b)
            sums[c] += upper + _weighted(x[2], t, d) + _weighted(x[3], t, e)


@kernel
def cross_dense(values: Array, distances: Array, out: Array) -> None:
    """Add the sum over i > j of max(x_i, x_j) * distances[i, j]."""
    p, n = values.shape
    tile, weights = np.zeros((n + 4, p)), np.zeros((4, n + 4))
    for c in range(p):
        for i in range(n):
            tile[i, c] = values[c, i]
    for first in range(0, n, 4):
        for i in range(first, first + 4):
            for j in range(i):
                weights[i - first, j] = distances[i, j] if i < n else 0.0
        _add_weighted_maxima(tile, first, weights, out)


@kernel
def _aligned(size: int) -> Array:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 8)
    return spare[-(np.int64(spare.ctypes.data) // 8) % 8 :]


@kernel
def _pass(table: Array, at: int, signs: Array, lane: int, height: float) -> float:
    """The distance in y to the rows passed in the other children of a node; then note this row."""
    lanes = uint64(LANES)
    gaps = height * table[at + lane] - table[at + lanes + lane]
    add_scaled(table, at, signs, lanes * lane, 1.0)
    add_scaled(table, at + lanes, signs, lanes * lane, height)
    return gaps


@kernel
def _walk_up(values: Array, order: Array, y: Array, leaves: Array, width: int, out: Array) -> None:
    """Add the sum of x_i |y_i - y_j| over the j below i in x, and in another of `width` leaves.

    A node has `LANES` children. For each, `table` holds the number and then the sum of the y
    passed so far: those in lower children less those in higher ones.
    """
    (p, n), lanes, root = values.shape, uint64(LANES), uint64(0)
    table, signs = _aligned(2 * width), _aligned(LANES * LANES)
    xs, heights, parts = np.zeros(n), np.zeros(n), np.zeros(n, np.int64)
    for slot in range(LANES * LANES):
        signs[slot] = (slot % LANES > slot // LANES) - (slot % LANES < slot // LANES)
    for c in range(p):
        cross, count = 0.0, width
        if width > LANES:
            for k in range(n):  # fetched apart from the tree, so that cache misses overlap
                row = uint64(order[c, k])
                xs[k], heights[k], parts[k] = values[c, row], y[row], leaves[row]
        while True:
            for slot in range(2 * count):
                table[slot] = 0.0
            if count == LANES:
                break
            for k in range(n):
                part = uint64(parts[k])
                lane, parts[k] = part % lanes, part // lanes
                cross += xs[k] * _pass(table, uint64(2) * (part - lane), signs, lane, heights[k])
            count //= LANES
        # The root is twice as fast, since no store's address rests on the data.
        if width > LANES:
            for k in range(n):
                cross += xs[k] * _pass(table, root, signs, uint64(parts[k]), heights[k])
        else:
            for k in range(n):
                row = uint64(order[c, k])
                cross += values[c, row] * _pass(table, root, signs, uint64(leaves[row]), y[row])
        out[c] += cross


@kernel
def _within_runs(values: Array, y: Array, y_order: Array, run: int, out: Array) -> None:
    p, n = values.shape
    lanes = min(_TILE_WIDTH, p)  # a tile of this width stays in the fastest cache
    tile, weights, sums = np.zeros((run + 4, lanes)), np.zeros((run + 4, run + 4)), np.zeros(lanes)
    heights = np.zeros(run)
    for start in range(0, n, run):
        rows = y_order[start : start + run]
        for i in range(len(rows)):
            heights[i] = y[uint64(rows[i])]
        for i in range(run):
            for j in range(i):
                weights[i, j] = heights[i] - heights[j] if i < len(rows) else 0.0
        for first in range(0, p, lanes):
            width = min(lanes, p - first)
            for c in range(width):
                sums[c] = 0.0
                for i in range(len(rows)):
                    tile[i, c] = values[uint64(first + c), uint64(rows[i])]
            for i in range(0, len(rows), 4):
                _add_weighted_maxima(tile, i, weights[i : i + 4], sums)
            for c in range(width):
                out[first + c] += sums[c]


@kernel
def cross_scalar(values: Array, order: Array, y: Array, y_order: Array, out: Array) -> None:
    """Add the sum over i > j of max(x_i, x_j) |y_i - y_j|, in O(n log n) per variable.

    Pairs in different runs of y come from one walk up x, with a tree whose leaves are the runs.
    Sorting and a tree of partial sums are the idea of Huo and Székely (2016).
    """
    n, width = len(y), 1
    while width * _LONGEST_RUN < n:
        width *= LANES
    run = max(_SHORTEST_RUN, 4 * ((n - 1) // (4 * width) + 1))
    _within_runs(values, y, y_order, run, out)
    if width > 1:
        leaves = np.zeros(n, np.int64)
        for k in range(n):
            leaves[uint64(y_order[k])] = k // run
        _walk_up(values, order, y, leaves, width, out)


@kernel
def cross_factor(values: Array, order: Array, codes: Array, count: int, out: Array) -> None:
    """Add the sum of max(x_i, x_j) over pairs i > j in different classes, in one walk up x."""
    p, n = values.shape
    for c in range(p):
        passed = np.zeros(count)
        cross = 0.0
        for k in range(n):
            row = uint64(order[c, k])
            code = uint64(codes[row])
            cross += values[c, row] * (k - passed[code])
            passed[code] += 1.0
        out[c] += cross
