"""Less weight for reference values whose errors are large, though not gross."""

import numpy as np
from scipy.special import gammaln

from fdsel.numerics.arrays import Array

_TAILS = (3.0, 5.0, 10.0, 30.0)  # degrees of freedom


def relative_noise(residuals: Array) -> Array:
    """Each row's error variance, about 1 as a rule, under the likeliest of Student's distributions.

    That is a normal distribution whose variance differs from row to row.
    """
    squares, tails = residuals**2 + 1e-12, np.array(_TAILS)[:, None]
    scale = np.median(squares)
    for _ in range(10):
        scale = np.mean((tails + 1) * squares / (tails + squares / scale), axis=1, keepdims=True)
    density = gammaln((tails + 1) / 2) - gammaln(tails / 2) - np.log(tails * scale) / 2
    density = density - (tails + 1) / 2 * np.log1p(squares / scale / tails)
    return ((tails + squares / scale) / (tails + 1))[density.sum(axis=1).argmax()]
