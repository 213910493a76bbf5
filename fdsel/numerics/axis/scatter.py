"""Scatter correction of each spectrum."""

import numpy as np

from fdsel.numerics.arrays import ROUNDING, Array, blocks, namespace
from fdsel.numerics.portable import row_means

_CACHED = 2**16  # values


def _spread(values: Array) -> tuple[Array, Array, Array]:
    xp = namespace(values)
    level = row_means(values)
    centered = values - level
    deviation = xp.sqrt(xp.vecdot(centered, centered) / values.shape[1])[:, None]
    live = deviation > xp.abs(level) * float(ROUNDING)
    return centered, level, xp.astype(live, values.dtype) / xp.where(live, deviation, 1.0)


def level_and_gain(values: Array) -> tuple[Array, Array]:
    """What `snv` takes off each row, and what it then multiplies by; (n, 1) each."""
    parts = [
        _spread(values[rows])[1:] for rows in blocks(len(values) or 1, _CACHED // values.shape[1])
    ]
    return np.vstack([level for level, _ in parts]), np.vstack([gain for _, gain in parts])


def snv(values: Array) -> Array:
    """Each row less its mean, over its standard deviation. A flat row becomes 0."""
    centered, _, gain = _spread(values)
    centered *= gain
    return centered


def msc(values: Array, reference: Array) -> Array:
    """Each row with the offset and slope of its regression on `reference` undone.

    A flat row becomes the mean of the reference.
    """
    xp, shape = namespace(values), reference - reference.mean()
    centered = values - (level := row_means(values))
    slope = centered @ xp.asarray(shape / ((shape @ shape) or 1.0))
    live = xp.abs(slope) * float(shape.std()) > xp.abs(level[:, 0]) * float(ROUNDING)
    centered /= xp.where(live, slope, 1.0)[:, None]
    centered += float(reference.mean())
    return centered
