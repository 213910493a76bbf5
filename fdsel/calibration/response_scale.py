"""The scale on which a tuned model learns a skewed response."""

import numpy as np

from fdsel.calibration.pretreatment import View
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, varies
from fdsel.numerics.regression.ridge import ridge_fits
from fdsel.prediction.conformal import robust_likelihood
from fdsel.prediction.transform import Transform, is_skewed

POWERS = [(0.5, 0.05), (0.0, 0.3)]
_PRICE = 3.0  # in log likelihood
_MOST_ROWS = 400


def choose_scale(views: list[View], values: Array, y: Array) -> Transform:
    """The plain scale, the root or the logarithm, by the likelihood of held-out ridge errors."""
    plain = Transform.standardising(y)
    if not is_skewed(y):
        return plain
    scales = [plain, *(Transform.standardising(y, *power) for power in POWERS)]
    rows = spread_rows(len(y), _MOST_ROWS)
    values, y, fit = values[rows], y[rows], np.full(len(scales), -np.inf)
    for X in (view.apply(values) for view in views[1::3] or views):
        if (live := varies(X)).any():
            spread = np.where(live, center_and_scale(X)[1], np.inf)
            fits = ridge_fits(X, [scale.forward(y)[:, None] for scale in scales], spread)
            fit = np.maximum(fit, robust_likelihood(np.array([f.held_out[:, 0] for f in fits])))
    fit += [scale.log_slope(y).sum() - _PRICE * (scale is not plain) for scale in scales]
    return scales[int(fit.argmax())]
