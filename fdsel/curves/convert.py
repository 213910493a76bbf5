"""From `Curves` back to the types that users hold."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdsel.curves.irregular import from_long
from fdsel.curves.layout import Layout
from fdsel.curves.read import Curves, axis_dimension, kind_of, read_curves, unwrap
from fdsel.curves.types import Argvals
from fdsel.numerics.arrays import Array, Indices

if TYPE_CHECKING:
    import xarray as xr
    from skfda import FDataGrid
    from skfda.representation import FDataIrregular


def as_curves(
    X: Any, argvals: Argvals = None, *, long: Sequence[Hashable] | None = None
) -> "FDataGrid | FDataIrregular":
    """Curves of any supported type as an `FDataGrid` with an ascending axis.

    For a table with a row per observation, `long` names its columns (sample, position, value).
    The result is then an `FDataIrregular` for `Resample`, with its `sample_names` in order of
    first appearance.

    >>> as_curves([[1.0, 2.0, 4.0]], argvals=[30, 20, 10]).data_matrix.ravel()
    array([4., 2., 1.])
    """
    from skfda import FDataGrid

    if long is not None:
        if argvals is not None:
            raise ValueError("A long table carries its own positions. Omit argvals.")
        return from_long(X, long)
    curves = read_curves(X, argvals)
    name = curves.layout.axis_name
    named = curves.samples is not None and not isinstance(curves.samples, pd.RangeIndex)
    return FDataGrid(
        curves.values,
        curves.axis,
        argument_names=(None if name == "argvals" else name,),
        sample_names=list(curves.samples) if named else None,  # type: ignore[arg-type]
    )


def to_xarray(X: Any, argvals: Argvals = None) -> "xr.DataArray":
    """Curves of any supported type as a `DataArray` (sample, axis) with an ascending axis.

    >>> to_xarray([[1.0, 2.0, 4.0]], argvals=[10, 20, 30]).dims
    ('sample', 'argvals')
    """
    import xarray as xr

    curves = read_curves(X, argvals)
    name = curves.layout.axis_name
    coords: dict[str, Any] = {name: curves.axis}
    if curves.samples is not None:
        coords["sample"] = curves.samples.to_numpy()
    return xr.DataArray(curves.values, coords, dims=("sample", name))


def as_kind(values: Array, layout: Layout, samples: pd.Index | None = None) -> Any:
    """New curves on `layout.axis`, in the type and column order that `layout` describes."""
    if layout.kind in ("grid", "basis"):
        return as_curves(Curves(values, layout, samples))
    if layout.kind == "xarray":
        return to_xarray(Curves(values, layout, samples))
    values = layout.to_input_order(values)
    if layout.kind == "frame":
        return pd.DataFrame(values, samples, layout.names or layout.input_axis)
    return values


def unit_of_axis(X: Any) -> dict[str, str]:
    """The attribute that states it, if any. Treated curves keep that, but not their signal's."""
    return {"axis_unit": X.attrs["axis_unit"]} if "axis_unit" in X.attrs else {}


def _in_fitted_unit(X: Any, curves: Curves) -> dict[str, str | None]:
    return dict.fromkeys(unit_of_axis(X), curves.layout.axis_unit)


def curves_like(X: Any, curves: Curves, values: Array) -> Any:
    """`values` on the same axis as X, in its type, column order and labels."""
    X, layout = unwrap(X), curves.layout
    kind = kind_of(X)
    if kind == "basis":
        return as_curves(Curves(values, layout, curves.samples)).to_basis(X.basis)
    if kind == "grid":  # ascending, since scikit-fda integrates a descending grid wrongly
        return X.copy(
            data_matrix=values,
            grid_points=layout.axis,
            domain_range=None if layout.order[0] else X.domain_range,
        )
    values = layout.to_input_order(values)
    if kind == "frame":
        table = pd.DataFrame(values, index=X.index, columns=X.columns, copy=False)
        table.attrs = unit_of_axis(X)
        return table
    if kind == "xarray":
        last = X.dims[-1] == axis_dimension(X, layout.axis_name)
        return X.copy(deep=False, data=values if last else values.T)
    return values


def features_like(X: Any, curves: Curves, values: Array, labels: Array, name: str) -> Any:
    """Features that are no longer curves: an array for an array, otherwise labelled columns."""
    kind = kind_of(unwrap(X))
    if kind == "array":
        return values
    if kind == "xarray":
        along = axis_dimension(X, curves.layout.axis_name)
        template = X.isel({along: 0}, drop=True).expand_dims({name: labels}, axis=-1)
        return template.copy(deep=False, data=values).assign_attrs(_in_fitted_unit(X, curves))
    return pd.DataFrame(values, index=curves.samples, columns=labels, copy=False)


def _is_irregular(dtype: object) -> bool:
    return type(dtype).__name__ == "FDataIrregularDType"


def take_rows(X: Any, rows: Indices) -> Any:
    """Some rows of X, in its own type."""
    # scikit-fda's FDataIrregular cannot be indexed through pandas.
    if isinstance(X, pd.Series) and _is_irregular(X.dtype):
        return pd.Series(X.array[rows], X.index[rows], name=X.name)
    if isinstance(X, pd.DataFrame) and any(map(_is_irregular, X.dtypes.tolist())):
        return pd.DataFrame({name: take_rows(x, rows) for name, x in X.items()}, X.index[rows])
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, Mapping):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if kind_of(X) == "xarray":
        along = axis_dimension(X) if X.ndim > 1 else None
        return X.isel({next(name for name in X.dims if name != along): rows})
    return (np.asarray(X) if isinstance(X, list | tuple) else X)[rows]
