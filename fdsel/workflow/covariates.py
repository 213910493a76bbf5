"""Which curves and other columns of the files a model is offered."""

from fdsel.curves.labels import list_some
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.request import Request

_LISTED = 20


def check_curves(request: Request, data: Dataset) -> None:
    """Refuse several curves for a method that reads one."""
    if len(names := list(data.curves)) > 1 and request.method != "forward":
        reader = "select" if request.method == "select" else f"--method {request.method}"
        raise ValueError(
            f"{data.path}: There are {len(names)} curves ({list_some(names)}), and {reader} reads "
            f"one. Choose it, as in --curve {names[0]}, or use them all with fit --method forward."
        )


def _unfit(data: Dataset, name: str) -> str | None:
    """Why a column cannot be a predictor."""
    try:
        column = data.values(name, None)
    except ValueError:
        return "text among numbers"
    if name in data.curves:
        return "named like a curve"
    return "dates" if column.dtype.kind in "mM" else "empty" if column.isna().all() else None


def offered_columns(request: Request, data: Dataset) -> list[str]:
    """The other columns that the model may use. The user is told of the rest."""
    if request.method != "forward":
        return []
    named = request.predictors
    taken = {*named, *request.targets, request.groups, request.time, data.name_column}
    spare = [name for name in data.table if name not in taken]
    if not request.all_covariates:
        if spare:
            data.note(
                f"Not offered as predictors: {list_some(spare, _LISTED)}. Name any with "
                "--covariate; or pass --all-covariates, and --drop what gives the answer away."
            )
        return named
    reasons = {name: reason for name in spare if (reason := _unfit(data, name))}
    offered = [*named, *(name for name in spare if name not in reasons)]
    roles = {data.name_column: "the names", request.groups: "--groups", request.time: "--time"}
    reasons |= {x: role for x, role in roles.items() if x and x not in (*named, *request.targets)}
    data.note(
        f"Offered as predictors: {list_some(offered, _LISTED) or 'no other column'}. Use --drop "
        "for any that will not be known when you predict."
    )
    if reasons:
        data.note(f"Not offered: {', '.join(f'{x!r} ({why})' for x, why in reasons.items())}.")
    return offered
