"""A few rows that stand for many."""

from collections.abc import Sequence

import numpy as np

from fdsel.numerics.arrays import Array, Indices, blocks, unit_spread
from fdsel.numerics.regression.functions import distances

_BLOCK = 256


def _farthest_pair(centered: Array) -> list[int]:
    """Exact. No two rows are farther apart than the sum of their radii, which rules most out."""
    radii = np.linalg.norm(centered, axis=1)
    order = np.argsort(-radii, kind="stable")
    radii, longest, pair = radii[order], -1.0, [0, 0]
    for block in blocks(len(order), _BLOCK):
        others = order[block.start : np.searchsorted(-radii, radii[block.start] - longest)]
        if not len(others):
            break
        apart = distances(centered[order[block]], centered[others])
        if apart.max() > longest:
            i, j = np.unravel_index(apart.argmax(), apart.shape)
            longest, pair = float(apart.max()), sorted([int(order[block][i]), int(others[j])])
    return pair


def kennard_stone(points: Array, count: int, taken: Sequence[int] = ()) -> Indices:
    """The two farthest rows, then always the farthest from those chosen (Kennard and Stone 1969).

    Rows that are `taken` count as chosen, and are not returned.
    """
    centered = unit_spread(points)[0]
    squares, nearest = np.einsum("ij,ij->i", centered, centered), np.full(len(points), np.inf)
    rows = list(taken) or list(dict.fromkeys(_farthest_pair(centered)))
    for k in range(len(taken) + count):
        if k == len(rows):
            rows.append(int(nearest.argmax()))
        row = rows[k]
        np.minimum(nearest, squares - 2 * (centered @ centered[row]) + squares[row], out=nearest)
        nearest[row] = -np.inf
    return np.array(rows[len(taken) : len(taken) + count], np.intp)


def most_uncertain(
    tables: Sequence[Array], weights: Array, count: int, taken: Sequence[int] = ()
) -> Indices:
    """Always the row of the largest weighted variance, as if those chosen had been measured.

    Each table holds rows x for which |x|^2 is a linear model's variance over that of its noise.
    Measuring one is a rank-one update of that; the greedy choice is the sequential D-optimal one.
    """
    tables, rows = [table.copy() for table in tables], list(taken)
    for k in range(len(taken) + count):
        if k == len(rows):
            variance = weights * sum(np.einsum("ij,ij->i", x, x) for x in tables)
            variance[rows] = -np.inf
            rows.append(int(variance.argmax()))
        for table in tables:
            x = table[rows[k]].copy()
            root = np.sqrt(1 + x @ x)
            table -= np.outer(table @ x, x / (root * (root + 1)))
    return np.array(rows[len(taken) :], np.intp)


def nearest_to(points: Array, targets: Array, count: int, taken: Sequence[int] = ()) -> Indices:
    """Each target's nearest row, then each one's second nearest, and so on; the closer first.

    Rows that are `taken` are not returned.
    """
    ranks, gaps = np.full(len(points), len(points)), np.full(len(points), np.inf)
    for block in blocks(len(targets), _BLOCK):
        apart = distances(targets[block], points)
        places = apart.argsort(axis=1, kind="stable").argsort(axis=1)
        ranks, gaps = np.minimum(ranks, places.min(axis=0)), np.minimum(gaps, apart.min(axis=0))
    order = np.lexsort([gaps, ranks])
    return np.asarray(order[~np.isin(order, taken)][:count])
