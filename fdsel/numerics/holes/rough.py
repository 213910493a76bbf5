"""A quick filling, to start from and to tell rows apart by."""

import numpy as np

from fdsel.numerics.arrays import Array

_FEWEST_ALIKE = 5  # values that show a channel to be dead


def interpolate_rows(values: Array, axis: Array) -> Array:
    """Straight lines across the holes, level beyond the ends; 0 for a row without values."""
    filled, seen = values.copy(), ~np.isnan(values)
    for k in np.flatnonzero(~seen.all(axis=1)):
        filled[k] = np.interp(axis, axis[seen[k]], values[k, seen[k]]) if seen[k].any() else 0.0
    return filled


def _around_the_mean(values: Array, axis: Array) -> Array:
    some = ~np.isnan(values).all(axis=1)
    mean = interpolate_rows(values, axis)[some].mean(axis=0) if some.any() else np.zeros(len(axis))
    # Each column's own mean is of other rows than its neighbour's, and so would be jagged.
    for _ in range(2):
        filled = mean + interpolate_rows(values - mean, axis)
        mean = filled[some].mean(axis=0) if some.any() else mean
    return filled


def rough_fill(values: Array, axis: Array) -> Array:
    """Each curve's distance from the mean curve, interpolated.

    A dead channel keeps its one value, and tells nothing of its neighbours.
    """
    if not (missing := np.isnan(values)).any():
        return values
    level = np.fmax.reduce(values)
    live = (level != np.fmin.reduce(values)) | (np.sum(~missing, axis=0) < _FEWEST_ALIKE)
    filled = np.where(missing, level, values)
    if live.any():
        filled[:, live] = _around_the_mean(values.compress(live, axis=1), axis[live])
    return np.where(missing, filled, values)
