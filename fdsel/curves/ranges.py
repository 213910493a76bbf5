"""Ranges of the axis that the user keeps, or leaves out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.axis.grid import quadrature_weights

Ranges = Sequence[tuple[float, float]]
_FEWEST_POINTS = 8


def _is_whole(axis: Array) -> bool:
    """Whether these are an instrument's evenly changing steps, and not a selector's few points."""
    if len(axis) < _FEWEST_POINTS:
        return False
    steps = np.diff(axis)
    return bool(np.median(np.abs(np.diff(steps)) / steps[1:]) < 0.2)


def _check_on_axis(axis: Array, pair: tuple[float, float], name: str) -> None:
    """After a selector, a range may well miss the points that are left."""
    span = f"{axis[0]:g} to {axis[-1]:g}"
    if np.asarray(pair).dtype.kind not in "iuf" or not np.isfinite(pair).all():
        raise ValueError(
            f"{name} holds {pair!r}, which is not two finite numbers. "
            f"Give both ends on the axis, which runs from {span}."
        )
    if (max(pair) < axis[0] or min(pair) > axis[-1]) and _is_whole(axis):
        raise ValueError(
            f"{name} holds {min(pair):g} to {max(pair):g}, but the axis runs from {span}. "
            "Give the range in the axis's units, give argvals if X has no axis, or drop the range."
        )


def _inside(axis: Array, ranges: Ranges | None, name: str) -> Mask:
    inside = np.zeros(len(axis), bool)
    for pair in () if ranges is None else ranges:
        if np.shape(pair) != (2,):
            raise ValueError(
                f"{name} must be a list of ranges, like [(1400, 1450)]; got {ranges!r}."
            )
        _check_on_axis(axis, pair, name)
        inside |= (axis >= min(pair)) & (axis <= max(pair))
    return inside


def allowed_points(axis: Array, exclude: Ranges | None, ranges: Ranges | None = None) -> Mask:
    """Which points lie outside every excluded range, and in one of any `ranges`."""
    allowed = ~_inside(axis, exclude, "exclude")
    if not allowed.any():
        raise ValueError(f"exclude covers the whole axis, {axis[0]:g} to {axis[-1]:g}. Narrow it.")
    if (
        ranges is not None
        and len(ranges)
        and not (allowed := allowed & _inside(axis, ranges, "ranges")).any()
    ):
        raise ValueError(f"ranges={ranges!r} leaves no point of the axis to use. Widen it.")
    return allowed


def nearest_points(axis: Array, allowed: Mask, points: ArrayLike, name: str = "points") -> Indices:
    """The position of the channel nearest to each of the user's `points`, without repeats."""
    given = np.asarray(points)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be a list of numbers on the axis; got {points!r}.")
    positions = np.abs(axis[:, None] - given).argmin(axis=0)
    near = np.abs(axis[positions] - given) <= quadrature_weights(axis)[positions]
    if len(absent := given[~(near & allowed[positions])]):
        raise ValueError(
            f"{name} holds {absent[0]:g}, which is excluded or not on the axis, {axis[0]:g} to "
            f"{axis[-1]:g}. Give it in the axis's units, or drop it."
        )
    return np.array([*dict.fromkeys(positions.tolist())], np.intp)
