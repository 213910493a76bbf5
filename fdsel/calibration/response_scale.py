"""The scale on which a tuned model learns a skewed response, and judges its errors."""

from typing import NamedTuple

import numpy as np

from fdsel.calibration.constants import SCALE_GAIN
from fdsel.calibration.pretreatment import Pretreated, Pretreatment
from fdsel.fitting.error_scale import error_scale
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, varies
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.ridge import ridge_fits
from fdsel.prediction.transform import Transform, is_skewed

_POWERS = [(0.5, 0.05), (0.0, 0.3)]  # with their offsets
_MOST_ROWS = 300


class Scales(NamedTuple):
    """The scale to fit on, and the one on which errors are most alike in size."""

    model: Transform
    errors: Transform

    def error_sizes(self, y: Array) -> Array:
        """How many times the usual error each value is entitled to, on the model's scale."""
        growth = self.model.log_slope(y) - self.errors.log_slope(y)
        return np.exp(np.maximum(growth - np.median(growth), 0))


def choose_scales(pretreatments: list[Pretreatment], values: Array, y: Array) -> Scales:
    """Among the plain scale, the root and the logarithm, by leave-one-out errors.

    The model leaves the plain scale only if it then predicts y itself clearly better, since a
    transform trades the fit of large values for that of small ones.
    """
    plain = Transform.standardising(y)
    if not is_skewed(y):
        return Scales(plain, plain)
    scales = [plain, *(Transform.standardising(y, *power) for power in _POWERS)]
    rows = spread_rows(len(y), _MOST_ROWS)
    values, y = values[rows], y[rows]
    targets, tried = [scale.forward(y)[:, None] for scale in scales], []
    for X in map(Pretreated(values), pretreatments[2::3] or pretreatments):
        if (live := varies(X)).any():
            spread = np.where(live, center_and_scale(X)[1], np.inf)
            tried.append((X, spread, ridge_fits(X, targets, spread)))
    if not tried:
        return Scales(plain, plain)
    predicted = []
    for k, (scale, target) in enumerate(zip(scales, targets, strict=True)):
        X, spread, lines = min(tried, key=lambda entry: entry[2][k].score)
        curved = tune_process(X, target, spread, whitening=0.5, components=20, tuning_rows=200)
        errors = min(lines[k], curved.judged(), key=lambda base: base.score).loo
        predicted.append(scale.inverse((target - errors)[:, 0]))
    rmse = np.linalg.norm((np.array(predicted) - y) / plain.unit, axis=1)
    best = int(rmse.argmin()) if rmse.min() < SCALE_GAIN * rmse[0] else 0
    return Scales(scales[best], error_scale(y, predicted[best], np.zeros(len(y)))[0])
