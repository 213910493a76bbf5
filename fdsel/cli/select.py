"""`fdsel select`."""

from fdsel.cli.console import announce_compilation, remark
from fdsel.cli.inputs import as_classes, decide_task, load
from fdsel.cli.outputs import emit_table, protect
from fdsel.cli.request import Request
from fdsel.validation.refitting import fit_with_groups
from fdsel.validation.resampling import point_step


def run_select(request: Request, as_json: bool) -> None:
    """Print or write the peaks."""
    protect([request.out], [request.data, request.reading["reference"]])
    announce_compilation()
    data = load(request.data, request.reading)
    y = data.responses(request.targets, request.task)
    y = as_classes(y) if (classify := decide_task(data, y, request.task)) else y
    model = fit_with_groups(
        request.build(classify), data.predictors(()), y.squeeze(axis=1), data.groups(request.groups)
    )
    if not len(peaks := point_step(model).peaks_):
        remark("No point is significantly related to the target.")
    emit_table(peaks, request.out, as_json)
