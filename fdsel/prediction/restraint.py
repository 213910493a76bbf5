"""The damping of far-out predictions that files of format 2 can hold. No new model has it."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.checks import Leverage


@dataclass(frozen=True)
class Restraint:
    """What a standardised prediction has beyond +-1 is divided by 1 + gain * excess leverage."""

    leverage: Leverage
    gain: float

    def apply(self, z: Array, features: Array) -> Array:
        """The predictions z, damped where the leverage of their features is over its limit."""
        excess = np.maximum(self.leverage.hat(features) - self.leverage.limit, 0)
        return z - (z - z.clip(-1, 1)) * (1 - 1 / (1 + self.gain * excess))
