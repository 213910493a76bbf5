"""The scale on which a response is modelled."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array

_TINY, _LARGEST_LOG = 1e-300, 700.0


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
