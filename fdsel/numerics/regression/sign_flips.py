"""The cluster-robust score test: sum the scores of each cluster, and flip the sums' signs.

It is the score bootstrap of Kline and Santos (2012), for the largest of many statistics.
"""

import numpy as np
from scipy.special import betainc

from fdsel.numerics.arrays import Array, blocks

_COLUMNS = 1024  # that are flipped at once


def _unit(scores: Array) -> Array:
    """Each column over its length, which no flip changes. That studentises it."""
    return scores / (np.sqrt(np.sum(scores**2, axis=(0, 2), keepdims=True)) + 1e-300)


def sign_patterns(count: int, n_flips: int, rng: np.random.Generator) -> Array:
    """Rows of signs, the first all positive. A row and its negative count as one."""
    if count - 1 <= np.log2(n_flips + 1):
        return 1.0 - 2 * (np.arange(2 ** (count - 1))[:, None] >> np.arange(count) & 1)
    return np.vstack([np.ones(count), rng.choice([-1.0, 1.0], (n_flips, count))])


def sign_flip_pvalues(
    peaks: Array, searched: Array, n_flips: int, rng: np.random.Generator
) -> Array:
    """Family-wise p-values that the mean score is 0, for columns `peaks` among those `searched`.

    Both hold sums of scores, as (clusters, columns, responses). Only the clusters need be
    independent. If they allow no more than `n_flips` other flips, all are made.

    G clusters give no p-value below 2^(1 - G). So a column that no flip matches gets the t test of
    its sums, with G - 1 degrees of freedom and Bonferroni's correction, if that is lower.
    """
    (count, n_tests, width), peaks, searched = searched.shape, _unit(peaks), _unit(searched)
    observed = np.sum(peaks.sum(axis=0) ** 2, axis=1)
    # Dealt by the clusters' values, the signs do not depend on the order of the rows.
    order = np.argsort(np.sum(searched**2, axis=(1, 2)), kind="stable")
    signs = sign_patterns(count, n_flips, rng)
    maxima = np.zeros(len(signs))
    for block in blocks(n_tests, _COLUMNS):
        sums = signs @ searched[order, block].reshape(count, -1)
        largest = np.sum(sums.reshape(len(signs), -1, width) ** 2, axis=2).max(axis=1)
        maxima = np.maximum(maxima, largest)
    matched = np.sum(maxima[1:, None] >= observed - 1e-9, axis=0)  # the slack keeps ties tied
    flipped = (1 + matched) / len(signs)
    bound = n_tests * betainc((count - 1) / 2, 0.5, (1 - observed / count).clip(0, 1))
    return np.where(matched == 0, np.minimum(flipped, bound), flipped)
