"""A response that is a curve."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.covariates import covariate_kind
from fdsel.curves.gridding import Gridded, read_gridded
from fdsel.curves.labels import list_some
from fdsel.curves.layout import Layout
from fdsel.curves.read import kind_of, unwrap
from fdsel.curves.response import check_lengths
from fdsel.numerics.arrays import Array, root_mean_square
from fdsel.numerics.holes.rough import rough_fill
from fdsel.numerics.pca import principal_axes


def is_curve(y: Any) -> bool:
    """Whether y is a scikit-fda object, or a table whose columns are labelled by an axis."""
    kind = kind_of(y := unwrap(y))
    if kind in ("frame", "xarray"):
        return y.ndim == 2 and y.shape[1] > 1 and covariate_kind(y) == "curve"
    return kind != "array"


def read_curve_response(y: Any) -> Gridded:
    """The curves on one grid, with NaN for holes. Each must have a value somewhere."""
    try:
        curves = read_gridded(y)
    except ValueError as error:
        raise ValueError(f"y: {error}") from error
    if len(empty := np.flatnonzero(np.isnan(curves.values).all(axis=1))):
        names = empty if curves.samples is None else curves.samples[empty]
        raise ValueError(f"y has no value for sample {list_some(list(names))}. Drop those samples.")
    if not (np.fmax.reduce(curves.values) > np.fmin.reduce(curves.values)).any():
        raise ValueError("y is constant, so there is nothing to predict. Check the response.")
    kind = "grid" if kind_of(unwrap(y)) == "irregular" else curves.layout.kind
    return replace(curves, layout=replace(curves.layout, kind=kind))


def leading_score(curves: Gridded, new: Any = None) -> Array:
    """The first principal score, which stands for the curves in the study design and in folds.

    With `new` curves, it gives theirs on the same component.
    """
    values = rough_fill(curves.values, axis := curves.layout.axis)
    center, unit = values.mean(axis=0), np.ptp(values, axis=0).max()
    component = principal_axes((values - center) / unit, 1)[0][:, 0]
    values = values if new is None else rough_fill(on_axis(new, curves.layout), axis)
    return ((values - center) / unit @ component).round(12)


def is_functional(y: Any) -> bool:
    """Whether y is a scikit-fda object, and so cannot be read as several responses."""
    return is_curve(y) and kind_of(unwrap(y)) not in ("frame", "xarray")


def stand_in(y: Any) -> Array:
    """The `leading_score` of curves in any form."""
    return leading_score(read_curve_response(y))


def on_axis(y: Any, layout: Layout) -> Array:
    """Curves of any form at the points of a fitted response, with NaN for holes."""
    return read_gridded(y, None, layout.axis, fitted=layout).values


def curve_r2(truth: Array, predicted: Array, weights: ArrayLike | None = None) -> float:
    """The share of the variance around the mean curve that is explained. `truth` may hold NaN."""
    check_lengths(len(predicted), len(truth), "y")
    counts = np.isfinite(truth) * (1.0 if weights is None else np.asarray(weights, float)[:, None])
    truth = np.nan_to_num(truth)
    mean = np.sum(counts * truth, axis=0) / np.maximum(counts.sum(axis=0), 1e-300)
    left, total = (root_mean_square((truth - x).ravel(), counts.ravel()) for x in (predicted, mean))
    return 1 - (left / total) ** 2 if total else float("nan")
