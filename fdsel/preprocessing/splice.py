"""The removal of the steps at which one detector takes over from another."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.ranges import nearest_points
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import LearningTransformer
from fdsel.numerics.arrays import ROUNDING, Array, Indices
from fdsel.numerics.axis.grid import segments
from fdsel.prediction.linear_steps import Subtract
from fdsel.prediction.steps import Step

_SIDE = 5  # channels
_ABRUPT = 3.0


def _joins(values: Array) -> Indices:
    """The channels after which most curves bend and bend back, far more than anywhere nearby."""
    if values.shape[1] < 2 * _SIDE + 4:
        return np.empty(0, np.intp)
    bends = np.diff(values, 2) / (np.abs(values).max() or 1.0)
    steps = np.sqrt(np.median(np.maximum(-bends[:, :-1] * bends[:, 1:], 0), axis=0))[_SIDE:-_SIDE]
    near = sliding_window_view(np.median(np.abs(bends), axis=0) + ROUNDING, 2 * _SIDE + 2)
    others = np.delete(near, [_SIDE, _SIDE + 1], axis=1).max(axis=1)
    return _SIDE + 1 + np.flatnonzero(steps > _ABRUPT * others)


def _line_at(offsets: Array) -> Array:
    """The weights of values at these offsets that give their least-squares line at 0."""
    return np.linalg.pinv(np.vander(offsets, min(2, len(offsets))))[-1]


class Splice(LearningTransformer):
    """Removes the steps between detectors, by moving all that follows each step up or down.

    Straight lines through the five channels on each side then meet halfway between the detectors.

    Args:
        at: The last position of each detector but the last, such as [1000, 1800]. By default the
            steps are those that most of the training curves show. A gap in the axis is not one.
        argvals: The axis, where X is a bare array.

    Attributes:
        at_ (ndarray): The positions that were given or found.

    Examples:
        >>> Splice(at=[2]).fit_transform([[1.0, 2, 3, 14, 15, 16]]).round(6)
        array([[1., 2., 3., 4., 5., 6.]])
    """

    def __init__(self, *, at: ArrayLike | None = None, argvals: Argvals = None) -> None:
        self.at = at
        self.argvals = argvals

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        axis, channels = layout.axis, np.arange(len(layout.axis))
        if self.at is None:
            joins = np.hstack([part.start + _joins(values[:, part]) for part in segments(axis)])
        else:
            joins = np.sort(nearest_points(axis, channels < len(axis) - 1, np.ravel(self.at), "at"))
        edges = np.union1d([0, *(part.stop for part in segments(axis))], joins + 1)
        probes = np.zeros((len(axis), len(joins)))
        for probe, start in zip(probes.T, joins + 1, strict=True):
            offsets = axis - axis[start - 1 : start + 1].mean()
            left = slice(max(start - _SIDE, edges[edges < start].max()), start)
            right = slice(start, min(start + _SIDE, edges[edges > start].min()))
            probe[left], probe[right] = -_line_at(offsets[left]), _line_at(offsets[right])
        self.at_ = axis[joins]
        if not len(joins):  # a model file cannot hold the shape of an empty table
            return (Subtract(np.zeros((len(axis), 1)), np.zeros((1, len(axis)))),)
        return (Subtract(probes, 1.0 * (channels > joins[:, None])),)
