"""Spectral outliers: scans that are blank, in another unit, spiked, noisy or like no other.

One of them can outweigh all the others in a derivative, without a large error of its own.
"""

import numpy as np

from fdsel.numerics.arrays import ROUNDING, Array, Indices, Mask, blocks, spread_rows
from fdsel.numerics.robust import GROSS, median_and_mad, once_each

FLAT = "the spectrum is blank or nearly flat"
LARGE = "the spectrum is far larger than the others"
ROUGH = "the spectrum has a spike, or far more noise than the others"
ISOLATED = "the spectrum is far from every other"

_FOLD = 10.0  # a spectrum within this factor of the median is ordinary, however alike the rest are
_WHITE = 3.0  # fourth over second differences: 3.4 for a spike or noise, under 2.2 for any band
_FEWEST = 10  # rows, and channels
_TYPICAL_ROWS, _CACHED = 64, 2**16


def _norms(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _extremes(sizes: Array) -> tuple[Array, Array]:
    """Which sizes are far below the median, and which far above, on a log scale."""
    if not (positive := sizes[sizes > 0]).size:
        return np.zeros(len(sizes), bool), np.zeros(len(sizes), bool)
    center, spread = median_and_mad(np.log(positive), once_each(positive))
    # Where sizes vary a hundredfold as a rule, as in rainfall, a size of 0 is ordinary too.
    logs = np.log(np.maximum(sizes, np.exp(center) / _FOLD**2)) - center
    limit = max(np.log(_FOLD), GROSS * spread)
    return logs < -limit, logs > limit


def _alone(deviations: Array, samples: Indices) -> Mask:
    """Which rows are no nearer to another sample's than half their distance from the median."""
    others, lengths = spread_rows(len(deviations), 1000), _norms(deviations) ** 2
    squares = lengths[:, None] + lengths[others] - 2 * deviations @ deviations[others].T
    squares[samples[:, None] == samples[others]] = np.inf
    return squares.min(axis=1, initial=np.inf) > lengths / 4


def spectral_outliers(values: Array, samples: Indices) -> Array:
    """For each row, why it is no sound measurement; or "". `samples` are codes of the rows."""
    reasons = np.full(len(values), "", object)
    if min(values.shape) < _FEWEST:
        return reasons
    ranges = np.ptp(values, axis=1)
    flat, large = _extremes(np.where(ranges > ROUNDING * np.abs(values[:, 0]), ranges, 0))
    ordinary = np.flatnonzero(~(flat | large))
    ordinary = ordinary[np.argsort(values[ordinary, values.shape[1] // 2], kind="stable")]
    typical = values[ordinary[spread_rows(len(ordinary), _TYPICAL_ROWS)]]
    center = np.sort(typical, axis=0)[len(typical) // 2]
    unit = float(np.median(np.abs(typical - center).max(axis=1)))

    def deviations(rows: Array | slice) -> Array:
        return np.clip((values[rows] - center) / unit, -1e100, 1e100)

    if unit > ROUNDING * np.abs(center).max():
        # A channel that is noisy in every spectrum must not hide what happens in the others.
        noise = np.sort(np.abs(np.diff((typical - center) / unit, 4)), axis=0)[len(typical) // 2]
        noise = np.maximum(noise, max(np.median(noise), 1e-6))
        distance, roughness = np.empty((2, len(values)))
        for block in blocks(len(values), _CACHED // values.shape[1]):
            part = deviations(block)
            distance[block], roughness[block] = _norms(part), _norms(np.diff(part, 4) / noise)
        far, rough = (np.flatnonzero(_extremes(x)[1]) for x in (distance, roughness))
        reasons[far[_alone(deviations(far), samples[far])]] = ISOLATED
        fourth, second = (_norms(np.diff(deviations(rough), order)) for order in (4, 2))
        reasons[rough[fourth > _WHITE * second]] = ROUGH
    reasons[flat], reasons[large & (reasons != ROUGH)] = FLAT, LARGE
    return reasons
