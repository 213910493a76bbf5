"""A permutation test of whether a ridge regression predicts held-out samples.

The ensemble asks the marginal likelihood of the samples' means whether anything is related to y.
With few samples that can miss a relation which their single scans show plainly.
"""

import numpy as np

from fdsel.calibration.constants import PERMUTATION_LEVEL
from fdsel.calibration.pretreatment import Pretreated, Pretreatment
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, spread_rows, standardize

_PERMUTATIONS = 999
_MOST_ROWS = 150
_PENALTIES = 10.0 ** np.arange(-4, 2)  # of the mean eigenvalue


def _held_out_operators(X: Array, samples: Indices) -> Array:
    """(penalties, rows, samples): from the samples' y to each row's error without its sample."""
    X, base_models = standardize(X), samples[:, None] == np.arange(samples.max() + 1)
    variances, axes = np.linalg.eigh(X @ X.T)
    variances = np.maximum(variances, 0) / (variances.mean() or 1.0)
    precisions = axes / (variances + _PENALTIES[:, None])[:, None] @ axes.T
    sums = precisions.sum(axis=2, keepdims=True)  # the level has no penalty
    precisions -= sums @ sums.mT / sums.sum(axis=1, keepdims=True)
    return np.linalg.solve(precisions * (samples[:, None] == samples), precisions @ base_models)


def ridge_predicts(
    pretreatments: list[Pretreatment], values: Array, Y: Array, samples: Indices
) -> bool:
    """Whether the least error of any pretreatment and penalty is rare among shuffles of Y.

    `samples` are codes of the rows, and must be independent.
    """
    count = samples.max() + 1
    rows = np.isin(samples, spread_rows(count, max(3, _MOST_ROWS * count // len(samples))))
    seen, samples = Pretreated(values[rows]), np.unique(samples[rows], return_inverse=True)[1]
    Y, rng = group_means(Y[rows], samples), np.random.default_rng(0)
    orders = [np.arange(len(Y)), *(rng.permutation(len(Y)) for _ in range(_PERMUTATIONS))]
    shuffled, least = Y[np.array(orders).T], np.full(len(orders), np.inf)
    for pretreatment in pretreatments:
        errors = np.tensordot(_held_out_operators(seen(pretreatment), samples), shuffled, 1)
        least = np.minimum(least, np.sum(errors**2, axis=(1, 3)).min(axis=0))
    return bool(np.mean(least <= least[0] * (1 + 1e-9)) <= PERMUTATION_LEVEL)
