"""The user's own points in the place of peaks, as in `LMDC.regre(covar=)` of fda.usc."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.labels import format_point
from fdsel.curves.layout import describe_axis, local_steps
from fdsel.curves.read import as_floats
from fdsel.dependence.curve import correlate
from fdsel.dependence.variables import response_variable
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.lmdc.selection import Peaks
from fdsel.numerics.arrays import Array, Indices, Mask


def _positions(points: ArrayLike, axis: Array, allowed: Mask) -> Indices:
    """The channel nearest to each point."""
    wanted = np.atleast_1d(as_floats(points, "points"))
    if wanted.ndim != 1 or not wanted.size or not np.isfinite(wanted).all():
        raise ValueError(f"points must list places on the axis, like [930, 970]; got {points!r}.")
    positions = np.abs(axis - wanted[:, None]).argmin(axis=1)
    faults = {
        f"off the axis, which has {describe_axis(axis)}. Give points in its units, and argvals "
        "if X has no axis": np.abs(axis[positions] - wanted) > local_steps(axis)[positions],
        "in a range of exclude. Drop the point or the range": ~allowed[positions],
        "on the channel of an earlier one. Give each once": pd.Index(positions).duplicated(),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            named = ", ".join(map(format_point, wanted[wrong][:5]))
            raise ValueError(f"points holds {named}, {fault}.")
    return positions


def given_points(samples: CalibrationSet, points: ArrayLike, n_jobs: int | None) -> Peaks:
    """The `points` in their order. No search found them, so they have no p-value or threshold."""
    positions = _positions(points, samples.axis, samples.allowed)
    dcor = correlate(samples.values, response_variable(samples.response), n_jobs)
    table = pd.DataFrame({"point": samples.axis[positions], "dcor": dcor[positions]})
    return Peaks(positions, table.assign(pvalue=np.nan, start=np.nan, end=np.nan), dcor, np.nan)
