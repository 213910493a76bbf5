"""Telling a rare kind of sample from a fault.

Faults strike at random. So where the odd spectra are also those with the most extreme references,
or the odd references those with the most extreme values in some channel, they are real.
"""

import numpy as np

from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.robust import GROSS, median_and_mad, once_each

_LEVEL = 0.01


def far_out(columns: Array) -> Mask:
    """The rows that lie grossly far from the median in some column."""
    center, spread = np.transpose([median_and_mad(x, once_each(x)) for x in columns.T])
    return np.asarray((np.abs(columns - center) > GROSS * spread).any(axis=1))


def at_an_extreme(suspects: Mask, columns: Array) -> Mask:
    """The `suspects` that lie beyond all other rows in some column, if too many do for chance.

    Of k suspects among n rows, r or more come first in a random order with the chance
    k/n (k-1)/(n-1) ... (k-r+1)/(n-r+1). Bonferroni's rule allows for both ends of every column.
    """
    n, k, real = len(suspects), int(suspects.sum()), np.zeros(len(suspects), bool)
    if not 0 < k < n:
        return real
    suspected, others = columns[suspects], columns[~suspects]
    beyond = np.hstack([suspected > others.max(axis=0), suspected < others.min(axis=0)])
    chances = np.cumprod(np.r_[1.0, (k - np.arange(k)) / (n - np.arange(k))])
    telling = chances[beyond.sum(axis=0)] * beyond.shape[1] < _LEVEL
    real[suspects] = beyond[:, telling].any(axis=1)
    return real
