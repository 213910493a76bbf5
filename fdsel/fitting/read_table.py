"""From the arguments of `fit` to the calibration set of a method on mixed covariates."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.covariates import (
    Covariate,
    has_names,
    named_columns,
    read_covariate,
    same_length,
)
from fdsel.curves.labels import near_matches
from fdsel.curves.options import check_range
from fdsel.curves.response import check_samples
from fdsel.curves.types import Data, Groups, Target
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.imputation import fill_covariate
from fdsel.fitting.outliers import split_responses
from fdsel.fitting.read_curves import ResponseReader, require_samples
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.folds import duplicate_codes
from fdsel.prediction.layout import Input, Inputs
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.study.labels import split_by
from fdsel.study.rows import row_names
from fdsel.study.samples import as_clusters
from fdsel.study.weights import drop_weightless


def check_names(data: CalibrationSet, option: str, names: Collection[Hashable]) -> None:
    """Refuse an option that names a column which X lacks."""
    if isinstance(names, str):
        raise TypeError(f"{option} must be a list of column names: write [{names!r}].")
    columns = data.layout.names or ()
    for name in names:
        if name not in columns:
            hint = near_matches(name, columns)
            raise ValueError(f"{option} names {name!r}, which is not a column of X. {hint}")


def check_periods(data: CalibrationSet, periods: Mapping[Hashable, float]) -> None:
    """Refuse a period that is not positive, or whose column holds no numbers."""
    check_names(data, "periods", periods)
    for item in (item for item in data.layout.items if item.name in periods):
        check_range(f"The period of {item.name!r}", periods[item.name], 1e-300)
        if item.kind != "scalar":
            raise ValueError(f"periods names {item.name!r}, which is not a numeric column.")


def _as_input(covariate: Covariate, holes: bool) -> tuple[Input, Array]:
    """With `holes`, missing numbers and labels are imputed.

    A column without any value becomes a constant, as a fold may hold none of its few.
    """
    column, values, filling, levels = covariate.column, covariate.values, None, None
    if holes and values.ndim == 1:
        if covariate.missing.all():
            values = np.zeros(len(values))
        else:
            filled, filling = fill_covariate(covariate)
            values = filled.values
    if column.kind == "factor":
        levels, codes = np.unique(values, return_inverse=True)
        values = codes.astype(np.float64)
    item = Input(column.name, column.kind, column.layout, levels, filling=filling)
    return item, values.reshape(len(values), -1)


def _with_covariates(
    data: CalibrationSet, covariates: list[Covariate], holes: bool
) -> CalibrationSet:
    items, inputs = zip(*(_as_input(covariate, holes) for covariate in covariates), strict=True)
    return replace(data, layout=replace(data.layout, items=items), inputs=inputs)


def _table_design(data: CalibrationSet, groups: Groups, names: Array | None) -> StudyDesign:
    """Scans of one sample are averaged only where their other covariates agree."""
    design = find_design(data.values, data.response, groups, names=names)
    kinds = [(item.kind, x) for item, x in zip(data.layout.items, data.inputs, strict=True)]
    if design.replicates is not None:
        fixed = [x for kind, x in kinds if kind == "factor"]
        by_reference = split_by(design.samples, duplicate_codes(data.response.columns()))
        if len(np.unique(by_reference)) > design.n_samples:  # any covariate may be why they differ
            fixed = [x for kind, x in kinds if kind != "curve"]
        finer = split_by(design.samples, duplicate_codes(np.hstack(fixed))) if fixed else None
        if finer is not None and finer.max() + 1 > design.n_samples:
            design = as_clusters(design, finer)
    if design.twins is not None:  # they were found on the first curve alone
        rows = standardize(np.hstack(data.inputs)).round(9) + 0.0
        twins = split_by(split_by(design.twins, design.samples), duplicate_codes(rows))
        design = replace(design, twins=pd.factorize(twins)[0])
    return design


def read_table_set(
    X: Data,
    y: Target,
    groups: Groups,
    sample_weight: ArrayLike | None,
    read_response: ResponseReader,
    *,
    least: int,
    owner: str,
    robust: bool,
    exclude: Collection[Hashable] = (),
    holes: bool = False,
) -> CalibrationSet:
    """As `read_curve_set`, for a table without its `exclude`d columns, and for one response.

    If `robust`, outliers are set aside. With `holes`, scalars and labels may be missing. Their
    imputation, and the levels of factors, are learnt from the rows that stay.
    """
    (X, y, groups, kept), weights = drop_weightless(X, y, groups, sample_weight)
    table = named_columns(X)
    covariates = same_length(
        read_covariate(name, x, holes=holes) for name, x in table.items() if name not in exclude
    )
    if not covariates:
        raise ValueError("Every column of X is excluded. Leave at least one.")
    n = len(covariates[0].values)
    if kept is None:  # where weights of 0 dropped rows, the checks of y give the better message
        check_samples(n, least, owner)
    rows, layout = np.arange(n) if kept is None else kept, Inputs((), True, (*table,), has_names(X))
    data = CalibrationSet(layout, (), read_response(y, n), StudyDesign(np.arange(n)), rows)
    data = _with_covariates(data, covariates, holes)
    design = _table_design(data, groups, row_names(X, None))
    data = replace(data, design=design if weights is None else design.weighted(weights)).distinct()
    (data,) = split_responses(require_samples(data, least, owner), robust=robust, least=least)
    if len(data) == n:
        return data
    staying = np.searchsorted(rows, data.rows)
    return _with_covariates(data, [replace(c, values=c.values[staying]) for c in covariates], holes)
