"""Whether the tuned fit despikes the spectra."""

import numpy as np

from fdsel.calibration.constants import SIGNIFICANT_GAIN
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, Mask, rows_by_rank, standardize, unit_spread
from fdsel.numerics.regression.ridge import fit_ridge
from fdsel.preprocessing.despike import Despike

_FEWEST = 3  # spectra with a spike; fewer are left to the rule for outliers
_MOST_ROWS = 300


def has_spikes(values: Array, response: Response, axis: Array, allowed: Mask) -> bool:
    """Whether several spectra have spikes, and a ridge regression is clearly likelier without them.

    In curves such as daily rainfall, the spikes are the signal.
    """
    rows = rows_by_rank(values, allowed, _MOST_ROWS)
    values = values[rows]
    step = Despike().step_for(values, axis, allowed)
    if step.spikes(values).any(axis=1).sum() < _FEWEST:
        return False
    Y = standardize(response.filled().columns()[rows])
    spiked, cleaned = (
        fit_ridge(unit_spread(X[:, allowed])[0], Y, np.ones(allowed.sum())).score
        for X in (values, step.apply(values))
    )
    return bool(cleaned < spiked - SIGNIFICANT_GAIN * np.sqrt(Y.shape[1]))
