"""Measures of how unlike the calibration set a sample is. Each is a multiple of its limit."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask, namespace
from fdsel.numerics.portable import columns_in, row_dots
from fdsel.prediction.steps import Step, apply_steps

_FARTHEST = 1e6


@dataclass(frozen=True)
class Scale:
    """The size of raw curves against the usual, which exposes zeros and wrong units.

    It needs only each channel's mean and deviation, so it works on any part of the axis.
    """

    input: int
    center: Array
    spread: Array
    low: float
    high: float

    def sizes(self, values: Array, seen: Mask) -> Array:
        """The root mean square over the channels `seen`, with 1 for the usual."""
        xp, usual = namespace(values), np.hypot(self.center, self.spread)[seen]
        peak = float(usual.max()) or 1.0
        scaled = columns_in(values, seen) / peak
        with np.errstate(over="ignore"):
            squares = row_dots(scaled, scaled)
        return xp.sqrt(squares / (float(np.sum((usual / peak) ** 2)) or 1.0))

    def measure(self, values: Array, seen: Mask, whole: bool) -> Array:
        """Unless the curve is `whole`, a small size counts only where no sample nears zero."""
        xp, sizes = namespace(values), self.sizes(values, seen)
        clear_of_zero = (np.abs(self.center[seen]) > 4 * self.spread[seen]).mean() > 0.5
        low = self.low if whole or clear_of_zero else 0.0
        too_small = low / xp.maximum(sizes, low / _FARTHEST or 1.0)
        return xp.maximum(too_small, xp.minimum(sizes / self.high, _FARTHEST))


@dataclass(frozen=True)
class Scatter:
    """How ordinary curves lie about a centre that was found from `count` samples.

    `along` is their deviation on each axis, and `beyond` the root mean square of what is left.
    """

    count: int
    along: Array
    beyond: float


@dataclass(frozen=True)
class QResidual:
    """What the calibration's principal components cannot rebuild of a curve, after `steps`.

    A model on a few points is blind to an interferent elsewhere; this is not. It is the root of
    the Q statistic (Jackson and Mudholkar 1979), with a limit from held-out samples.
    """

    input: int
    steps: tuple[Step, ...]
    center: Array
    axes: Array
    limit: Array  # per channel, so that a noisy range does not hide a band in a quiet one
    scatter: Scatter | None = None  # for judging a whole batch

    def scaled(self, values: Array) -> Array:
        """The curves less the centre, in units of the limit."""
        xp = namespace(values)
        return (apply_steps(self.steps, values) - xp.asarray(self.center)) / xp.asarray(self.limit)

    def measure(self, values: Array) -> Array:
        """The root mean square residual."""
        xp, rest = namespace(values), self.scaled(values)
        axes = xp.asarray(self.axes)
        rest -= rest @ axes @ axes.T
        return xp.sqrt(row_dots(rest, rest) / len(self.center))


@dataclass(frozen=True)
class HotellingT2:
    """The squared distance from the calibration's centre in some features: T² (Hotelling 1947)."""

    columns: Indices
    center: Array
    whitening: Array
    limit: float

    def hat(self, features: Array) -> Array:
        """The mean squared score: about 1 for an ordinary sample."""
        xp = namespace(features)
        scores = xp.take(features, xp.asarray(self.columns), axis=1) - xp.asarray(self.center)
        scores = scores @ xp.asarray(self.whitening)
        return xp.vecdot(scores, scores)

    def measure(self, features: Array) -> Array:
        """The same, over its limit."""
        return self.hat(features) / self.limit


@dataclass(frozen=True)
class Membership:
    """The squared distance from the nearest class, against the spread within the classes.

    It sees only the features, so it serves where there are no `ClassModels` of whole curves.
    """

    columns: Indices
    centers: Array
    whitening: Array
    limit: float

    def measure(self, features: Array) -> Array:
        """Over its limit."""
        xp, first = namespace(features), self.centers[0]
        scores = xp.take(features, xp.asarray(self.columns), axis=1) - xp.asarray(first)
        scores = scores @ xp.asarray(self.whitening)
        apart = (scores - xp.asarray(x) for x in (self.centers - first) @ self.whitening)
        return xp.min(xp.stack([row_dots(x, x) for x in apart]), axis=0) / self.limit


@dataclass(frozen=True)
class Range:
    """What one `column` of the features, or of the predictions, should stay within."""

    column: int
    low: float
    high: float

    def exceeded(self, table: Array) -> Mask:
        """Which rows lie outside."""
        return (table[:, self.column] < self.low) | (table[:, self.column] > self.high)
