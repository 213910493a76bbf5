"""The step from reflectance or transmittance to a scale that grows with concentration."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace
from fdsel.prediction.requirements import require

DARKEST = 1e-6  # of the light: an absorbance of 6, which is beyond what instruments measure


@dataclass(frozen=True)
class ToAbsorbance:
    """log10(1 / R), or Kubelka and Munk's (1 - R)² / 2R, where R is the value over `white`."""

    white: float
    kubelka_munk: bool = False

    def _ratios(self, values: Array) -> Array:
        return namespace(values).maximum(values / self.white, DARKEST)

    def apply(self, values: Array) -> Array:
        ratios = self._ratios(values)
        if self.kubelka_munk:
            return (1 - ratios) ** 2 / (2 * ratios)
        return -namespace(values).log10(ratios)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return outputs

    def tangent(self, weights: Array, curve: Array) -> Array:
        ratios = self._ratios(curve)
        slopes = (1 - ratios**-2) / 2 if self.kubelka_munk else -np.log10(np.e) / ratios
        return weights * slopes[:, None] / self.white

    def check(self, size: int) -> int:
        require(self.white > 0, "the value of full light is not positive")
        return size
