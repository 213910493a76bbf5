"""The scale of a response on which its errors are most alike in size (Box and Cox 1964)."""

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.robust import robust_likelihood
from fdsel.prediction.transform import Transform, is_skewed, origin_of

_POWERS, _OFFSETS = (0.75, 0.5, 0.25, 0.0), (0.05, 0.3, 1.0)
_WEIGHTS = np.array([0.0, 0.1, 0.3, 1.0, 3.0])  # at the median leverage
_PRICE = 1.5  # of each parameter, in log likelihood
_BLANKS = 0.1  # of the rows, at the least value


def error_scale(
    y: Array, predicted: Array, leverages: Array, rows: Array | slice = slice(None)
) -> tuple[Transform, float]:
    """The power scale, and the weight of the leverage, under which held-out errors are likeliest.

    The scale suits all of y, and is judged on its `rows`.
    """
    powers = [power for power in _POWERS if power or y.min() >= 0]
    scales = [Transform.standardising(y)]
    scales += [Transform.standardising(y, power, offset) for power in powers for offset in _OFFSETS]
    skewed, predicted = is_skewed(y), np.maximum(predicted, origin_of(y))
    y, predicted, leverages = y[rows], predicted[rows], leverages[rows]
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
    tried = np.array([scale.power for scale in scales])[:, None]
    fit += 2 * _PRICE * (1 - tried if skewed else np.where(tried < 1, -1, 0))
    fit[:, 0] -= _PRICE / 2  # some growth with the leverage is the rule, and the safer guess
    best, k = np.unravel_index(fit.round(6).argmax(), fit.shape)
    return scales[best], float(weights[k])
