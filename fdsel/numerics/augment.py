"""Plausible new spectra, made from the calibration set."""

import numpy as np

from fdsel.numerics.arrays import Array, unit_spread
from fdsel.numerics.pca import principal_axes


def synthetic_spectra(
    values: Array, parents: Array, partners: Array, rng: np.random.Generator
) -> Array:
    """Each of `parents`, moved a random way towards its partner, plus fresh fine structure.

    A few samples span a thin slice of all possible spectra, and models that agree on that slice
    can differ widely off it. The fine structure is what the leading components leave of some
    spectrum, shifted along the axis so that it points somewhere new.
    """
    (n, p), count = values.shape, len(parents)
    centered, scale = unit_spread(values)
    axes, _ = principal_axes(centered, max(1, min(n // 4, p // 2, 100)))
    rest = centered - centered @ axes @ axes.T
    size = rest.std(axis=0)
    shifts = rng.integers(2, max(4, p // 20), count) * rng.choice([-1, 1], count)
    index = np.abs(np.arange(p) + shifts[:, None])
    index = np.where(index < p, index, 2 * p - 2 - index).clip(0)
    noise = (rest / (size + 1e-12))[rng.integers(n, size=(count, 1)), index] * size * scale
    if TAIL:
        noise *= np.exp(TAIL * rng.standard_normal((count, 1)))
    return (
        values[parents]
        + MIX * rng.uniform(-0.25, 0.5, (count, 1)) * (values[partners] - values[parents])
        + noise
    )


MIX = 1
TAIL = 0
