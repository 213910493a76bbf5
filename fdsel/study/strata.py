"""Coordinates in which dependent samples are uncorrelated, and the variances that they may have.

For batches they are the batch means and the deviations from them. For a series they are the cosine
coefficients, which are independent for a random walk and nearly so for a stationary series.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign

_FEWEST_WAVES = 12
_PERSISTENCE = (0.0, 0.5, 0.75, 0.9, 0.97, 1.0)
# The persistence, and its share of the variance.
_DRIFTS = ((0.3, 1.0), (0.55, 1.0), (0.85, 0.25), (0.85, 0.6), (0.98, 0.25), (0.98, 0.6))


def _autoregression(count: int, phi: float) -> Array:
    """Its spectrum, for innovations of variance 1."""
    cosine = np.cos(np.pi * np.maximum(np.arange(count), 0.5) / count)
    return 1 / (1 + phi**2 - 2 * phi * cosine)


def _series_variances(count: int) -> Array:
    """Noise plus an autoregression, a random walk or a smooth drift, of any strength."""
    shapes = [_autoregression(count, phi) for phi in _PERSISTENCE]
    shapes += [shapes[2] ** 2, shapes[-1] ** 2]
    rows = []
    for shape in shapes:
        weakest, strongest = np.log(0.5 / shape[1]), np.log(30 / shape[-1])
        rows += [1 + size * shape for size in np.exp(np.arange(weakest, strongest, 1.2))]
    return np.array(rows)


def _drift_variances(count: int) -> Array:
    """The few with a modest lag-one correlation: a short memory, or noise plus a slow wander."""
    return np.array(
        [1 - share + share * (1 - phi**2) * _autoregression(count, phi) for phi, share in _DRIFTS]
    )


@dataclass(frozen=True)
class Strata:
    """One coordinate per unit, followed by the deviations within units if they are `divided`.

    Attributes:
        units: Each sample's batch, or its step in the series.
        ordered: Whether the units are a series.
        divided: Whether the units hold enough samples to compare those.
        variances: (profiles, coordinates), up to a scale. The first is that of independence.
        faint: Whether the order is only a drift.
    """

    units: Indices
    ordered: bool
    divided: bool
    variances: Array
    faint: bool = False

    @classmethod
    def of(cls, design: StudyDesign) -> "Strata":
        """For a design with one row per sample, and batches or an order."""
        faint, design = design.dependences()[0].drift is not None, design.for_tests()
        ordered = design.order is not None
        units = np.unique(design.steps() if ordered else design.units, return_inverse=True)[1]
        if ordered and design.batches is not None and not design.only_copies:
            # Batches of one time must not pass for one batch of independent samples.
            units = np.unique(units * len(units) + design.batches, return_inverse=True)[1]
        sizes = np.bincount(units)
        divided = not ordered or sizes.mean() >= 1.5
        if ordered and len(sizes) > 1:
            between = (_drift_variances if faint else _series_variances)(len(sizes))
        else:
            between = 1 + np.exp(np.arange(-1.5, 12, 0.5))[:, None] * sizes / sizes.mean()
        variances = np.pad(between, ((1, 0), (0, len(units) if divided else 0)), constant_values=1)
        return cls(units, ordered, divided, variances, faint)

    def rotate(self, columns: Array) -> Array:
        """(coordinates, columns) from (samples, columns)."""
        sizes = np.bincount(self.units)
        single = len(sizes) == len(columns)
        means = columns[self.units.argsort()] if single else group_means(columns, self.units)
        if self.ordered:
            between = dct(means, axis=0, norm="ortho") / np.sqrt(np.mean(1 / sizes))
        else:
            between = means * np.sqrt(sizes)[:, None]
        return np.vstack([between, columns - means[self.units]]) if self.divided else between

    def restore(self, coordinates: Array) -> Array:
        """The inverse of `rotate`. Samples of a unit that is not `divided` get its mean."""
        sizes = np.bincount(self.units)
        between, within = np.split(coordinates, [len(sizes)])
        if self.ordered:
            means = idct(between, axis=0, norm="ortho") * np.sqrt(np.mean(1 / sizes))
        else:
            means = between / np.sqrt(sizes)[:, None]
        return means[self.units] + within if self.divided else means[self.units]

    @property
    def bands(self) -> list[tuple[int, int]]:
        """How many leading coordinates to look at, and their degrees of freedom; all come first.

        A relation may hold between batches or levels only, with mere noise in the finer detail.
        """
        count = int(self.units.max()) + 1
        bands = [(count + len(self.units), len(self.units))] if self.divided else []
        slow = [count // 4, count // 16] if self.ordered and not self.faint else []
        return bands + [(k, k) for k in [count, *(k for k in slow if k >= _FEWEST_WAVES)]]
