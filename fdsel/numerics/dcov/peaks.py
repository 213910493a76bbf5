"""Local maxima of a curve."""

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask

_FLAT = 1e-12


def local_maxima(curve: Array, stretches: list[slice], usable: Mask) -> Indices:
    """Positions of the maxima, highest first.

    Points that are not `usable` are stepped over, so they neither make nor split a peak. Either
    end of a stretch can be a maximum, and a plateau counts once, at its middle.
    """
    maxima = [np.empty(0, np.intp)]
    for stretch in stretches:
        at = stretch.start + np.flatnonzero(usable[stretch])
        if len(at):
            change = np.r_[1.0, np.diff(curve[at]), -1.0]
            moves = np.flatnonzero(np.abs(change) > _FLAT)
            tops = np.flatnonzero((change[moves[:-1]] > 0) & (change[moves[1:]] < 0))
            maxima.append(at[(moves[tops] + moves[tops + 1] - 1) // 2])
    peaks = np.concatenate(maxima)
    return peaks[np.argsort(-curve[peaks].round(12), kind="stable")]


def peak_extents(curve: Array, peaks: Indices, stretches: list[slice], usable: Mask) -> Indices:
    """First and last position of each peak: down to half its height, or to the next valley."""
    extents = np.empty((len(peaks), 2), np.intp)
    for stretch in stretches:
        at = stretch.start + np.flatnonzero(usable[stretch])
        heights = curve[at].tolist()
        for row in np.flatnonzero((peaks >= stretch.start) & (peaks < stretch.stop)):
            top = int(np.searchsorted(at, peaks[row]))
            for side, step in enumerate((-1, 1)):
                end = top
                while 0 <= end + step < len(at) and (
                    heights[top] / 2 <= heights[end + step] <= heights[end] + _FLAT
                ):
                    end += step
                extents[row, side] = at[end]
    return extents


def smooth_curve(
    curve: Array, axis: Array, width: float, stretches: list[slice], usable: Mask
) -> Array:
    """A Gaussian-weighted mean with standard deviation `width`, within each stretch."""
    smooth = curve.copy()
    for stretch in stretches:
        at = stretch.start + np.flatnonzero(usable[stretch])
        x, heights = axis[at], curve[at]
        lows, highs = np.searchsorted(x, [x - 4 * width, x + 4 * width], side="right")
        for position, center, low, high in zip(at, x, lows, highs, strict=True):
            weights = np.exp(-0.5 * ((x[low:high] - center) / width) ** 2)
            smooth[position] = weights @ heights[low:high] / weights.sum()
    return smooth


def keep_apart(positions: Array, spacing: float) -> Mask:
    """Which of `positions`, taken in order, lie at least `spacing` from all kept before."""
    kept = np.zeros(len(positions), bool)
    for k, position in enumerate(positions):
        kept[k] = (np.abs(positions[kept] - position) >= spacing).all()
    return kept
