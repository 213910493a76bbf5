"""The test set of `fdsel fit`: another file, or another sheet or variable of the same one."""

from functools import partial

from fdsel.curves.labels import list_some
from fdsel.io.sources import Files, paths_of
from fdsel.workflow.covariates import check_curves
from fdsel.workflow.inputs import Dataset, load, load_named
from fdsel.workflow.request import Request


def _check_target(request: Request, data: Dataset, checked: Dataset) -> None:
    """Beside another variable, the calibration's own references may fit by their length."""
    for name in request.targets:
        target, others = checked.table.get(name), list(checked.table)
        if target is None or (
            "signal" in request.testing and target.tolist() == data.table[name].tolist()
        ):
            raise ValueError(
                f"{checked.path}: The test set has no {name!r} of its own, but "
                f"{list_some(others, 12) or 'no column'}. Name its target with --test-target, or "
                "join a table of reference values with --reference."
            )


def load_test_set(request: Request, files: Files, data: Dataset) -> Dataset:
    """With the curves and the target under the names that they have in `data`."""
    reading = {**request.reading, **request.testing}
    target = reading.pop("target", None)
    chooses = any(request.reading.get(option) for option in ("sheet", "signal"))
    if chooses and reading == request.reading and paths_of(files) == paths_of(request.data):
        raise ValueError(
            f"{data.path}: --test would read the calibration set again. Name its own sheet with "
            "--test-sheet, or its variable with --test-signal."
        )
    read = partial(load, files, tell=data.tell, drop=request.drop, must_drop=False)
    if request.method == "forward":
        checked = load_named(read, reading, list(data.curves))
    else:
        check_curves(request, checked := read(reading))
    if target is not None:
        checked.table = checked.table.assign(**{request.targets[0]: checked.column(target)})
    elif request.testing:
        _check_target(request, data, checked)
    return checked
