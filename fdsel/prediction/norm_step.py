"""The step that divides each curve by a measure of its size."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace
from fdsel.prediction.requirements import require


@dataclass(frozen=True)
class Divide:
    """By the weighted sum of its "values" or "magnitudes", or the root of that of its "squares".

    A curve whose divisor is 0 stays as it is.
    """

    weights: Array
    of: str = "values"

    def _divisors(self, values: Array) -> Array:
        xp = namespace(values)
        weights = xp.asarray(self.weights)
        if self.of == "squares":
            sizes = xp.sqrt(values**2 @ weights)
        else:
            sizes = (xp.abs(values) if self.of == "magnitudes" else values) @ weights
        return xp.where(sizes != 0, sizes, 1.0)[:, None]

    def apply(self, values: Array) -> Array:
        return values / self._divisors(values)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return outputs | ((self.weights != 0) & outputs.any())

    def tangent(self, weights: Array, curve: Array) -> Array:
        divisor = self._divisors(curve[None])[0, 0]
        rise = {"values": 1.0, "magnitudes": np.sign(curve), "squares": curve / divisor}[self.of]
        return (weights - np.outer(rise * self.weights, curve @ weights) / divisor) / divisor

    def check(self, size: int) -> int:
        signed = self.of == "values" or (self.weights >= 0).all()
        require(len(self.weights) == size and signed, "a normalisation is misshapen")
        return size
