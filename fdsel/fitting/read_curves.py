"""From the arguments of `fit` to the calibration set of a method on curves."""

from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.chunked import ChunkedCurves, open_chunked
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import read_curves
from fdsel.curves.response import Response, check_samples, response_names
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array
from fdsel.prediction.layout import Inputs
from fdsel.study.samples import design_of
from fdsel.study.weights import drop_weightless

ResponseReader = Callable[[Target, int], Response]


def require_samples(data: CalibrationSet, least: int, owner: str) -> CalibrationSet:
    """The set itself, if each response has the `least` number of samples that `owner` needs."""
    for name, (rows, _) in zip(data.names, data.response.each(), strict=True):
        whole = len(rows) == len(data)
        design = data.design if whole else data.design.take(rows)
        whose = owner if whole else f"For {name!r}, {owner}"
        check_samples(design.n_samples, least, whose, design.replicates)
    return data


def read_curve_set(
    X: CurvesLike,
    y: Target,
    groups: Groups,
    sample_weight: ArrayLike | None,
    read_response: ResponseReader,
    *,
    least: int,
    owner: str,
    argvals: Argvals = None,
    exclude: Ranges | None = None,
    ranges: Ranges | None = None,
    strict: bool = True,
    chunked: bool = False,
) -> CalibrationSet:
    """Check the curves and the response, and find the study design.

    Rows of weight 0 and repeated copies are left out. Fewer than the `least` number of samples are
    refused in the name of `owner`. Unless `strict`, the columns' labels need not form an axis.
    With `chunked`, curves beyond memory stay where they are, and the set can only be `averaged`.
    """
    (X, y, groups, kept), weights = drop_weightless(X, y, groups, sample_weight)
    curves = (chunked and open_chunked(X, argvals)) or read_curves(X, argvals, strict=strict)
    n = len(curves.values)
    if kept is None:  # where weights of 0 dropped rows, the checks of y give the better message
        check_samples(n, least, owner)
    response = read_response(y, n)
    design = design_of(curves, response, groups)
    several = response.values.ndim > 1
    data = CalibrationSet(
        Inputs.of_curves(curves.layout, allowed_points(curves.layout.axis, exclude, ranges)),
        (cast(Array, curves) if isinstance(curves, ChunkedCurves) else curves.values,),
        response,
        design if weights is None else design.weighted(weights),
        np.arange(n) if kept is None else kept,
        tuple(response_names(y, response.values.shape[1])) if several else (None,),
    )
    return require_samples(
        data if isinstance(curves, ChunkedCurves) else data.distinct(), least, owner
    )
