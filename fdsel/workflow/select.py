"""The significant peaks of a file of spectra."""

import pandas as pd

from fdsel.io.write import csv_text, write_files
from fdsel.validation.refitting import fit_with_groups
from fdsel.validation.resampling import point_step
from fdsel.workflow.inputs import Tell, load, read_targets
from fdsel.workflow.outputs import protect
from fdsel.workflow.request import Request


def select_file(request: Request, tell: Tell) -> pd.DataFrame:
    """The peaks, which are also written to `request.out`."""
    protect([request.out], [request.data, request.reading["reference"]])
    data = load(request.data, request.reading, tell)
    y, classify = read_targets(data, request.targets, request.task)
    model = fit_with_groups(
        request.build(classify), data.spectra, y.squeeze(axis=1), data.groups(request.groups)
    )
    if not len(peaks := point_step(model).peaks_):
        tell("No point is significantly related to the target.")
    if request.out is not None:
        write_files({request.out: csv_text(peaks)})
    return peaks
