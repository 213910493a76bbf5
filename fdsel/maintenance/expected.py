"""The errors that a model's validation leads one to expect."""

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.intervals import Interval
from fdsel.prediction.recipe import Recipe

FEW = 30  # the calibration samples assumed where a model does not record them


def calibration_size(recipe: Recipe) -> int:
    """How many samples the calibration set had; at least about."""
    counts = [check.scatter.count for check in recipe.screen.residuals if check.scatter]
    return max(3, min(counts or [round(head.validated.samples) or FEW for head in recipe.heads]))


def expected_error(recipe: Recipe, k: int, predicted: Array) -> Array:
    """The validated RMSE of the k-th number, at the level of each prediction.

    It does not grow with the leverage, or beyond the calibrated range: a drift would excuse itself.
    """
    interval, ranges = recipe.screen.intervals[k], recipe.screen.responses
    for known in (known for known in ranges if known.column == k):
        predicted = predicted.clip(known.low, known.high)
    errors = recipe.numbers[k].validated.scaled_rmse * interval.slope(predicted)
    return np.maximum(errors, 1e-12 * interval.transform.unit)


def expected_by_response(recipe: Recipe, features: Array) -> list[Array]:
    """The `expected_error` of each row, for each number."""
    heads = enumerate(recipe.numbers)
    return [expected_error(recipe, k, head.mean(features)[:, 0]) for k, head in heads]


def range_share(interval: Interval, y: Array) -> float:
    """The references' variance over that in the calibration set."""
    known = interval.transform.forward(y[~np.isnan(y)])
    return float(known.var(ddof=1)) if len(known) > 1 else 0.0
