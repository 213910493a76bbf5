"""Whether the tuned fit registers the curves."""

import numpy as np

from fdsel.calibration.base_models import TUNING_ROWS
from fdsel.calibration.constants import LEAST_SHIFT, SIGNIFICANT_GAIN
from fdsel.calibration.pretreatment import Pretreated, candidate_pretreatments
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import rows_by_rank, standardize, varies
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.preprocessing.register import Register

_COMPONENTS = 20


def gains_by_registration(data: CalibrationSet) -> bool:
    """Whether the curves are shifted, and a Gaussian process is clearly likelier once they are not.

    In spectra the apparent shifts are chemistry, and elsewhere the shift can be the signal.
    """
    axis, allowed = data.axis, data.allowed
    order = rows_by_rank(data.values, allowed, len(data))
    rows = order[np.unique(data.design.samples[order], return_index=True)[1]]  # one scan of each
    rows = rows[rows_by_rank(data.values[rows], allowed, TUNING_ROWS)]
    values, step = data.values[rows], Register().step_for(data.values[rows], axis, allowed)
    shifts = step.displacements(values)
    Y = standardize(data.response.filled().columns()[rows])
    if not shifts.std() > LEAST_SHIFT or not Y.any():
        return False
    usual = candidate_pretreatments(axis, allowed)
    slopes = [x for x in usual if x.settings.order == 1][-2:-1]

    def score(seen: Pretreated) -> float:
        """The better of a process on the curves as they are, and one on their scaled slopes."""
        tuned = (
            tune_process(
                X,
                Y,
                np.ones(X.shape[1]),
                whitening=whitening,
                components=_COMPONENTS,
                tuning_rows=TUNING_ROWS,
            )
            for X, whitening in zip(map(seen, [usual[0], *slopes]), (0, 0.5), strict=False)
            if varies(X).any()
        )
        return min((process.score() for process in tuned), default=np.inf)

    given, registered = (score(Pretreated(X)) for X in (values, step.moved(values, shifts)))
    return registered < given - SIGNIFICANT_GAIN * np.sqrt(Y.shape[1])
