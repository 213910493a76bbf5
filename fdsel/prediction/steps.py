"""What a step from an input to features is, and what is done with a chain of them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fdsel.numerics.arrays import Array, Mask


class Step(Protocol):
    """A map from a table (n, size) to another. A frozen dataclass that holds no sample."""

    def apply(self, values: Array) -> Array:
        """The map itself, in the operations of the array API."""

    def width(self, size: int) -> int:
        """The number of columns that it makes of `size` columns."""

    def needs(self, outputs: Array, size: int) -> Array:
        """A mask of the columns on which the masked `outputs` depend."""

    def tangent(self, weights: Array, curve: Array) -> Array:
        """Weights (outputs, k) on its result, as weights (size, k) on a small change in `curve`."""

    def check(self, size: int) -> int:
        """Raise if it does not suit `size` columns; else count the values it touches per row."""


def apply_steps(steps: Sequence[Step], values: Array) -> Array:
    """One after the other."""
    for step in steps:
        values = step.apply(values)
    return values


def widths(steps: Sequence[Step], size: int) -> list[int]:
    """The number of columns before each step, and after the last."""
    sizes = [size]
    for step in steps:
        sizes.append(step.width(sizes[-1]))
    return sizes


def needed_columns(steps: Sequence[Step], size: int) -> Mask:
    """Which of the input's columns the result depends on."""
    *sizes, last = widths(steps, size)
    needed = np.ones(last, bool)
    for step, before in zip(steps[::-1], sizes[::-1], strict=True):
        needed = step.needs(needed, before)
    return needed


def tangent(steps: Sequence[Step], curve: Array, weights: Array) -> Array:
    """Weights on the steps' result, as weights on a small change in their input `curve`."""
    if not steps:
        return weights
    later = tangent(steps[1:], steps[0].apply(curve[None])[0], weights)
    return steps[0].tangent(later, curve)


def check_steps(steps: Sequence[Step], size: int) -> int:
    """Raise if they do not suit `size` columns; else count the values they touch per row."""
    work = size
    for step in steps:
        work, size = work + step.check(size), step.width(size)
    return work
