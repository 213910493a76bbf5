"""Reference values that are far off: the gross ones are set aside, the others weigh less."""

import numpy as np
from scipy.special import gammaln

from fdsel.numerics.arrays import Array

_GROSS = 6.0  # robust standard deviations
_GAP = 1.5  # between the least gross error and the largest ordinary one
_TAILS = (3.0, 5.0, 10.0, 30.0)  # degrees of freedom


def gross_limit(residuals: Array) -> float:
    """The size that no ordinary error reaches."""
    sizes = np.abs(residuals - np.median(residuals))
    return _GROSS * max(np.quantile(sizes, 0.8) / 1.2816, 1e-6)  # y has unit variance


def beyond_a_gap(sizes: Array, most: int, gap: float, limit: float) -> Array:
    """Up to `most` rows, largest first, all over the `limit` and over `gap` times any other."""
    worst = np.argsort(-sizes)[: most + 1]
    far, following = sizes[worst[:-1]], sizes[worst[1:]]
    gaps = np.flatnonzero((far > limit) & (far > gap * following))
    return worst[: gaps.max(initial=-1) + 1]


def gross_errors(residuals: Array, most: int) -> Array:
    """The rows of the worst `most` residuals that no ordinary error could explain.

    They must stand apart from the rest. A long tail without a gap is how the response is.
    """
    sizes = np.abs(residuals - np.median(residuals))
    return beyond_a_gap(sizes, most, _GAP, gross_limit(residuals))


def relative_noise(residuals: Array) -> Array:
    """Each row's error variance, about 1 as a rule, under the likeliest of Student's laws.

    That law is a normal one whose variance differs from row to row.
    """
    squares, tails = residuals**2 + 1e-12, np.array(_TAILS)[:, None]
    scale = np.median(squares)
    for _ in range(10):
        scale = np.mean((tails + 1) * squares / (tails + squares / scale), axis=1, keepdims=True)
    density = gammaln((tails + 1) / 2) - gammaln(tails / 2) - np.log(tails * scale) / 2
    density = density - (tails + 1) / 2 * np.log1p(squares / scale / tails)
    return ((tails + squares / scale) / (tails + 1))[density.sum(axis=1).argmax()]
