"""Sequential replacement of columns (Miller 2002, Subset Selection in Regression, ch. 3.5).

It needs only cross products. Many sets go at once, as (sets, size) column numbers.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices

RIDGE = 1e-11  # of a column's variance: less than this is rounding
_GAIN = 1 + 1e-6  # a swap must be better than rounding could make it seem


class CrossProducts(NamedTuple):
    """Of centred columns A and responses Y: `rows` of A'A on request, its `diagonal`, and A'Y.

    Columns with the same code in `places` exclude one another.
    """

    rows: Callable[[Indices], Array]
    diagonal: Array
    cross: Array
    places: Indices

    @classmethod
    def of(cls, A: Array, Y: Array) -> "CrossProducts":
        """For standardised columns, as means. Only the rows that a search asks for are computed."""

        @cache
        def row(j: int) -> Array:
            products = A[:, j].copy() @ A / len(A)
            products[j] += RIDGE
            return products

        def rows(sets: Indices) -> Array:
            return np.array([[row(j) for j in columns] for columns in sets.tolist()])

        cross = ((Y - Y.mean(axis=0)).T @ A).T / len(A)
        return cls(rows, np.where(A.any(axis=0), 1 + RIDGE, RIDGE), cross, np.arange(A.shape[1]))


class _Regressions(NamedTuple):
    """Y and every column, regressed on each set.

    `left` is each column's residual variance, and `pulls` its residual covariance with Y. Without
    the k-th member they grow by products of `column_parts[:, k]` and `response_parts[:, k]`.
    """

    left: Array
    pulls: Array
    column_parts: Array
    response_parts: Array


def _regress(products: CrossProducts, sets: Indices) -> _Regressions:
    rows = products.rows(sets)
    whiten = np.linalg.inv(np.linalg.cholesky(np.take_along_axis(rows, sets[:, None, :], 2)))
    shared, fitted = whiten @ rows, whiten @ products.cross[sets]
    alone = (whiten / np.linalg.norm(whiten, axis=1, keepdims=True)).mT
    left = products.diagonal - np.einsum("skc,skc->sc", shared, shared)
    return _Regressions(left, products.cross.T - fitted.mT @ shared, alone @ shared, alone @ fitted)


def _gains(left: Array, pulls: Array, places: Indices, kept: Indices) -> Array:
    """(sets, columns): what each column would explain beyond those `kept`; -1 if it is barred."""
    gains = np.einsum("smc,smc->sc", pulls, pulls) / np.maximum(left, RIDGE)
    taken = np.zeros((len(kept), places.max() + 1), bool)
    taken[np.arange(len(kept))[:, None], places[kept]] = True
    return np.where(taken[:, places], -1.0, gains)


def _best(gains: Array) -> Indices:
    """Of those equal to rounding, the first."""
    return np.argmax(gains * _GAIN >= gains.max(axis=1, keepdims=True), axis=1)


def grown(products: CrossProducts, sets: Indices, size: int) -> Indices:
    """Each set with the best further columns, added one at a time."""
    while sets.shape[1] < size:
        left, pulls, _, _ = _regress(products, sets)
        sets = np.column_stack([sets, _best(_gains(left, pulls, products.places, sets))])
    return sets


def exchange_round(products: CrossProducts, sets: Indices, fixed: int = 0) -> Indices:
    """Each member after the first `fixed`, in turn, gives way to the best given all the others."""
    sets, each, fits = sets.copy(), np.arange(len(sets)), _regress(products, sets)
    for slot in range(fixed, sets.shape[1]):
        freed, lost = fits.column_parts[:, slot], fits.response_parts[:, slot]
        left, pulls = fits.left + freed**2, fits.pulls + lost[:, :, None] * freed[:, None]
        gains = _gains(left, pulls, products.places, np.delete(sets, slot, axis=1))
        best = _best(gains)
        if (better := gains[each, best] > _GAIN * gains[each, sets[:, slot]] + 1e-13).any():
            sets[better, slot] = best[better]
            for whole, part in zip(fits, _regress(products, sets[better]), strict=True):
                whole[better] = part
    return sets


def exchange(A: Array, Y: Array, chosen: list[int], rounds: int) -> list[int]:
    """One set of the standardised columns of A, after at most so many rounds."""
    products = CrossProducts.of(A, Y)
    for _ in range(rounds if chosen else 0):
        chosen, before = exchange_round(products, np.array([chosen]))[0].tolist(), chosen
        if chosen == before:
            break
    return chosen
