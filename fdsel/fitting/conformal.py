"""An interval from held-out predictions, whose width follows the level and the leverage."""

from typing import NamedTuple

import numpy as np

from fdsel.fitting.error_scale import error_scale
from fdsel.numerics.arrays import Array, root_mean_square, spread_rows
from fdsel.prediction.checks import HotellingT2
from fdsel.prediction.intervals import LEVELS, Interval, conformal_factors
from fdsel.prediction.transform import is_skewed, origin_of
from fdsel.prediction.validated import Validated
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize, capped
from fdsel.study.weights import drawn

# The most misses in the top fifth of a skewed response, over the usual share. It matters for a
# line: see "lm, skewed" in `python benchmarks/intervals.py replicated`.
_TOP_MISSES = 1.4
_MOST_ROWS = 3000


class HeldOut(NamedTuple):
    """What a model predicts for some `rows` when it is fitted without their fold.

    `variance` is that of the head's estimate there, for a head that knows it.
    """

    rows: Array
    predicted: Array
    variance: Array | None = None


def fit_interval(
    y: Array,
    predicted: Array,
    leverage: HotellingT2 | None,
    leverages: Array,
    design: StudyDesign,
    aside: int,
) -> Interval:
    """From normalised conformal scores (Lei et al. 2018). `predicted` and `leverages` are held out.

    `aside` is the number of further rows that were too far off to be fitted. They count as
    misses, but not with their size, or a slip of the pen would widen every interval.

    Under weights, the interval is for a new row that is drawn as often as its weight says.
    """
    seen, share = np.arange(len(y)), EffectiveSize.of(design.weights, len(y)).count / len(y)
    if design.weights is not None:
        order = np.lexsort([predicted, y, design.weights.round(9)])
        seen = order[drawn(capped(design.weights)[order], len(y))]
    y, predicted, leverages = y[seen], predicted[seen], leverages[seen]
    samples = max(1, round(share * design.n_samples))
    rows = np.lexsort([predicted, y])[spread_rows(len(y), min(_MOST_ROWS, samples))]
    scale, weight = error_scale(y, predicted, leverages, rows)
    origin = None if scale.power == 1 else origin_of(y)
    predicted = predicted if origin is None else np.maximum(predicted, origin)
    scores = (scale.forward(y) - scale.forward(predicted)) / np.sqrt(1 + weight * leverages)
    by_row = np.zeros(len(y))
    by_row[seen] = scores
    count = max(4.0, share * design.effective_samples(by_row, by_row))
    factors = conformal_factors(
        np.r_[scores, np.full(aside, np.quantile(np.abs(scores), 0.98))], count
    )
    if is_skewed(y):  # the misses gather among the largest values, which matter most
        top = np.abs(scores[y >= np.quantile(y, 0.8)])
        shares, few = 1 - _TOP_MISSES * (1 - LEVELS), max(2.0, count / 5)
        # A new score is below the k-th of m with the chance k / (m + 1). Errors from refits on
        # fewer rows make up for that, but a head's own closed form has nothing to spare.
        if leverage is None:
            shares = (shares * (few + 1) - 1) / (few - 1)
        factors = np.maximum(factors, np.quantile(top, shares.clip(0, 1)))
    return Interval(scale, LEVELS, factors, weight, leverage, origin)


def validate(
    interval: Interval | None, y: Array, predicted: Array, design: StudyDesign
) -> Validated:
    """The figures of held-out predictions. Classes have no `interval`."""
    slopes = 1.0 if interval is None else interval.slope(predicted)
    errors = (predicted != y) * 1.0 if interval is None else predicted - y
    scaled, weights = errors / slopes, design.weights
    share = EffectiveSize.of(weights, len(y)).count / len(y)
    samples = max(2.0, float(share * design.effective_samples(scaled, scaled)))
    absolute = float(np.average(np.abs(scaled), weights=weights))
    if interval is None:
        return Validated(absolute, samples)
    error, scaled_rmse = (root_mean_square(x, weights) for x in (errors, scaled))
    return Validated(error, samples, scaled_rmse, absolute)
