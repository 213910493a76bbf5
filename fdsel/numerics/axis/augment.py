"""Plausible new spectra, made from the calibration set."""

import numpy as np

from fdsel.numerics.arrays import Array, unit_spread
from fdsel.numerics.pca import principal_axes

_MAIN_COMPONENTS = 8
_BAND_SIZE = 2.5  # times that of the fine structure


def synthetic_spectra(
    values: Array, parents: Array, partners: Array, rng: np.random.Generator
) -> Array:
    """Each of `parents`, moved a random way towards its partner, plus new noise and new bands.

    A few samples span a thin slice of all possible spectra, and models that agree on that slice
    can differ widely off it. The noise is what the principal components leave of some spectrum, and
    the bands are its minor components. Both are shifted along the axis, to point somewhere new.
    """
    (n, p), count = values.shape, len(parents)
    centered, scale = unit_spread(values)
    axes, _ = principal_axes(centered, max(1, min(n // 4, p // 2, 100)))
    minor = axes[:, max(1, min(axes.shape[1] // 2, _MAIN_COMPONENTS)) :]
    rest = centered - centered @ axes @ axes.T
    size = rest.std(axis=0)
    shifts = rng.integers(2, max(4, p // 20), count) * rng.choice([-1, 1], count)
    index = np.abs(np.arange(p) + shifts[:, None])
    index = np.where(index < p, index, 2 * p - 2 - index).clip(0)

    def shifted(rows: Array) -> Array:
        return rows[rng.integers(n, size=(count, 1)), index]

    noise, bands = shifted(rest / (size + 1e-12)) * size, shifted(centered @ minor @ minor.T)
    bands *= _BAND_SIZE * np.linalg.norm(noise) / (np.linalg.norm(bands) or 1.0)
    noise += bands * rng.standard_normal((count, 1))
    step = rng.uniform(-0.25, 0.5, (count, 1)) * (values[partners] - values[parents])
    return values[parents] + step + scale * noise
