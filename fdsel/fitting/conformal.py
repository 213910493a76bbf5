"""An interval from held-out predictions, whose width follows the level and the leverage."""

from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, root_mean_square, spread_rows
from fdsel.numerics.robust import robust_likelihood
from fdsel.prediction.checks import HotellingT2
from fdsel.prediction.intervals import LEVELS, Interval, conformal_factors
from fdsel.prediction.transform import Transform, is_skewed, origin_of
from fdsel.prediction.validated import Validated
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize, capped
from fdsel.study.weights import drawn

_POWERS, _OFFSETS = (0.75, 0.5, 0.25, 0.0), (0.05, 0.3, 1.0)
_WEIGHTS = np.array([0.0, 0.1, 0.3, 1.0, 3.0])  # at the median leverage
_PRICE = 1.5  # of each parameter, in log likelihood
# The most misses in the top fifth of a skewed response, over the usual share. It matters for a
# line: see "lm, skewed" in `python benchmarks/intervals.py replicated`.
_TOP_MISSES = 1.4
_BLANKS = 0.1  # of the rows, at the least value
_MOST_ROWS = 3000


class HeldOut(NamedTuple):
    """What a model predicts for some `rows` when it is fitted without their fold.

    `variance` is that of the head's estimate there, for a head that knows it.
    """

    rows: Array
    predicted: Array
    variance: Array | None = None


def _shape(
    y: Array, predicted: Array, leverages: Array, scales: list[Transform], skewed: bool
) -> tuple[int, float]:
    """The scale, and the weight of the leverage, under which the errors are likeliest."""
    weights = _WEIGHTS / (np.median(leverages) or 1.0)
    # Blanks have no density: a scale that stretched their one value would win without bound.
    if (blank := y == y.min()).sum() >= max(3, _BLANKS * len(y)) and not blank.all():
        y, predicted, leverages = y[~blank], predicted[~blank], leverages[~blank]
        skewed = skewed and is_skewed(y)
    spread = np.sqrt(1 + weights[:, None] * leverages)
    errors = np.array([scale.forward(y) - scale.forward(predicted) for scale in scales])
    fit = robust_likelihood(errors[:, None] / spread) - np.log(spread).sum(axis=1)
    fit += np.array([scale.log_slope(y).sum() for scale in scales])[:, None]
    # Errors that grow with the level are the exception, but for a skewed response the rule.
    powers = np.array([scale.power for scale in scales])[:, None]
    fit += 2 * _PRICE * (1 - powers if skewed else np.where(powers < 1, -1, 0))
    fit[:, 0] -= _PRICE / 2  # some growth with the leverage is the rule, and the safer guess
    best, k = np.unravel_index(fit.round(6).argmax(), fit.shape)
    return int(best), float(weights[k])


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
    powers = [power for power in _POWERS if power or y.min() >= 0]
    scales = [Transform.standardising(y)]
    scales += [Transform.standardising(y, power, offset) for power in powers for offset in _OFFSETS]
    origin = origin_of(y)
    samples = max(1, round(share * design.n_samples))
    rows = np.lexsort([predicted, y])[spread_rows(len(y), min(_MOST_ROWS, samples))]
    skewed = is_skewed(y)
    best, weight = _shape(
        y[rows], np.maximum(predicted[rows], origin), leverages[rows], scales, skewed
    )
    scale = scales[best]
    predicted = np.maximum(predicted, origin) if best else predicted
    scores = (scale.forward(y) - scale.forward(predicted)) / np.sqrt(1 + weight * leverages)
    by_row = np.zeros(len(y))
    by_row[seen] = scores
    count = max(4.0, share * design.effective_samples(by_row, by_row))
    factors = conformal_factors(
        np.r_[scores, np.full(aside, np.quantile(np.abs(scores), 0.98))], count
    )
    if skewed:  # the misses gather among the largest values, which matter most
        top = np.abs(scores[y >= np.quantile(y, 0.8)])
        shares, few = 1 - _TOP_MISSES * (1 - LEVELS), max(2.0, count / 5)
        # A new score is below the k-th of m with the chance k / (m + 1). Errors from refits on
        # fewer rows make up for that, but a head's own closed form has nothing to spare.
        if leverage is None:
            shares = (shares * (few + 1) - 1) / (few - 1)
        factors = np.maximum(factors, np.quantile(top, shares.clip(0, 1)))
    return Interval(scale, LEVELS, factors, weight, leverage, origin if best else None)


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
