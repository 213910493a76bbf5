"""Curves with holes, sparse visits or other axes, onto one grid."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from fdsel.curves.convert import as_curves, as_kind, curves_like
from fdsel.curves.covariates import (
    covariate_kind,
    is_mixed,
    named_columns,
    naming_column,
    read_covariate,
)
from fdsel.curves.cubes import OUTPUT, map_pixels, on_complete_rows
from fdsel.curves.gridding import read_gridded
from fdsel.curves.labels import near_matches
from fdsel.curves.layout import Layout
from fdsel.curves.read import (
    Curves,
    as_floats,
    axis_dimension,
    axis_name_in,
    is_mapped,
    kind_of,
    read_layout,
    unwrap,
)
from fdsel.curves.response import group_codes
from fdsel.curves.types import Argvals, CurvesLike, Data, Grid, Groups, Target
from fdsel.estimator.base import adopt
from fdsel.estimator.curves import CurveEstimator
from fdsel.fitting.imputation import fill_covariate
from fdsel.fitting.limits import fit_scale
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.filling import CurveImputation, FactorImputation, ScalarImputation
from fdsel.prediction.gathering import Placement, placement, read_with_holes
from fdsel.prediction.layout import CURVES, Features, Input, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.preprocessing.holes import curve_input

if TYPE_CHECKING:
    import xarray as xr

_OWNER = "Resample"


def _plain_input(name: Hashable, data: CurvesLike) -> Input | None:
    """None for what no model could read either, so that the next step may exclude or refuse it."""
    try:
        filling = fill_covariate(covariate := read_covariate(name, data, holes=True))[1]
    except (TypeError, ValueError):
        return None
    levels = np.sort(filling.labels) if isinstance(filling, FactorImputation) else None
    return Input(name, covariate.column.kind, None, levels, filling=filling)


def _plain_column(item: Input, data: CurvesLike) -> CurvesLike:
    covariate = read_covariate(item.name, data, item.kind, holes=True)
    if not covariate.missing.any():
        return data
    if isinstance(item.filling, FactorImputation):
        values = np.where(covariate.missing, item.filling.labels[0], covariate.values).astype(str)
    elif isinstance(item.filling, ScalarImputation):
        values = np.where(covariate.missing, item.filling.value, covariate.values)
    return pd.Series(values, data.index, name=data.name) if isinstance(data, pd.Series) else values


def _parts(item: Input) -> tuple[Layout, CurveImputation, Array]:
    if item.layout is None or not isinstance(item.filling, CurveImputation):
        raise ValueError(f"This Resample holds no filling for {item.name!r}. Fit it again.")
    return item.layout, item.filling, np.ones(item.size, bool)


def _filled_curves(item: Input, X: CurvesLike) -> tuple[Curves, Placement]:
    layout, filling, every = _parts(item)
    given, plan, samples = read_with_holes(X, layout, filling, every, _OWNER)
    with single_blas():
        return Curves(filling.law.fill(plan.gather(given)), layout, samples), plan


def _curve_column(item: Input, data: CurvesLike, index: pd.Index | None) -> CurvesLike:
    """Ascending, and in a type that the next step takes for the same kind of covariate."""
    with naming_column(item.name):
        curves = _filled_curves(item, data)[0]
    layout = curves.layout
    if index is not None:
        return pd.Series(as_curves(Curves(curves.values, layout)), index)
    if not layout.labelled:
        return pd.DataFrame(curves.values, curves.samples, layout.names)
    if layout.kind == "grid" or np.array_equal(layout.axis, np.arange(item.size)):
        return as_curves(curves)
    return pd.DataFrame(curves.values, curves.samples, layout.axis)


def _on_pixels(item: Input, plan: Placement, given: Array) -> Array:
    layout, filling, _ = _parts(item)
    filled = on_complete_rows(filling.law.fill, plan.gather(as_floats(given)), holes=[True])
    return layout.to_input_order(filled)


def _filled_cube(item: Input, X: "xr.DataArray") -> "xr.DataArray":
    layout, filling, every = _parts(item)
    new = read_layout(X, axis_name=axis_name_in(X, filling.source or layout))
    plan, along = placement(new, layout, filling, every, _OWNER), axis_dimension(X, new.axis_name)
    image = map_pixels(partial(_on_pixels, item, plan), [(X, along)], item.size, item.size)
    image = image.rename({OUTPUT: along}).transpose(*X.dims)
    return image.assign_coords({along: layout.input_axis} if layout.labelled else {})


class Resample(TransformerMixin, CurveEstimator):
    """Puts curves on one grid, and fills their holes with what the training curves suggest.

    X may have NaN, be an `FDataIrregular`, or lie on another axis than in `fit`. In a table of
    mixed covariates each curve is filled, a scalar gets its median and a factor its commonest
    level. Complete curves on the grid pass through unchanged. In a dense curve only the holes
    change; a sparse one, seen at a few visits, becomes its expected smooth course.

    As the first step of `make_pipeline`, it also widens the intervals of `predict_table`, which
    then tells the share that was `filled`, and whether a prediction `rests_on_filling`.

    Args:
        grid: The positions, or their number; for a table, also a dict of those by column. By
            default the curves' own axis, or an even grid where they share none.
        argvals: The axis, where the curves are a bare array.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> whole = load_tecator().frame
        >>> holes = whole.copy()
        >>> holes.iloc[0, 40:45] = np.nan
        >>> np.allclose(Resample().fit_transform(holes), whole, atol=1e-3)
        True
    """

    _supervised = False

    def __init__(
        self, *, grid: "Grid | Mapping[Hashable, Grid]" = None, argvals: Argvals = None
    ) -> None:
        self.grid = grid
        self.argvals = argvals

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _curve_input(
        self, name: Hashable, X: CurvesLike, groups: Groups, table: bool
    ) -> tuple[Input, Array]:
        grid, argvals = self.grid, self.argvals
        if table and covariate_kind(X) == "curve":
            argvals = None
        elif table and argvals is None and not isinstance(grid, Mapping):
            grid = None  # a block of numbers lies on no axis
        curves = read_gridded(X, argvals, grid.get(name) if isinstance(grid, Mapping) else grid)
        kind = "multivariate" if table and not curves.layout.labelled else "curve"
        return curve_input(name, kind, curves, group_codes(groups, len(curves.values)))

    def fit(self, X: Data, y: "Target | None" = None, groups: Groups = None) -> Self:
        """Learn the grid and the filling. `y` is ignored; `groups` keeps replicates together."""
        columns, covariates = named_columns(X) if (table := is_mixed(X)) else {}, []
        on_axes = [name for name, x in columns.items() if _is_block(x)]
        by_column = self.grid if isinstance(self.grid, Mapping) else {}
        for name in by_column:
            if name not in on_axes:
                hint = near_matches(name, on_axes, "curves")
                raise ValueError(f"grid names {name!r}, which is no curve in a table X. {hint}")
        with single_blas():
            if not table:
                covariates.append(self._curve_input(CURVES, X, groups, False))
            for name in on_axes:
                with naming_column(name):
                    covariates.append(self._curve_input(name, unwrap(columns[name]), groups, True))
        scales = [
            fit_scale(k, x, values) for k, (x, values) in enumerate(covariates) if x.kind == "curve"
        ]
        plain = (_plain_input(name, x) for name, x in columns.items() if name not in on_axes)
        if not (items := (*(item for item, _ in covariates), *filter(None, plain))):
            raise ValueError("X has no column of numbers, labels or curves with any value in it.")
        features = tuple(
            Features(k, (), item.layout is not None, item.name if table else None)
            for k, item in enumerate(items)
        )
        layout = Inputs(items, table, tuple(columns) if table else None)
        adopt(self, Recipe(layout, features, (), Screen(tuple(scales))))
        return self

    @property
    def grid_(self) -> Array | dict[Hashable, Array]:
        """The ascending positions; for a table, those of each curve by name."""
        layout = self._recipe.layout
        grids = {item.name: item.layout.axis for item in layout.items if item.layout is not None}
        return grids if layout.table else grids[CURVES]

    def _filled_table(self, X: Data) -> Data:
        if not is_mixed(X):
            raise ValueError("Resample was fitted on a table of covariates. Pass a table again.")
        columns, index = named_columns(X), X.index if isinstance(X, pd.DataFrame) else None
        filled = dict(columns.items())
        for item in (item for item in self.recipe_.layout.items if item.name in columns):
            if item.layout is None:
                filled[item.name] = _plain_column(item, columns[item.name])
            else:
                filled[item.name] = _curve_column(item, columns[item.name], index)
        return filled if index is None else pd.DataFrame(filled, index)

    def transform(self, X: Data) -> Data:
        """The filled curves, in a type that carries their axis if that is a new one."""
        if self._recipe.layout.table:
            return self._filled_table(X)
        if is_mapped(X):
            return _filled_cube(self.recipe_.layout.items[0], X)
        curves, plan = _filled_curves(self.recipe_.layout.items[0], X)
        values, layout, kind = np.array(curves.values), curves.layout, kind_of(unwrap(X))
        if self._wants_table():  # scikit-learn will label the columns in the order seen in fit
            return pd.DataFrame(layout.to_input_order(values), index=curves.samples)
        in_place = plan.placer is None and plan.coverage.sources is None
        if in_place and kind not in ("irregular", "basis"):
            return curves_like(X, Curves(values, plan.coverage.layout, curves.samples), values)
        return as_kind(values, layout, curves.samples)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The positions of the grid, as text; or the columns of a table."""
        layout = self._recipe.layout
        if layout.table:
            return np.array(layout.names, object)
        names, (grid, filling, _) = self._input_names(input_features), _parts(layout.items[0])
        return names if filling.source is None else grid.feature_names()


def _is_block(column: CurvesLike) -> bool:
    return covariate_kind(unwrap(column)) in ("curve", "multivariate")
