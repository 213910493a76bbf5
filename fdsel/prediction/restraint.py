"""The damping of far-out predictions that files of format 2 can hold. No new model has it."""

from dataclasses import dataclass

from fdsel.numerics.arrays import Array, namespace
from fdsel.prediction.checks import HotellingT2


@dataclass(frozen=True)
class Restraint:
    """What a standardised prediction has beyond +-1 is divided by 1 + gain * excess leverage."""

    leverage: HotellingT2
    gain: float

    def apply(self, z: Array, features: Array) -> Array:
        """The predictions z, damped where the leverage of their features is over its limit."""
        xp = namespace(z)
        excess = xp.maximum(self.leverage.hat(features) - self.leverage.limit, 0.0)
        return z - (z - xp.clip(z, -1.0, 1.0)) * (1 - 1 / (1 + self.gain * excess))
