"""The removal of cosmic rays."""

from dataclasses import replace

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_count, check_range
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import LearningTransformer
from fdsel.numerics.arrays import Array, Mask, rounded, rows_by_rank
from fdsel.numerics.axis.grid import allowed_stretches, stretch_starts
from fdsel.numerics.robust import NORMAL_MAD
from fdsel.prediction.spike_step import WIDEST, RemoveSpikes
from fdsel.prediction.steps import Step

_RECURRING, _FEWEST = 0.05, 3  # a peak in this share of the spectra, and in so many, is a band
_NOISE_PEAK = 3.0  # in deviations: about what a twentieth of the peaks of white noise pass
_MOST_ROWS = 500


class Despike(LearningTransformer):
    """Removes spikes, such as cosmic rays, and leaves every other value exactly as it is.

    A spike points upwards, has no flanks, and is far higher than the noise and than any peak
    that recurs at its place in the training curves. A straight line replaces it. So a sharp band
    stays, if it is three channels wide at half height or occurs in a twentieth of the curves.

    Args:
        width: The most channels that a spike covers.
        threshold: How many times higher than those peaks a spike is.
        exclude: Ranges that are neither read nor changed, such as [(1400, 1450)].
        argvals: The axis, where X is a bare array.

    Examples:
        >>> Despike().fit_transform([[1.0, 2, 3, 4, 90, 6, 7, 8, 9, 10]])
        array([[ 1.,  2.,  3.,  4.,  5.,  6.,  7.,  8.,  9., 10.]])
    """

    def __init__(
        self,
        *,
        width: int = 3,
        threshold: float = 3.0,
        exclude: Ranges | None = None,
        argvals: Argvals = None,
    ) -> None:
        self.width = width
        self.threshold = threshold
        self.exclude = exclude
        self.argvals = argvals

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        return (self.step_for(values, layout.axis, allowed_points(layout.axis, self.exclude)),)

    def step_for(self, values: Array, axis: Array, allowed: Mask) -> RemoveSpikes:
        """What `fit` learns from these curves, with their `allowed` channels alone."""
        check_count("width", self.width)
        check_range("width", self.width, 1, WIDEST)
        check_range("threshold", self.threshold, 1)
        values = values[rows_by_rank(values, allowed, _MOST_ROWS)]
        stretches = allowed_stretches(axis, allowed)
        starts = stretch_starts(axis, allowed)
        step = RemoveSpikes(np.zeros(len(axis)), starts, int(self.width))
        bends = np.hstack([np.diff(values[:, part], 2) for part in stretches])
        noise = NORMAL_MAD * np.median(np.abs(bends)) / np.sqrt(6) if bends.size else 0.0
        usual = np.zeros((1, len(axis)))
        if len(values) >= (rank := max(_FEWEST, int(_RECURRING * len(values)))):
            usual[0] = np.partition(values - step.opened(values), -rank, axis=0)[-rank]
        usual = np.maximum(step.largest(usual, (-1, 0, 1))[0], _NOISE_PEAK * noise)  # bands drift
        return replace(step, limits=rounded(self.threshold * usual, 3))
