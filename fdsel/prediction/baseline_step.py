"""The step that takes a baseline off each curve. It alone needs pybaselines, and NumPy arrays."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace, varies
from fdsel.numerics.axis.grid import segments
from fdsel.prediction.requirements import require

SMOOTHERS, POLYNOMIALS = ("arpls", "asls", "airpls"), ("imodpoly", "modpoly")
METHODS = (*SMOOTHERS, *POLYNOMIALS, "rubberband")
HIGHEST_DEGREE = 20
_ITERATIONS = 250  # the most that any of the methods takes


@dataclass(frozen=True)
class RemoveBaseline:
    """The `method` of pybaselines on each stretch of the axis; `lam` or `degree` sets it."""

    axis: Array
    method: str
    lam: float
    degree: int

    def _baselines(self, axis: Array, values: Array) -> Array:
        from pybaselines import Baseline

        options: dict[str, float] = {"lam": self.lam} if self.method in SMOOTHERS else {}
        options |= {"poly_order": self.degree} if self.method in POLYNOMIALS else {}
        baselines = np.zeros(values.shape) + values.min(axis=1, keepdims=True)
        if len(axis) > max(3, options.get("poly_order", 0)):  # else the least value must do
            fit = getattr(Baseline(axis), self.method)
            for row in np.flatnonzero(varies(values.T) & np.isfinite(values).all(axis=1)):
                baselines[row] = fit(values[row], **options)[0]
        return baselines

    def apply(self, values: Array) -> Array:
        given = np.asarray(values)
        parts = [self._baselines(self.axis[part], given[:, part]) for part in segments(self.axis)]
        return values - namespace(values).asarray(np.hstack(parts))

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return np.full(size, outputs.any())

    def tangent(self, weights: Array, curve: Array) -> Array:
        return weights  # as if the baseline stayed, which overstates the effect of a broad change

    def check(self, size: int) -> int:
        on_axis = len(self.axis) == size and (np.diff(self.axis) > 0).all()
        sound = self.lam > 0 and 0 <= self.degree <= HIGHEST_DEGREE
        require(on_axis and sound, "a baseline is misshapen")
        return size * _ITERATIONS
