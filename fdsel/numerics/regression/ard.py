"""How much each region of a spectrum matters to a linear model, by marginal likelihood."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fdsel.numerics import cholesky
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.regression.ridge import Splits

_ROUNDS = 4  # stopping early keeps the weights from fitting the noise
_MOST_SIGNAL = 1e11  # times the noise variance; beyond it the kernel is singular to rounding
_TINY = 1e-12


def _posterior(S: Array, Y: Array) -> tuple[Array, Array]:
    """Slopes under a unit prior and unit noise, and each column's degrees of freedom."""
    n, p = S.shape
    gram = S.T @ S if p <= n else S @ S.T
    gram.flat[:: len(gram) + 1] += 1
    inverse = cholesky.inverse_factor(cholesky.factor(gram))
    if p <= n:
        return inverse.T @ (inverse @ (S.T @ Y)), np.maximum(1 - np.sum(inverse**2, axis=0), 0)
    Z = inverse @ S
    return Z.T @ (inverse @ Y), np.einsum("ij,ij->j", Z, Z)


def centered(table: Array, noise: Array) -> Array:
    """Rows whose errors had the variances `noise`, as if those were equal and the mean 0."""
    return (table - np.average(table, axis=0, weights=1 / noise)) / np.sqrt(noise)[:, None]


def ard_variances(
    A: Array, Y: Array, start: Array, edges: Indices, bands: int, noise: Array
) -> Array:
    """The prior variance of each column's slope, over that of the noise, from those at the `start`.

    Each round multiplies it by the squared slope over its degrees of freedom, both summed over
    neighbours, which is MacKay's (1992) fixed point of the marginal likelihood. A has a curve
    between each two `edges`, and each has room for about `bands` weights. `noise` is the rows'
    relative variance.
    """

    def pooled(x: Array) -> Array:
        parts = [gaussian_filter1d(x[i:j], 0.4 * (j - i) / bands) for i, j in pairwise(edges)]
        return np.concatenate(parts) + _TINY

    A, Y, weights, free = centered(A, noise), centered(Y, noise), start, len(A) - 1
    sizes = np.einsum("ij,ij->j", A, A)
    for _ in range(_ROUNDS):
        weights = weights * min(1, _MOST_SIGNAL / (weights @ sizes))
        S = A * np.sqrt(weights)
        slopes, used = _posterior(S, Y)
        variance = np.sum((Y - S @ slopes) ** 2) / max(free - used.sum(), _TINY)
        variance = max(variance, _TINY**2)
        weights = weights * pooled(np.sum(slopes**2, axis=1) / variance) / pooled(used)
    return weights * min(1, _MOST_SIGNAL / (weights @ sizes))


def optimism(
    A: Array, Y: Array, weights: Array, refits: list[Array], splits: Splits, noise: Array
) -> float:
    """How much larger held-out errors are if the weights, too, never saw the held-out rows.

    `weights` are from all the rows, and each of `refits` from the training rows of a split.
    """
    squares = np.zeros(2)
    for (train, held), blind in zip(splits, refits, strict=True):
        center, level = (np.average(x[train], axis=0, weights=1 / noise[train]) for x in (A, Y))
        for k, root in enumerate(np.sqrt([weights, blind])):
            known = centered(A[train], noise[train]) * root, centered(Y[train], noise[train])
            misses = Y[held] - level - (A[held] - center) * root @ _posterior(*known)[0]
            squares[k] += np.sum(misses**2 / noise[held, None])
    return float(np.sqrt(max(1.0, squares[1] / (squares[0] or 1.0))))
