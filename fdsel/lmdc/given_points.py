"""The user's own points in the place of peaks, as in `LMDC.regre(covar=)` of fda.usc."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.ranges import nearest_points
from fdsel.dependence.curve import correlate
from fdsel.dependence.variables import response_variable
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.lmdc.selection import Peaks


def given_points(samples: CalibrationSet, points: ArrayLike, n_jobs: int | None) -> Peaks:
    """The `points` in their order. No search found them, so they have no p-value or threshold."""
    if not len(positions := nearest_points(samples.axis, samples.allowed, points)):
        raise ValueError("points is empty. Give places on the axis, or None to search for peaks.")
    dcor = correlate(samples.values, response_variable(samples.response), n_jobs)
    table = pd.DataFrame({"point": samples.axis[positions], "dcor": dcor[positions]})
    return Peaks(positions, table.assign(pvalue=np.nan, start=np.nan, end=np.nan), dcor, np.nan)
