"""Ranges of the axis that the user leaves out."""

from collections.abc import Sequence

import numpy as np

from fdsel.numerics.arrays import Array

Ranges = Sequence[tuple[float, float]]


def allowed_points(axis: Array, exclude: Ranges | None) -> Array:
    """Which points lie outside every excluded range."""
    allowed = np.ones(len(axis), bool)
    for pair in () if exclude is None else exclude:
        if np.shape(pair) != (2,):
            raise ValueError(
                f"exclude must be a list of ranges, like [(1400, 1450)]; got {exclude!r}."
            )
        allowed &= (axis < min(pair)) | (axis > max(pair))
    if not allowed.any():
        raise ValueError(f"exclude covers the whole axis, {axis[0]:g} to {axis[-1]:g}. Narrow it.")
    return allowed
