"""The scale on which a response is modelled."""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.numerics.arrays import (
    Array,
    Mask,
    center_and_scale,
    namespace,
    rounded,
    standardize,
)

_TINY, _LARGEST_LOG = 1e-300, 700.0
_SKEWED = 0.5


@dataclass(frozen=True)
class Transform:
    """((y + shift) ** power - center) / unit, with the logarithm for the power 0.

    On the way back, nothing falls below the `floor`. Only the intervals of a log link have one,
    and the models in files of formats 1 and 2.
    """

    center: float = 0.0
    unit: float = 1.0
    power: float = 1.0
    shift: float = 0.0
    floor: float | None = None

    @classmethod
    def standardising(cls, y: Array, power: float = 1.0, offset: float = 0.0) -> "Transform":
        """Gives y the mean 0 and the deviation 1.

        A power is taken of the distance from 0, or from below the least value if that is
        negative, plus `offset` times the usual distance.
        """
        shift = 0.0
        if power != 1:
            origin = origin_of(y)
            usual = np.median(y[y > origin]) - origin
            shift = float(rounded(np.array(offset * usual - origin), 2))
        center, unit = center_and_scale(cls(power=power, shift=shift).forward(y))
        return cls(float(center), float(unit), power, shift)

    def log_slope(self, y: Array) -> Array:
        """Of `forward`, for comparing likelihoods across scales (Box and Cox 1964)."""
        if self.power == 1:
            return np.full(len(y), -np.log(self.unit))
        return np.log((self.power or 1) / self.unit) + (self.power - 1) * np.log(y + self.shift)

    def forward(self, y: Array) -> Array:
        """From the response's units."""
        y = y + self.shift
        if self.power != 1:
            xp = namespace(y)
            y = xp.maximum(y, 0.0) ** self.power if self.power else xp.log(xp.maximum(y, _TINY))
        return (y - self.center) / self.unit

    def inverse(self, z: Array) -> Array:
        """Back to them."""
        xp, y = namespace(z), self.center + self.unit * z
        if self.power == 0:
            y = xp.exp(xp.minimum(y, _LARGEST_LOG))
        elif self.power != 1:
            y = xp.maximum(y, 0.0) ** (1 / self.power)
        return y - self.shift if self.floor is None else xp.maximum(y - self.shift, self.floor)

    @property
    def can_clip(self) -> bool:
        """Whether the way back ends somewhere: at the floor, or where a root would be negative."""
        return self.floor is not None or self.power not in (0, 1)

    def clips(self, z: Array) -> Mask:
        """Which values lie beyond that end."""
        negative_root = (self.center + self.unit * z < 0) & (self.power not in (0, 1))
        return negative_root | (replace(self, floor=None).inverse(z) < self.inverse(z))


def origin_of(y: Array) -> float:
    """The level from which a power of y is taken: 0, or just below a negative least value."""
    return float(min(0.0, 1.1 * y.min()))


def is_skewed(y: Array) -> bool:
    """Whether y has a long upper tail, and not just a few mistyped values."""
    z = standardize(np.clip(y, *np.quantile(y, [0.04, 0.96])))
    return bool(np.mean(z**3) > _SKEWED)
