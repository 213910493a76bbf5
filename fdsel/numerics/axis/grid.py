"""Properties of an ascending axis: its gaps and its quadrature weights."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdsel.numerics.arrays import Array, Indices, Mask

_GAP_RATIO = 3.5
_NEIGHBOURS = 12


def segments(axis: Array) -> list[slice]:
    """The stretches between gaps. A gap is a step several times longer than the long steps nearby.

    Comparing with nearby steps lets the spacing drift, or change between detectors.
    """
    steps = np.diff(axis)
    cuts = np.empty(0, np.intp)
    if len(steps) >= 4 and steps.max() > _GAP_RATIO * steps.min():
        padded = np.pad(steps, _NEIGHBOURS, mode="reflect")
        usual = np.quantile(sliding_window_view(padded, 2 * _NEIGHBOURS + 1), 0.75, axis=1)
        cuts = np.flatnonzero(steps > _GAP_RATIO * usual) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(axis)])]


def quadrature_weights(axis: Array) -> Array:
    """Trapezoid weights that give no weight to the gaps."""
    if len(axis) == 1:
        return np.ones(1)
    halves = np.diff(axis) / 2
    for segment in segments(axis)[1:]:
        halves[segment.start - 1] = 0
    weights = np.r_[halves, 0] + np.r_[0, halves]
    return np.where(weights > 0, weights, np.median(weights))  # a lone point between two gaps


def spread_along(axis: Array, count: int) -> Array:
    """`count` positions with equally many grid points between them: even if the grid is."""
    return np.interp(np.linspace(0, len(axis) - 1, count), np.arange(len(axis)), axis)


def allowed_stretches(axis: Array, allowed: Mask) -> list[slice]:
    """The stretches of `allowed` points: an excluded range ends one just as a gap does."""
    starts = {segment.start for segment in segments(axis)} | set(
        np.flatnonzero(np.diff(allowed)) + 1
    )
    edges = [*sorted(starts), len(axis)]
    return [slice(*edges[k : k + 2]) for k in range(len(starts)) if allowed[edges[k]]]


def stretch_starts(axis: Array, allowed: Mask) -> Indices:
    """The first channel of each allowed stretch. Each other channel counts as one of its own."""
    return np.union1d([x.start for x in allowed_stretches(axis, allowed)], np.flatnonzero(~allowed))
