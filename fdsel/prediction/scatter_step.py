"""The step that corrects each spectrum for scatter."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.axis.scatter import msc, snv
from fdsel.prediction.requirements import require


@dataclass(frozen=True)
class CorrectScatter:
    """Each row standardised (SNV; Barnes et al. 1989), or regressed on a `reference` (MSC)."""

    reference: Array | None = None

    def apply(self, values: Array) -> Array:
        return snv(values) if self.reference is None else msc(values, self.reference)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return np.full(size, outputs.any())

    def tangent(self, weights: Array, curve: Array) -> Array:
        # The correction is (x - mean) / d(x), and d has the slope `rise`.
        centered = curve - curve.mean()
        if self.reference is None:
            rise = centered / (len(curve) * (centered.std() or 1.0))
        else:
            shape = self.reference - self.reference.mean()
            rise = shape / ((shape @ shape) or 1.0)
        divisor = (centered @ rise) or 1.0
        through_divisor = np.outer(rise, centered @ weights) / divisor
        return (weights - weights.mean(axis=0) - through_divisor) / divisor

    def check(self, size: int) -> int:
        require(self.reference is None or len(self.reference) == size, "a reference is misshapen")
        return size
