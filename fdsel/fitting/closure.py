"""Responses that sum to a whole, such as sand, silt and clay."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.heads import PartOfWhole
from fdsel.prediction.recipe import Recipe

_FEWEST_ROWS = 6
_MOST_SEARCHED = 12  # responses; of more, only the sum of all is tried
# Parts that were rounded to whole percent miss 100 by 1 in a third of the rows, and seldom by more.
_EXACT = 0.01  # of the largest deviation of a part, for most rows
_ROUNDED, _MOST = 0.015, 0.9  # of the total, for that share of the rows


def _total(parts: Array) -> float | None:
    """What these columns sum to, despite rounding and a few wrong rows."""
    parts = parts[np.isfinite(parts).all(axis=1)]
    if len(parts) < _FEWEST_ROWS or not (total := np.median(sums := parts.sum(axis=1))) > 0:
        return None
    misses = np.abs(sums - total)
    exact = np.median(misses) < _EXACT * parts.std(axis=0).max()
    return float(total) if exact and np.mean(misses <= _ROUNDED * total) >= _MOST else None


def find_whole(Y: Array) -> tuple[list[int], float] | None:
    """The fewest columns of Y whose sum is constant, and that sum."""
    count = Y.shape[1]
    for size in range(2 if count <= _MOST_SEARCHED else count, count + 1):
        for columns in map(list, combinations(range(count), size)):
            if (total := _total(Y[:, columns])) is not None:
                return columns, total
    return None


def with_closure(recipe: Recipe, Y: Array) -> Recipe:
    """The recipe, with predictions that sum to any whole that the references Y do.

    Each part takes its error variance's share of what is missing. That is the least-squares
    reconciliation of Stone, Champernowne and Meade (1942).
    """
    if (whole := find_whole(Y)) is None:
        return recipe
    (columns, total), heads = whole, recipe.numbers
    variances = np.array([(heads[k].validated.error or 0.0) / total for k in columns]) ** 2 + 1e-30
    for k, share in zip(columns, (variances / variances.sum()).tolist(), strict=True):
        heads[k] = replace(heads[k], whole=PartOfWhole(total, share))
    return replace(recipe, heads=tuple(heads))
