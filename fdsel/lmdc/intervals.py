"""An interval for the place of each point that the recursive selector chose."""

import numpy as np

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, rounded
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.numerics.regression.locations import plausible_places
from fdsel.numerics.regression.recursion import Deflation


def _cell_edges(samples: CalibrationSet) -> Array:
    """(2, channels): halfway to each neighbour, but not into a gap or an excluded range."""
    edges = np.array([samples.axis, samples.axis])
    for part in allowed_stretches(samples.axis, samples.allowed):
        halfway = rounded((samples.axis[part][1:] + samples.axis[part][:-1]) / 2, 13)
        edges[0, part][1:] = edges[1, part][:-1] = halfway
    return edges


def point_intervals(
    samples: CalibrationSet, values: Array, targets: Array, state: Deflation, share: float
) -> Array:
    """(2, points): the ends of the range that spans each point and its plausible places.

    `state` is the end of a search of `values` for `targets`. The values kept a `share` of their
    degrees of freedom; dependent samples count for fewer still.
    """
    if not state.chosen:
        return np.empty((2, 0))
    n, design = len(values), samples.design
    inflation = design.n_samples / design.effective_samples(state.columns, state.residuals)
    df = (share * n - len(state.chosen) - targets.shape[1]) / inflation
    plausible = plausible_places(values, targets, state, samples.allowed, df)
    plausible[np.arange(len(plausible)), state.chosen] = True
    low, high = _cell_edges(samples)
    return np.array([(low[places][0], high[places][-1]) for places in plausible]).T
