"""Sample weights. They travel inside the study design, and so reach every step and fold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.convert import take_rows
from fdsel.curves.curve_response import is_curve
from fdsel.curves.labels import list_some
from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import as_floats, axis_dimension, kind_of
from fdsel.curves.response import check_lengths
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors, study_design

_NEGLIGIBLE = 1e-12  # of the largest weight


# X, y as it was given, and the groups; and the numbers of their rows, or None for all.
Arguments = tuple[Predictors, Any, Labels, Array | None]


def read_weights(sample_weight: ArrayLike, n: int) -> Array:
    """One finite weight per row, of which none is negative and the largest is 1."""
    weights = as_floats(np.asarray(sample_weight), "sample_weight")
    weights = np.full(n, weights) if weights.ndim == 0 else weights
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one dimension, but has shape {weights.shape}.")
    check_lengths(n, len(weights), "sample_weight")
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise ValueError(
            f"sample_weight is negative, NaN or inf in row {list_some(bad.tolist())}. Give 0 to "
            "leave a row out."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a weight.")
    return weights / weights.max()


def _row_count(X: Predictors) -> int:
    if isinstance(X, Mapping):
        return _row_count(next(iter(X.values())))
    if kind_of(X) == "xarray" and X.ndim > 1:
        return int(X.size // X.sizes[axis_dimension(X)])
    return len(X)


def drop_weightless(
    X: Predictors, y: ArrayLike | None, groups: Labels, sample_weight: ArrayLike | None
) -> tuple[Arguments, Array | None]:
    """Without the rows of weight 0, whose values are never checked; and the others' weights.

    Whatever is labelled is first put in the order of the rows of X.
    """
    y, groups, sample_weight = in_rows_of(X, y=y, groups=groups, sample_weight=sample_weight)
    if sample_weight is None or y is None:
        return (X, y, groups, None), None
    if not (isinstance(y, pd.Series | pd.DataFrame | pd.Categorical) or is_curve(y)):
        y = np.atleast_1d(np.asarray(y))
    weights = read_weights(sample_weight, len(y))
    if (weights > _NEGLIGIBLE).all():
        return (X, y, groups, None), weights
    rows = np.flatnonzero(weights > _NEGLIGIBLE)
    X = X if hasattr(X, "__getitem__") else np.asarray(X)
    for column in X.values() if isinstance(X, Mapping) else [X]:
        check_lengths(_row_count(column), len(y), "y")
    if groups is not None:
        check_lengths(len(y), len(groups), "groups")
        groups = groups.take(rows) if isinstance(groups, StudyDesign) else take_rows(groups, rows)
    return (take_rows(X, rows), take_rows(y, rows), groups, rows), weights[rows]


def weigh(
    X: Predictors,
    y: ArrayLike | None,
    groups: Labels,
    sample_weight: ArrayLike | None,
    *,
    classes: bool,
) -> Arguments:
    """The same, with a design as `groups` that holds the weights, in place of any that it had."""
    (X, y, groups, rows), weights = drop_weightless(X, y, groups, sample_weight)
    if weights is not None:
        labels = pd.Categorical(np.ravel(y)) if classes else y
        groups = study_design(X, labels, groups).weighted(weights)
    return (X, y, groups, rows)


def weighed_curves(
    X: Predictors, y: ArrayLike | None, groups: Labels, sample_weight: ArrayLike | None
) -> tuple[Predictors, ArrayLike | None, Array | None]:
    """X, y and the weights, for a step that needs no design, and perhaps no y."""
    y, sample_weight = in_rows_of(X, y=y, sample_weight=sample_weight)
    if sample_weight is None:
        return X, y, groups.weights if isinstance(groups, StudyDesign) else None
    X = X if hasattr(X, "__getitem__") else np.asarray(X)
    stand_in = np.zeros(_row_count(X)) if y is None else y
    (X, kept, _, _), weights = drop_weightless(X, stand_in, None, sample_weight)
    return X, None if y is None else kept, weights


def drawn(weights: Array | None, n: int) -> Indices:
    """Row numbers, each about as often as its weight says, for steps that take no weights."""
    if weights is None:
        return np.arange(n)
    return np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(n) + 0.5) / n)
