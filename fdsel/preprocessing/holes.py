"""Learning how to fill one set of curves."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fdsel.curves.gridding import Gridded
from fdsel.numerics.arrays import Array, Indices, rounded, spread_rows
from fdsel.numerics.folds import duplicate_codes, merge_codes
from fdsel.numerics.holes.dense import learn_dense
from fdsel.numerics.holes.gaussian_model import GaussianModel
from fdsel.numerics.holes.rough import rough_fill
from fdsel.numerics.holes.sparse import learn_sparse
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.layout import Input

_MOST_DENSE, _MOST_SPARSE = 1000, 5000  # rows that are learned from
_MUCH_FILLED = 0.25
_ERROR_ROWS, _ERROR_COMPONENTS = 200, 24


def _usual_errors(law: GaussianModel, values: Array) -> Array:
    """A root of the mean covariance of the errors of filling; empty where little was filled."""
    size = values.shape[1]
    if np.isnan(values).mean() < _MUCH_FILLED:
        return np.empty((size, 0))
    errors = law.errors(values[spread_rows(len(values), _ERROR_ROWS)], 0).reshape(-1, size)
    axes, singular = principal_axes(
        errors / (unit := np.abs(errors).max() or 1.0), _ERROR_COMPONENTS
    )
    return rounded(axes * singular * unit / np.sqrt(len(errors)), 6)


def _start(curves: Gridded, values: Array) -> Array:
    if curves.layout.labelled or curves.layout.names is None:
        return rough_fill(values, curves.layout.axis)
    # Columns that go by name may each have their own units.
    means = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    return np.where(np.isnan(values), means, values)


def curve_input(
    name: Hashable, kind: str, curves: Gridded, groups: Indices | None
) -> tuple[Input, Array]:
    """An input that fills curves like these, and a rough filling of those that it learned from."""
    shares = np.isnan(curves.values).mean(axis=1)
    rows = np.flatnonzero(shares < 1)
    # By rank, so that the order of the rows does not matter.
    rows = rows[np.argsort(np.nanmean(curves.values[rows], axis=1), kind="stable")]
    rows = rows[spread_rows(len(rows), _MOST_SPARSE if curves.reach is None else _MOST_DENSE)]
    values, axis = curves.values[rows], curves.layout.axis
    start = _start(curves, values)
    if curves.reach is None:
        law = learn_sparse(values, axis)
    else:
        units = duplicate_codes(start)
        if groups is not None and len(np.unique(groups[rows])) >= min(len(rows) // 10, 20):
            units = merge_codes(units, pd.factorize(groups[rows])[0])
        law = learn_dense(values, start, pd.factorize(units)[0])
    usual = float(np.quantile(shares[rows], 0.99, method="higher"))
    filling = CurveImputation(law, curves.reach, usual, _usual_errors(law, values), curves.source)
    return Input(name, kind, curves.layout, filling=filling), start
