"""Quicker ways through a recipe's steps, which repay their preparation on many rows.

They give the same numbers to rounding, and are never saved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fdsel.numerics.arrays import Array, blocks
from fdsel.prediction.linear_steps import Differentiate, LinearMap, Standardize, Take
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step, widths

MANY_VALUES = 50_000
_MOST_POINTS = 1000  # of a curve whose map is written out as a matrix
_CACHED = 2**15  # values
_MOST_SUMS = 64
_STRIP = 16  # outputs
_WELL_POSED = 1e-4  # a spread below this share of the size would lose too many digits


class Applicable(Protocol):
    """A step, or what stands in for some."""

    def apply(self, values: Array) -> Array: ...


@dataclass(frozen=True)
class _Strips:
    """A banded map, as small products that skip its zeros: the columns read, made, and weights."""

    strips: list[tuple[slice, slice, Array]]
    offset: Array

    @classmethod
    def of(cls, matrix: Array, offset: Array) -> "_Strips | None":
        """None unless that saves half of the work."""
        strips = []
        for made in blocks(matrix.shape[1], _STRIP):
            used = np.flatnonzero(matrix[:, made].any(axis=1))
            read = slice(used[0], used[-1] + 1) if len(used) else slice(0, 0)
            strips.append((read, made, matrix[read, made].copy()))
        return cls(strips, offset) if 2 * sum(x.size for *_, x in strips) < matrix.size else None

    def apply(self, values: Array) -> Array:
        result = np.empty((len(values), len(self.offset)))
        for read, made, weights in self.strips:
            np.matmul(values[:, read], weights, out=result[:, made])
        if self.offset.any():
            result += self.offset
        return result


@dataclass(frozen=True)
class _Standardize:
    """`Standardize`, with its local sums in strips."""

    local: _Strips
    probes: Array
    effects: Array

    def apply(self, values: Array) -> Array:
        result = self.local.apply(values)
        for rows in blocks(len(values), _CACHED // result.shape[1]):
            result[rows] += values[rows] @ self.probes @ self.effects
        return result


@dataclass(frozen=True)
class _ScatterThenSums:
    """A few sums of corrected curves, from sums of the raw ones, so that no curve is made.

    `probes` gives those sums for the centred curve, and last its level (SNV) or its slope (MSC).
    """

    scatter: CorrectScatter
    sums: Take | LinearMap
    probes: Array
    offset: Array

    @classmethod
    def of(cls, scatter: CorrectScatter, sums: Take | LinearMap, size: int) -> "_ScatterThenSums":
        weights = sums.pull_back(np.eye(sums.width(size)), size)
        offset = sums.offset + np.zeros(weights.shape[1])
        last = np.full(size, 1 / size)
        if (reference := scatter.reference) is not None:
            shape = reference - reference.mean()
            last = (shape - shape.mean()) / ((shape @ shape) or 1.0)
            offset = offset + reference.mean() * weights.sum(axis=0)
        return cls(scatter, sums, np.column_stack([weights - weights.mean(axis=0), last]), offset)

    def apply(self, values: Array) -> Array:
        with np.errstate(all="ignore"):  # the rows that this concerns are done again
            projected, squares = values @ self.probes, np.vecdot(values, values)
            last = projected[:, -1]
            if self.scatter.reference is None:
                spread = squares - values.shape[1] * last**2
                divisor = np.sqrt(spread / values.shape[1])
            else:
                spread, divisor = last**2 / (self.probes[:, -1] @ self.probes[:, -1]), last
            result = projected[:, :-1] / divisor[:, None] + self.offset
            doubtful = ~(spread > _WELL_POSED * squares + 1e-280)
        if doubtful.any():
            result[doubtful] = self.sums.apply(self.scatter.apply(values[doubtful]))
        return result


def _linear(step: Step, size: int) -> Applicable:
    if size > _MOST_POINTS:
        return step
    if isinstance(step, LinearMap) and len(step.runs) > 2 * _STRIP:
        return _Strips.of(step.matrix(size), step.offset) or step
    if isinstance(step, Standardize) and isinstance(local := _linear(step.local, size), _Strips):
        return _Standardize(local, step.probes, step.effects)
    if isinstance(step, Differentiate) and step.method != "bspline":
        return _Strips.of(step.apply(np.eye(size)), np.zeros(size)) or step
    return step


def shortcuts(steps: Sequence[Step], size: int) -> list[Applicable]:
    """The same map as `steps` on `size` columns."""
    sizes = widths(steps, size)
    if len(steps) > 1 and sizes[-1] <= min(sizes[-2] // 2, _MOST_SUMS):
        *earlier, scatter, sums = steps
        if isinstance(scatter, CorrectScatter) and isinstance(sums, Take | LinearMap):
            return [*shortcuts(earlier, size), _ScatterThenSums.of(scatter, sums, sizes[-2])]
    return [_linear(step, before) for step, before in zip(steps, sizes, strict=False)]
