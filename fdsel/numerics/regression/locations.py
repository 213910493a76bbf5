"""Where each point of a linear model may lie: profile likelihood intervals."""

import numpy as np

from fdsel.numerics.arrays import Array, Mask, basis_beyond, standardize
from fdsel.numerics.regression.recursion import SPENT, Deflation

# The 95% limits of the likelihood ratio for a place. On smooth curves it is chi-square. On Brownian
# ones it is that of a change point, with P(ratio <= x) = (1 - exp(-x / 2))^2 (Hansen 2000).
_ROUGH, _SMOOTH = 7.35, 3.84


def log_misfits(X: Array, Y: Array, state: Deflation) -> Array:
    """(chosen, columns): the log of Wilks' lambda, with one chosen column of X moved elsewhere.

    `state` has the chosen columns projected out of X and Y. For one response, lambda is the share
    of the residual sum of squares that stays when the moved column joins the others.
    """
    A, Y = standardize(X), Y - Y.mean(axis=0)
    only = np.linalg.pinv(A[:, state.chosen])  # row k is what the k-th column alone contributes
    only /= np.linalg.norm(only, axis=1, keepdims=True)
    sizes, rows = np.einsum("ij,ij->j", state.columns, state.columns), []
    for direction, freed in zip(only, only @ A, strict=True):
        left = basis_beyond(state.residuals + np.outer(direction, direction @ Y))
        pulls, size = left.T @ state.columns + np.outer(direction @ left, freed), sizes + freed**2
        explained = np.sum(pulls**2, axis=0) / np.where(size > SPENT * len(A), size, np.inf)
        rows.append(np.log(np.maximum(1 - explained, SPENT)))
    return np.reshape(rows, (len(only), X.shape[1]))


def _limits(state: Deflation) -> Array:
    """For each chosen column, by the correlation of the curves' steps into it and out of it.

    That is 0 for Brownian curves and 1 for smooth ones. The column itself is 0 after deflation.
    """
    at, last = np.array(state.chosen), state.columns.shape[1] - 1
    before, after = (state.columns[:, (at + step).clip(0, last)] for step in (-1, 1))
    sizes = np.linalg.norm(before, axis=0) * np.linalg.norm(after, axis=0)
    return np.interp(-np.sum(before * after, axis=0) / (sizes + 1e-300), [0, 1], [_ROUGH, _SMOOTH])


def plausible_places(X: Array, Y: Array, state: Deflation, allowed: Mask, df: float) -> Mask:
    """(chosen, columns): where each could move and fit nearly as well as at its best place.

    The residuals have `df` degrees of freedom.
    """
    misfits = log_misfits(X, Y, state)
    ratios = df * (misfits - misfits[:, allowed].min(axis=1, keepdims=True))
    return allowed & (ratios <= _limits(state)[:, None])
