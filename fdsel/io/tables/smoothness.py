"""What a table's values say of its orientation: spectra are smooth along their axis."""

import numpy as np

from fdsel.numerics.arrays import Array

_SMOOTH, _ROUGH = 0.8, 1.1  # second over first differences; noise has 1.7


def _roughness(values: Array) -> tuple[float, float]:
    """The size of the second differences along each row, and their ratio to the first."""
    first, second = (np.abs(np.diff(values, order)) for order in (1, 2))
    if not np.isfinite(second).any() or not np.nanmax(first):
        return np.nan, np.nan
    return float(np.nanmean(second)), float(np.nanmean(second) / np.nanmean(first))


def smooth_way(values: Array) -> str | None:
    """The way in which the values are smooth, if they are as rough as noise in the other."""
    for way, table in (("rows", values), ("columns", values.T)):
        (size, ratio), (other_size, other_ratio) = _roughness(table), _roughness(table.T)
        if table.shape[1] >= 8 and ratio < _SMOOTH and other_ratio > _ROUGH and size < other_size:
            return way
    return None


def is_noise(values: Array, way: str) -> bool:
    """Whether they are rough that way, and not clearly less so than from sample to sample."""
    table = values if way == "rows" else values.T
    (size, ratio), (other_size, _) = _roughness(table), _roughness(table.T)
    return ratio > _ROUGH and size > 0.6 * other_size
