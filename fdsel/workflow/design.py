"""The study design of a file, with what the options say of it."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.types import Data
from fdsel.io.readers import blaming
from fdsel.numerics.arrays import Array
from fdsel.study.design import StudyDesign
from fdsel.study.rows import study_design
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.other_columns import Suspect, confounder
from fdsel.workflow.request import Request
from fdsel.workflow.times import read_times


def complete_column(data: Dataset, name: str, option: str) -> pd.Series:
    """A column that `option` needs for every row."""
    column = data.column(name)
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"{data.path}: column {name!r} ({option}) is empty for sample "
            f"{list_some(column.index[missing].tolist())}. Fill it in, or remove those rows."
        )
    return column


def complete_covariates(data: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """These columns as numbers or labels. Rows that lack any are left out, and counted."""
    table = pd.DataFrame(
        {name: data.values(name, None).to_numpy() for name in names}, data.table.index
    )
    if (lacking := table.isna().any(axis=1).to_numpy()).any():
        what = f"a value for {list_some(table.columns[table.isna().any()].tolist())}"
        if lacking.all():
            raise ValueError(f"Every row of {data.path} lacks {what}. Name other columns.")
        rows = f"{lacking.sum()} of {len(table)} rows of {data.path.name}"
        data.note(f"Left out {rows} without {what}.")
        data.keep(~lacking, "no value of a covariate")
    return table[~lacking]


def time_column(data: Dataset, name: str) -> Array:
    """Numbers in the order that a column gives."""
    column = complete_column(data, name, "--time")
    if column.nunique() < 2:
        raise ValueError(
            f"{data.path}: column {name!r} is the same in every row, so it gives no order. "
            "Leave out --time."
        )
    with blaming(data.path):
        return read_times(column)


def leave_out_weightless(data: Dataset, name: str | None, y: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of weight 0, from `y` too. Weights that are not such are refused."""
    if name is None:
        return y
    column = complete_column(data, name, "--weights")
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any() or not weights.any():
        cell, sample = str(column.iloc[bad.argmax()]), column.index[bad.argmax()]
        raise ValueError(
            f"{data.path}: column {name!r} (--weights) has {cell!r} for sample {sample!r}. "
            "Weights are numbers from 0 up, and not all 0."
        )
    if (zero := weights == 0).any():
        data.note(f"Left out {zero.sum()} of {len(zero)} rows of {data.path.name} with weight 0.")
        data.keep(~zero, "weight 0")
    return y[~zero]


def requested_design(
    request: Request, data: Dataset, X: Data, y: pd.DataFrame, by: Suspect | None = None
) -> StudyDesign:
    """What the data show and the options say; with `by`, as if an option had named that column."""
    groups = None if request.groups is None else complete_column(data, request.groups, "--groups")
    time = None if request.time is None else time_column(data, request.time)
    design = study_design(
        X,
        y.squeeze(axis=1),
        groups if by is None else by.groups,
        names=data.names,
        time=time if by is None else by.time,
        replicates=request.replicates,
        series=request.series,
    )
    if by is not None and by.timed:
        design = replace(design, order_from=f"column {by.name!r}")
    elif by is not None:
        source = f"column {by.name!r}"
        samples_from = design.samples_from.replace("the groups given", source)
        design = replace(design, samples_from=samples_from, batches_from=source)
    if request.weights is not None:
        design = design.weighted(data.column(request.weights).to_numpy(float))
    return design


def find_study_design(
    request: Request, data: Dataset, X: Data, y: pd.DataFrame, classify: bool, predictors: list[str]
) -> tuple[StudyDesign, dict[str, StudyDesign]]:
    """The design, which the user is told before the work starts.

    Where the data cannot tell whether a column marks batches, also the design by that column.
    """
    design, others = requested_design(request, data, X, y), {}
    if column := confounder(request, data, y, classify, design, predictors):
        others = {column.name: requested_design(request, data, X, y, column)}
    if column and column.certain:
        design = others.pop(column.name)
        data.note(
            f"Validating as with {column.option}: the error is clearly larger when that column is "
            "respected, or is shared by rows that agree in it. If new samples will share its "
            f"values with these, pass --drop {column.name}."
        )
    data.tell(f"Design: {design.describe()}")
    return design, others


def group_labels(request: Request, data: Dataset, designs: list[StudyDesign]) -> pd.Series | None:
    """What the report divides the rows by: a column that the user names, or else any batches."""
    if request.by is not None:
        return complete_column(data, request.by, "--by")
    for codes in (x.batches for x in designs if x.batches is not None and not x.only_copies):
        for name, column in data.table.items():
            if name == request.groups or (
                not request.groups and (pd.factorize(column)[0] == codes).all()
            ):
                return column
        return pd.Series(codes + 1, data.table.index, name="batch")
    return None


def same_column(data: Dataset, name: Hashable | None) -> pd.Series | None:
    """A column of the calibration set in the test set, if that has it in every row."""
    return column if (column := data.table.get(name)) is not None and column.notna().all() else None
