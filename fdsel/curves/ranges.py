"""Ranges of the axis that the user leaves out."""

from collections.abc import Sequence

import numpy as np

from fdsel.numerics.arrays import Array, Mask

Ranges = Sequence[tuple[float, float]]
_FEWEST_POINTS = 8


def _is_whole(axis: Array) -> bool:
    """Whether these are an instrument's evenly changing steps, and not a selector's few points."""
    if len(axis) < _FEWEST_POINTS:
        return False
    steps = np.diff(axis)
    return bool(np.median(np.abs(np.diff(steps)) / steps[1:]) < 0.2)


def _check_on_axis(axis: Array, pair: tuple[float, float]) -> None:
    """After a selector, a range may well miss the points that are left."""
    span = f"{axis[0]:g} to {axis[-1]:g}"
    if np.asarray(pair).dtype.kind not in "iuf" or not np.isfinite(pair).all():
        raise ValueError(
            f"exclude holds {pair!r}, which is not two finite numbers. "
            f"Give both ends on the axis, which runs from {span}."
        )
    if (max(pair) < axis[0] or min(pair) > axis[-1]) and _is_whole(axis):
        raise ValueError(
            f"exclude holds {min(pair):g} to {max(pair):g}, but the axis runs from {span}. "
            "Give the range in the axis's units, give argvals if X has no axis, or drop the range."
        )


def allowed_points(axis: Array, exclude: Ranges | None) -> Mask:
    """Which points lie outside every excluded range."""
    allowed = np.ones(len(axis), bool)
    for pair in () if exclude is None else exclude:
        if np.shape(pair) != (2,):
            raise ValueError(
                f"exclude must be a list of ranges, like [(1400, 1450)]; got {exclude!r}."
            )
        _check_on_axis(axis, pair)
        allowed &= (axis < min(pair)) | (axis > max(pair))
    if not allowed.any():
        raise ValueError(f"exclude covers the whole axis, {axis[0]:g} to {axis[-1]:g}. Narrow it.")
    return allowed
