"""The study design of a file, with what the options say of it."""

import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array
from fdsel.study.design import StudyDesign
from fdsel.study.rows import study_design
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.request import Request
from fdsel.workflow.times import read_times


def _complete(data: Dataset, name: str, option: str) -> pd.Series:
    column = data.column(name)
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"{data.path}: column {name!r} ({option}) is empty for sample "
            f"{list_some(column.index[missing].tolist())}. Fill it in, or remove those rows."
        )
    return column


def _times(data: Dataset, name: str) -> Array:
    column = _complete(data, name, "--time")
    if column.nunique() < 2:
        raise ValueError(
            f"{data.path}: column {name!r} is the same in every row, so it gives no order. "
            "Leave out --time."
        )
    try:
        return read_times(column)
    except ValueError as error:
        raise ValueError(f"{data.path}: {error}") from error


def find_study_design(request: Request, data: Dataset, X: Data, y: pd.DataFrame) -> StudyDesign:
    """The design, which the user is told before the work starts."""
    design = study_design(
        X,
        y.squeeze(axis=1),
        None if request.groups is None else _complete(data, request.groups, "--groups"),
        names=data.names,
        time=None if request.time is None else _times(data, request.time),
        replicates=request.replicates,
        series=request.series,
    )
    data.tell(f"Design: {design.describe()}")
    return design
