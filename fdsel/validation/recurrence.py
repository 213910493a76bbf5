"""How often refits come back to each position of the axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array


class Recurrence(NamedTuple):
    """At each position, the `share` of the refits that chose a point within `tolerance` of it."""

    share: Array
    tolerance: float


def recurrence(
    axis: Array, selections: Sequence[Array], tolerance: float | None = None
) -> Recurrence:
    """By default within 1% of the axis, or one step if that is more."""
    if tolerance is None:
        tolerance = max(np.ptp(axis) / 100, float(np.median(np.diff(axis))) if len(axis) > 1 else 0)
    reach = tolerance * (1 + 1e-9)
    near = [(np.abs(axis[:, None] - points) <= reach).any(axis=1) for points in selections]
    return Recurrence(np.mean(near, axis=0), float(tolerance))
