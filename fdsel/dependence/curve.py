"""Distance correlation at every point of the curves."""

from typing import TYPE_CHECKING

from fdsel.curves.chunked import ChunkedCurves, open_chunked
from fdsel.curves.layout import labelled_curve
from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import read_curves
from fdsel.curves.response import check_lengths, check_samples, group_means
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.dependence.variables import as_response, covariate_variable, read_variable
from fdsel.numerics.arrays import Array
from fdsel.numerics.dcov.correlation import MIN_SAMPLES, Variable, dcor_columns
from fdsel.study.samples import averaged_codes, design_of

if TYPE_CHECKING:
    import xarray as xr


def correlate(values: Array | ChunkedCurves, variable: Variable, n_jobs: int | None) -> Array:
    """The correlation of `variable` with each point, in memory or chunk by chunk."""
    if isinstance(values, ChunkedCurves):
        return values.map_columns(dcor_columns, variable)
    return dcor_columns(values, variable, n_jobs)


def dcor_curve(
    X: CurvesLike,
    y: Target,
    *,
    argvals: Argvals = None,
    groups: Groups = None,
    n_jobs: int | None = None,
) -> "xr.DataArray":
    """The bias-corrected squared distance correlation between y and X at each point of its axis.

    Args:
        X: Curves; also a Dask-backed DataArray or a Zarr array, which may exceed memory.
        y: Numbers, vectors (2-D), curves, or a factor (text, bool or categorical).
        argvals: The axis, where X is a bare array.
        groups: Labels of samples or of batches, or a `StudyDesign`. Only replicates are averaged.
            Without it, the rows are taken as they are.
        n_jobs: Threads; by default every core.

    Returns:
        A DataArray over the ascending axis. A constant channel gives 0.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> round(float(dcor_curve(tecator.curves, tecator.table["fat"]).max()), 2)
        0.25
    """
    y, groups = in_rows_of(X, y=y, groups=groups)
    curves = open_chunked(X, argvals) or read_curves(X, argvals)
    values = curves if isinstance(curves, ChunkedCurves) else curves.values
    response = read_variable("y", y)
    check_lengths(len(values), len(response.values), "y")
    codes = None
    if groups is not None:
        codes = averaged_codes(values, design_of(curves, as_response(response), groups))
    if codes is not None:
        values, response = group_means(values, codes), response.per_group(codes)
    check_samples(len(response.values), MIN_SAMPLES, "dcor_curve", codes)
    return labelled_curve(correlate(values, covariate_variable(response), n_jobs), curves.layout)
