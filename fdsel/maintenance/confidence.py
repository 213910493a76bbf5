"""Figures of merit with their 95% confidence intervals, for rows that need not be independent.

What counts as independent are the design's units: samples, batches, or runs of a series. Rows count
by the design's weights. The model is held fixed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from fdsel.numerics.arrays import Array, Indices, Mask, kish_count, peak_of
from fdsel.numerics.folds import run_folds
from fdsel.numerics.robust import TAIL
from fdsel.study.design import StudyDesign

_BEYOND = 0.025  # either end
_RUNS = 5  # of a series, as in its folds: few, so that they are long and nearly independent
# A sample that has missed the tail cannot show it, so errors get at least the usual Student's tail.
_LEAST_KURTOSIS = 3 + 6 / (TAIL - 4)


class Estimate(NamedTuple):
    """A figure, and the ends of its interval."""

    value: float
    lower: float = -np.inf
    upper: float = np.inf


def _effective(design: StudyDesign, codes: Indices, values: Array) -> float:
    """The groups' `kish_count`, or the effective number of samples for these values if less."""
    effective = design.effective_samples(values, values) if design.n_samples > 2 else np.inf
    return max(1.0, min(kish_count(np.bincount(codes, design.row_weights)), effective))


def _units(design: StudyDesign) -> tuple[Indices, float]:
    """Each row's unit, and their `kish_count`."""
    units = design.held_together if design.order is None else run_folds(design.steps(), _RUNS)
    units = pd.factorize(units)[0]
    return units, kish_count(np.bincount(units, design.row_weights))


def _mean_square(squares: Array, weights: Array, codes: Indices, count: float) -> Estimate:
    """The interval is symmetric in the logarithm, and widens with the kurtosis (Bonett 2006)."""
    mean = float(weights @ squares)
    seen = float(np.sum(np.bincount(codes, weights * (squares / (mean or 1) - 1)) ** 2))
    factor = np.exp(ndtri(1 - _BEYOND) * np.sqrt(max(seen, (_LEAST_KURTOSIS - 1) / count)))
    return Estimate(mean, mean / factor, mean * factor)


def rmse_interval(errors: Array, design: StudyDesign) -> Estimate:
    """From the mean squares between and within the units, as Graybill and Wang (1980) join them.

    A few batches that happen to agree thus leave room for others that do not.
    """
    weights, scale = design.row_weights / len(errors), peak_of(errors)
    (units, count), errors = _units(design), errors / scale
    shared = (np.bincount(units, weights * errors) / np.bincount(units, weights))[units]
    others = max(count, _effective(design, design.samples, errors - shared) - count)
    between = _mean_square(shared**2, weights, units, count)
    within = _mean_square((errors - shared) ** 2, weights, design.samples, others)
    margins = np.hypot(*(np.subtract(part, part.value) for part in (between, within)))
    squares = between.value + within.value + margins * [0, -1, 1]
    return Estimate(*(scale * np.sqrt(squares)).tolist())


def _jackknife(figure: Callable[..., Array], terms: list[Array], design: StudyDesign) -> Estimate:
    """Student's interval for a `figure` of the sums of the `terms`, leaving out unit after unit."""
    units, count = _units(design)
    sums = np.array([np.bincount(units, design.row_weights * term) for term in terms])
    totals = sums.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        value, others = float(figure(*totals)[0]), figure(*(totals - sums))
        spread = np.sqrt(np.mean((others - value) ** 2) * (len(others) - 1))
        margin = float(stdtrit(count - 1, 1 - _BEYOND) * spread)
    return Estimate(value, value - margin, value + margin) if margin >= 0 else Estimate(value)


def bias_interval(errors: Array, design: StudyDesign) -> Estimate:
    """Of the mean error."""
    return _jackknife(np.divide, [errors, np.ones(len(errors))], design)


def slope_interval(reference: Array, predicted: Array, design: StudyDesign) -> Estimate:
    """Of the slope of the references on the predictions."""
    if not np.ptp(predicted):
        return Estimate(np.nan)

    def slope(n: Array, x: Array, y: Array, xx: Array, xy: Array) -> Array:
        return np.asarray((n * xy - x * y) / (n * xx - x * x))

    x, y = ((values - values.mean()) / np.ptp(predicted) for values in (predicted, reference))
    return _jackknife(slope, [np.ones(len(x)), x, y, x * x, x * y], design)


def share_interval(right: Mask, design: StudyDesign) -> Estimate:
    """Clopper and Pearson's interval. A batch is one trial, since it may fail as a whole."""
    share = float(np.average(right, weights=design.weights))
    trials = _effective(design, design.held_together, right * 1.0)
    hits, misses = trials * share, trials * (1 - share)
    lower = betaincinv(hits, misses + 1, _BEYOND) if hits > 0 else 0.0
    upper = betaincinv(hits + 1, misses, 1 - _BEYOND) if misses > 0 else 1.0
    return Estimate(share, float(lower), float(upper))
