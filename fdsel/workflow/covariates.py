"""Which curves and other columns of the files a model is offered."""

import numpy as np
import pandas as pd

from fdsel.curves.covariates import naming_column
from fdsel.curves.gridding import roughly_filled
from fdsel.curves.labels import list_some
from fdsel.io.readers import blaming
from fdsel.io.sources import paths_of
from fdsel.numerics.arrays import spread_rows
from fdsel.numerics.dcov import correlation as dcov
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.request import Request
from fdsel.workflow.times import holds_dates

_LISTED = 20
_MOST_ROWS = 1000


def check_curves(request: Request, data: Dataset) -> None:
    """Refuse several curves for a method that reads one."""
    if request.method != "forward":
        reader = "select" if request.method == "select" else f"--method {request.method}"
        remedy = ", or use them all with fit --method forward"
        if len(paths_of(request.data)) > 1:
            remedy += ". For files of different samples, pass --stack"
        data.check_one_curve(reader, remedy)


def lead_with_strongest(data: Dataset, y: pd.Series, classify: bool) -> None:
    """PLS runs on the first curve, and to beat it on an irrelevant one would prove nothing."""
    if len(data.curves) < 2:
        return
    rows = spread_rows(len(y), _MOST_ROWS)
    response = np.asarray(pd.get_dummies(y) if classify else y.to_frame(), float)
    target = dcov.vector_variable(response[rows], _MOST_ROWS)

    def strength(name: str) -> float:
        with blaming(data.path), naming_column(name):
            values = roughly_filled(data.curves[name]).values[rows]
        return dcov.dcor(dcov.vector_variable(values, _MOST_ROWS), target)

    best = max(data.curves, key=strength)
    data.curves = {best: data.curves[best]} | data.curves
    data.note(f"The PLS baseline reads only {best!r}, the curve most related to {y.name}.")


def _unfit(data: Dataset, name: str) -> str | None:
    """Why a column cannot be a predictor."""
    try:
        column = data.values(name, None)
    except ValueError:
        return "not all plain numbers"
    if name in data.curves:
        return "named like a curve"
    if column.isna().all():
        return "empty"
    return "dates" if holds_dates(column) else None


def offered_columns(request: Request, data: Dataset) -> list[str]:
    """The other columns that the model may use. The user is told of the rest."""
    if request.method != "forward":
        return []
    always = [name for name in request.always if name in data.table and name not in data.curves]
    named = list(dict.fromkeys([*request.predictors, *always]))
    roles = {data.name_column: "the names", request.groups: "--groups", request.time: "--time"}
    roles[request.weights] = "--weights"
    taken = {*named, *request.targets, *roles}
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
    reasons |= {x: role for x, role in roles.items() if x and x not in (*named, *request.targets)}
    data.note(
        f"Offered as predictors: {list_some(offered, _LISTED) or 'no other column'}. Use --drop "
        "for any that will not be known when you predict."
    )
    if reasons:
        data.note(f"Not offered: {', '.join(f'{x!r} ({why})' for x, why in reasons.items())}.")
    return offered
