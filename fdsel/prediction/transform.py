"""The scale on which a response is modelled."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, center_and_scale, rounded, standardize

_TINY, _LARGEST_LOG = 1e-300, 700.0
_SKEWED = 0.5


@dataclass(frozen=True)
class Transform:
    """((y + shift) ** power - center) / unit, with the logarithm for the power 0.

    On the way back, nothing falls below the `floor`.
    """

    center: float = 0.0
    unit: float = 1.0
    power: float = 1.0
    shift: float = 0.0
    floor: float | None = None

    @classmethod
    def standardising(cls, y: Array, power: float = 1.0, offset: float = 0.0) -> "Transform":
        """Gives y the mean 0 and the deviation 1, and keeps it positive if it is.

        A power is taken of the distance from 0, or from below the least value if that is
        negative, plus `offset` times the usual distance.
        """
        floor, shift = 0.0 if y.min() >= 0 else None, 0.0
        if power != 1:
            origin = min(0.0, 1.1 * y.min())
            usual = np.median(y[y > origin]) - origin
            shift = float(rounded(np.array(offset * usual - origin), 2))
        center, unit = center_and_scale(cls(power=power, shift=shift).forward(y))
        return cls(float(center), float(unit), power, shift, floor)

    def log_slope(self, y: Array) -> Array:
        """Of `forward`, for comparing likelihoods across scales (Box and Cox 1964)."""
        if self.power == 1:
            return np.full(len(y), -np.log(self.unit))
        return np.log((self.power or 1) / self.unit) + (self.power - 1) * np.log(y + self.shift)

    def forward(self, y: Array) -> Array:
        """From the response's units."""
        y = y + self.shift
        if self.power != 1:
            y = np.maximum(y, 0) ** self.power if self.power else np.log(np.maximum(y, _TINY))
        return (y - self.center) / self.unit

    def inverse(self, z: Array) -> Array:
        """Back to them."""
        y = self.center + self.unit * z
        if self.power == 0:
            y = np.exp(np.minimum(y, _LARGEST_LOG))
        elif self.power != 1:
            y = np.maximum(y, 0) ** (1 / self.power)
        return y - self.shift if self.floor is None else np.maximum(y - self.shift, self.floor)


def is_skewed(y: Array) -> bool:
    """Whether y has a long upper tail, and not just a few mistyped values."""
    z = standardize(np.clip(y, *np.quantile(y, [0.04, 0.96])))
    return bool(np.mean(z**3) > _SKEWED)
