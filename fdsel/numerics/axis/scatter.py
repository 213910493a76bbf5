"""Scatter correction of each spectrum."""

import numpy as np

from fdsel.numerics.arrays import ROUNDING, Array


def snv(values: Array) -> Array:
    """Each row less its mean, over its standard deviation. A flat row becomes 0."""
    level = values.mean(axis=1, keepdims=True)
    centered = values - level
    deviation = np.sqrt(np.einsum("ij,ij->i", centered, centered) / values.shape[1])[:, None]
    live = deviation > ROUNDING * np.abs(level)
    centered *= live / np.where(live, deviation, 1.0)
    return centered


def msc(values: Array, reference: Array) -> Array:
    """Each row with the offset and slope of its regression on `reference` undone."""
    shape = reference - reference.mean()
    centered = values - values.mean(axis=1, keepdims=True)
    slope = centered @ shape / ((shape @ shape) or 1.0)
    centered /= np.where(slope != 0, slope, 1.0)[:, None]
    centered += reference.mean()
    return centered
