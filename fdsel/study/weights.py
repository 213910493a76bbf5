"""Sample weights. They travel inside the study design, and so reach every step and fold."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.convert import take_rows
from fdsel.curves.labels import list_some
from fdsel.curves.read import as_floats
from fdsel.curves.response import check_lengths
from fdsel.numerics.arrays import Array
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors, main_curves, row_values, study_design

_NEGLIGIBLE = 1e-12  # of the largest weight


class Weighed(NamedTuple):
    """What is left for a fit: the `rows` with any weight, or None for all."""

    X: Predictors
    y: ArrayLike
    groups: Labels
    rows: Array | None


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


def weigh(
    X: Predictors, y: ArrayLike, groups: Labels, sample_weight: ArrayLike | None, *, classes: bool
) -> Weighed:
    """Without the rows of weight 0, and with a design as `groups` that holds the weights."""
    if sample_weight is None or y is None:
        return Weighed(X, y, groups, None)
    y = y if isinstance(y, pd.Series | pd.DataFrame) else np.atleast_1d(np.asarray(y))
    weights, rows = read_weights(sample_weight, len(y)), None
    if not (weights > _NEGLIGIBLE).all():
        rows = np.flatnonzero(weights > _NEGLIGIBLE)
        check_lengths(len(row_values(X, main_curves(X))), len(y), "y")
        if groups is not None:
            check_lengths(len(y), len(groups), "groups")  # type: ignore[arg-type]
            groups = (
                groups.take(rows) if isinstance(groups, StudyDesign) else take_rows(groups, rows)
            )
        X, y, weights = take_rows(X, rows), take_rows(y, rows), weights[rows]
    design = study_design(X, pd.Categorical(np.ravel(y)) if classes else y, groups)
    given = 1.0 if design.weights is None else design.weights
    return Weighed(X, y, design.weighted(given * weights), rows)


def drawn(weights: Array | None, n: int) -> Array:
    """Row numbers, each about as often as its weight says, for steps that take no weights."""
    if weights is None:
        return np.arange(n)
    return np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(n) + 0.5) / n)
