"""The rows that an identity model sets aside."""

import numpy as np

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_modelling import ALPHA, BANDS, FEWEST_SAMPLES, grossly_far
from fdsel.fitting.limits import fewer_channels
from fdsel.fitting.outliers import without_rows
from fdsel.identity.choice import Choice, Members
from fdsel.outliers.spectra import spectral_outliers
from fdsel.prediction.steps import apply_steps

FAR = "the spectrum is far from the rest of its class"


def without_outliers(data: CalibrationSet) -> CalibrationSet:
    """Less each class's faulty spectra, and those whose held-out distance is gross."""
    bands = apply_steps(fewer_channels(data.layout.items[0], BANDS), data.values)
    whole, reasons = Choice.of(np.arange(bands.shape[1])), np.full(len(data), "", object)
    for code in np.unique(codes := data.response.values):
        rows = np.flatnonzero(codes == code)
        curves = data.values[np.ix_(rows, data.allowed)]
        reasons[rows] = spectral_outliers(curves, data.design.samples[rows])
        members = Members(bands, data.design).take(rows := rows[reasons[rows] == ""])
        if (count := members.design.n_samples) >= FEWEST_SAMPLES:
            reasons[rows[grossly_far(whole.fit([members], ALPHA)[1][0], count)]] = FAR
    return without_rows(data, reasons, FEWEST_SAMPLES)
