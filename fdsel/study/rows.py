"""The study design of any X that an estimator takes."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.covariates import covariate_kind, is_mixed, named_columns
from fdsel.curves.curve_response import is_functional, stand_in
from fdsel.curves.gridding import roughly_filled
from fdsel.curves.layout import Layout
from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import Curves, as_floats, kind_of, read_curves, unwrap
from fdsel.curves.response import any_response, is_labels
from fdsel.numerics.arrays import Array, standardize
from fdsel.study.adjusting import adjusting_columns
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels, find_design

# An array, frame, DataArray, Dataset, dict or scikit-fda object: they share no protocol.
Predictors = Any


def _with_default_labels(X: Predictors) -> Predictors:
    """Columns called 0..p-1 are a bare table, whether they are integers, floats or text."""
    if isinstance(X, pd.DataFrame) and X.shape[1] > 1:
        numbers = all(getattr(dtype, "kind", "") in ("f", "i", "u") for dtype in set(X.dtypes))
        labels = [str(label).removesuffix(".0").removeprefix("x") for label in X.columns]
        if numbers and labels == [str(k) for k in range(X.shape[1])]:
            return X.set_axis(pd.RangeIndex(X.shape[1]), axis=1)
    return X


def main_column(X: Predictors) -> Predictors:
    """X itself; for mixed covariates, their first functional column, or None."""
    X = _with_default_labels(X)
    if not is_mixed(X):
        return X
    columns = (column for _, column in named_columns(X).items())
    return next((x for x in columns if covariate_kind(unwrap(x)) == "curve"), None)


def main_curves(
    X: Predictors, argvals: ArrayLike | None = None, fitted: Layout | None = None
) -> Curves | None:
    """The `main_column` as curves. Any holes are filled roughly: no model is to learn from them."""
    if (X := main_column(X)) is None:
        return None
    if kind_of(unwrap(X)) != "irregular":
        with suppress(ValueError):  # a fault other than holes or another axis is raised again
            return read_curves(X, argvals, fitted=fitted, strict=False)
    return roughly_filled(X, argvals, fitted)


def _as_numbers(column: Predictors) -> Array:
    if np.ndim(column) > 1:
        return as_floats(column)
    if np.asarray(column).dtype.kind in "iuf":
        return as_floats(np.asarray(column))
    return pd.factorize(np.asarray(column, object).astype(str), sort=True)[0].astype(np.float64)


def row_values(X: Predictors, curves: Curves | None) -> Array:
    """What tells rows apart: their `main_curves`, or else every column, standardised."""
    if curves is not None:
        return curves.values
    table = np.column_stack([_as_numbers(column) for _, column in named_columns(X).items()])
    return standardize(np.nan_to_num(table, posinf=0, neginf=0))


def row_names(X: Predictors, curves: Curves | None) -> Array | None:
    """The rows' own labels if they are text. Numbers repeat whenever tables are stacked."""
    index = X.index if isinstance(X, pd.DataFrame) else curves.samples if curves else None
    if index is None or index.nlevels > 1 or not is_labels(index):
        return None
    return index.to_numpy()


def adjusted_design(X: Predictors, y: ArrayLike, groups: Labels, adjust: Predictors) -> StudyDesign:
    """The design, holding the covariates to `adjust` for, so that they follow its rows."""
    design = study_design(X, y, groups)
    return replace(design, adjust=adjusting_columns(X, len(design), adjust))


def study_design(
    X: Predictors,
    y: ArrayLike,
    groups: Labels = None,
    *,
    names: ArrayLike | None = None,
    time: ArrayLike | None = None,
    replicates: bool = True,
    series: bool | None = None,
) -> StudyDesign:
    """Find which rows are scans of one sample, share a batch, or form a series.

    Args:
        X: Curves, or mixed covariates.
        y: Numbers, several columns of them, or classes (text, bool or categorical).
        groups: Labels of samples or of batches; the references tell which.
        names: The rows' names, such as "s1_a" and "s1_b". By default the index of X, if text.
        time: Numbers or dates that put the rows in order.
        replicates: False takes no replicates from names or values. Exact duplicates and `groups`
            still count.
        series: True or False says whether the rows, as they stand, are a series.

    Returns:
        A `StudyDesign`, to pass as `groups=` to `evaluate`, `stability` or any `fit`.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> study_design(tecator.frame, tecator.table["fat"]).describe()
        '215 rows of 193 samples (from duplicate spectra)'
    """
    if isinstance(groups, StudyDesign) and (series is not None or not replicates):
        raise ValueError(
            "A StudyDesign already fixes the replicates and the order. Give series and replicates "
            "to the call that made it."
        )
    y, groups, names, time = in_rows_of(X, y=y, groups=groups, names=names, time=time)
    curves = main_curves(X)
    values = row_values(X, curves)
    return find_design(
        values,
        any_response(stand_in(y) if is_functional(y) else y, len(values), gaps=True),
        groups,
        names=row_names(X, curves) if names is None else names,
        time=time,
        replicates=replicates,
        series=series,
    )
