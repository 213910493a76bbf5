"""Plausible new spectra, made from the calibration set."""

import numpy as np

from fdsel.numerics.arrays import Array, Indices, blocks, unit_spread
from fdsel.numerics.pca import principal_axes

_MOST_COMPONENTS = 80
_REGIONS = 25
_CACHED = 2**16  # values


def with_synthetic_spectra(
    values: Array, parents: Indices, partners: Indices, rng: np.random.Generator
) -> Array:
    """The spectra; then each of `parents`, moved towards its partner, plus new fine structure.

    A few samples span a thin slice of all possible spectra, and models that agree on that slice
    can differ widely off it. The fine structure is what the main components leave of some spectrum.
    Its size and sign wander along the axis, so that distant regions no longer vouch for each other.
    """
    (n, p), count = values.shape, len(parents)
    centered, scale = unit_spread(values)
    axes, _ = principal_axes(centered, max(1, min(n // 5, p // 2, _MOST_COMPONENTS)))
    rest = centered - centered @ axes @ axes.T
    bumps = np.exp(-((np.linspace(0, _REGIONS - 1, p) - np.arange(_REGIONS)[:, None]) ** 2))
    bumps = np.where(bumps > 1e-30, bumps, 0) / np.linalg.norm(bumps, axis=0)  # no slow denormals
    wander, steps = rng.standard_normal((count, _REGIONS)), rng.uniform(-0.25, 0.5, (count, 1))
    donors, result = rng.integers(n, size=count), np.empty((n + count, p))
    result[:n], made = values, result[n:]
    for rows in blocks(count, _CACHED // p):
        originals = values[parents[rows]]
        made[rows] = originals + steps[rows] * (values[partners[rows]] - originals)
        made[rows] += (scale * wander[rows]) @ bumps * rest[donors[rows]]
    return result
