"""A calibration set without its spectral and reference outliers."""

import warnings
from dataclasses import replace

import numpy as np

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, varies
from fdsel.numerics.threads import single_blas
from fdsel.outliers.rule import Outliers, TooManyOutliers, describe, outlier_reasons

_MOST_LEVELS = 100  # a column of names must not make the search for outliers cubic in the rows
_REMEDY = "or fit them with robust=False (--keep-all)"


def _indicators(codes: Array) -> Array:
    """A column for each of a factor's commonest levels."""
    common = np.argsort(-np.bincount(codes[:, 0].astype(np.intp)), kind="stable")[:_MOST_LEVELS]
    return (codes == common).astype(np.float64)


def _reasons(data: CalibrationSet) -> Array:
    curves, columns, inputs = [], [], (data.values,) if data.leading else data.inputs
    for item, table in zip(data.layout.items, inputs, strict=True):
        if item.kind == "curve":
            curves.append(table[:, item.allowed] if len(item.ignored) else table)
        else:
            columns.append(_indicators(table) if item.kind == "factor" else table)
    with single_blas():
        return outlier_reasons(curves, columns, data.response, data.design)


def without_rows(data: CalibrationSet, reasons: Array, least: int) -> CalibrationSet:
    """One response's set, less the rows that have a reason. It warns of them, or refuses."""
    outliers, kept = Outliers.of(reasons, data.rows), np.flatnonzero(reasons == "")
    if not (count := len(outliers.rows)):
        return data
    reported = data.reported(outliers)
    named, name = describe(reported.rows.tolist(), reported.reasons), data.names[0] or "y"
    samples = len(np.unique(data.design.samples[kept]))
    y = data.response.values
    if count > len(kept) or samples < least or varies(y) > varies(y[kept]):
        raise TooManyOutliers(
            f"{count} of the {len(data)} rows with a value of {name} look wrong, which is too many "
            f"to go on: row {named}. Correct or remove them, {_REMEDY}.",
            reported,
        )
    if not data.design.refit:
        message = f"Set aside {len(reported.rows)} row(s) in fitting {name}: row {named}."
        warnings.warn(f"{message} Check them, {_REMEDY}.", stacklevel=5)
    return replace(data.take(kept), outliers=outliers)


def split_responses(data: CalibrationSet, *, robust: bool, least: int) -> list[CalibrationSet]:
    """A set for each response; if `robust`, without its outliers. The `least` samples must stay."""
    if not robust:
        return data.each_response()
    reasons, known = _reasons(data), (rows for rows, _ in data.response.each())
    return [
        without_rows(one, reasons[rows, k], least)
        for k, (one, rows) in enumerate(zip(data.each_response(), known, strict=True))
    ]
