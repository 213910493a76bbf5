"""A quick filling, to start from and to tell rows apart by."""

import numpy as np

from fdsel.numerics.arrays import Array


def interpolate_rows(values: Array, axis: Array) -> Array:
    """Straight lines across the holes, level beyond the ends; 0 for a row without values."""
    filled, seen = values.copy(), ~np.isnan(values)
    for k in np.flatnonzero(~seen.all(axis=1)):
        filled[k] = np.interp(axis, axis[seen[k]], values[k, seen[k]]) if seen[k].any() else 0.0
    return filled


def rough_fill(values: Array, axis: Array) -> Array:
    """Each curve's distance from the mean curve, interpolated."""
    if not (missing := np.isnan(values)).any():
        return values
    some = ~missing.all(axis=1)
    mean = interpolate_rows(values, axis)[some].mean(axis=0) if some.any() else np.zeros(len(axis))
    # Each column's own mean is of other rows than its neighbour's, and so would be jagged.
    for _ in range(2):
        filled = mean + interpolate_rows(values - mean, axis)
        mean = filled[some].mean(axis=0) if some.any() else mean
    return np.where(missing, filled, values)
