"""The step that removes spikes, such as those of cosmic rays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask, namespace, row_blocks
from fdsel.prediction.requirements import require, within

WIDEST = 15  # channels
_ABRUPT = 5.0  # a Gaussian or Lorentzian band that is 3 channels wide at half height stays below
_CACHED = 2**15  # values


@dataclass(frozen=True)
class RemoveSpikes:
    """A straight line in the place of each peak of up to `span` channels that has no flanks.

    Its height must pass the channel's limit, and dwarf any ripple that lies on both sides of it.
    Nothing is read across the `starts` of stretches.
    """

    limits: Array
    starts: Indices
    span: int

    @cached_property
    def _ends(self) -> tuple[Indices, Indices]:
        """The first and the last channel of each channel's stretch."""
        edges = np.r_[self.starts, len(self.limits)]
        return np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:] - 1, np.diff(edges))

    def _moved(self, values: Array, by: int, margin: int = 0) -> Array:
        """Each channel's neighbour, but no nearer than `margin` to the end of its stretch."""
        xp, (first, last) = namespace(values), self._ends
        at = np.clip(np.arange(len(first)) + by, first, np.maximum(first, last - margin))
        return xp.take(values, xp.asarray(at), axis=1)

    def largest(self, values: Array, moves: Iterable[int], margin: int = 0) -> Array:
        """The maximum over those neighbours of each channel."""
        return reduce(namespace(values).maximum, (self._moved(values, k, margin) for k in moves))

    def opened(self, values: Array) -> Array:
        """The curves with every narrow peak cut off: their morphological opening."""
        lowest = -self.largest(-values, range(self.span + 1))
        return self.largest(lowest, range(-self.span, 1), self.span)

    def spikes(self, values: Array) -> Mask:
        """Which values are part of one."""
        xp, opened = namespace(values), self.opened(values)
        steps = xp.abs(self._moved(opened, 1) - opened)
        flanks = self.largest(steps, range(-self.span - 1, self.span + 1))
        heights = values - opened
        around = xp.maximum(flanks, self._ripple(heights))
        return heights > xp.maximum(xp.asarray(self.limits), _ABRUPT * around)

    def _ripple(self, heights: Array) -> Array:
        """The highest peak just beyond a spike, on the quieter of the sides that have room."""
        xp, beyond = namespace(heights), range(self.span, 2 * self.span + 2)
        left, right = (self.largest(heights, (side * k for k in beyond)) for side in (-1, 1))
        first, last = (xp.asarray(abs(np.arange(len(x)) - x) < beyond.stop) for x in self._ends)
        return xp.where(first, right, xp.where(last, left, xp.minimum(left, right)))

    def _bridged(self, values: Array) -> Array:
        xp, spikes = namespace(values), self.spikes(values)
        total = weights = xp.zeros_like(values)
        for side in (-1, 1):
            seeking = spikes
            for distance in range(1, self.span + 1):
                inside = self._moved(spikes, side * distance)
                weight = xp.astype(seeking & ~inside, values.dtype) / distance
                total = total + weight * self._moved(values, side * distance)
                weights, seeking = weights + weight, seeking & inside
        return xp.where(weights > 0, total / xp.where(weights > 0, weights, 1.0), values)

    def apply(self, values: Array) -> Array:
        rows = row_blocks(values, _CACHED // values.shape[1])
        return namespace(values).concat([self._bridged(values[some, :]) for some in rows], axis=0)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        reach = 4 * self.span + 1
        return self.largest(outputs[None], range(-reach, reach + 1))[0]

    def tangent(self, weights: Array, curve: Array) -> Array:
        return weights  # a small change makes no spike

    def check(self, size: int) -> int:
        starts = self.starts
        ordered = len(starts) > 0 == starts[0] and (np.diff(starts) > 0).all()
        fits = len(self.limits) == size and within(starts, size) and 1 <= self.span <= WIDEST
        require(ordered and fits, "a removal of spikes is misshapen")
        return 15 * size * self.span
