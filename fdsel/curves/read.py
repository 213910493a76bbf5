"""The one place where curves of any type become `Curves`."""

import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.labels import label_positions, list_some
from fdsel.curves.layout import Layout, align, differing_positions, sorted_layout
from fdsel.curves.types import Argvals, CurvesLike
from fdsel.numerics.arrays import Array

_AXIS_NAMES = ("argvals", "wavelength", "wavelengths", "wavenumber", "wavenumbers", "band", "nm")
_TYPES = [
    ("xarray", "xarray", "DataArray"),
    ("grid", "skfda.representation.grid", "FDataGrid"),
    ("basis", "skfda.representation.basis._fdatabasis", "FDataBasis"),
    ("irregular", "skfda.representation.irregular", "FDataIrregular"),
]
USE_RESAMPLE = "fdsel.make_pipeline(fdsel.Resample(), model)"
_NONE_SELECTED = (
    " No point was selected, if X comes from a selector. Add samples, raise its alpha (--alpha), "
    "or use LMDCRegressorCV or LMDCClassifierCV (--method cv)."
)


@dataclass(frozen=True)
class Curves:
    """Finite float64 `values` (n, p) on `layout.axis`. Never written to: it may be the user's."""

    values: Array
    layout: Layout
    samples: pd.Index | None = None

    @property
    def axis(self) -> Array:
        """The ascending argvals."""
        return self.layout.axis


def kind_of(X: Any) -> str:
    """The type of X, found without importing libraries that the user has not."""
    if isinstance(X, np.ndarray):
        return "array"
    if isinstance(X, pd.DataFrame):
        return "frame"
    for kind, module, name in _TYPES:
        if isinstance(X, getattr(sys.modules.get(module), name, ())):
            return kind
    return "array"


def is_sparse(X: object) -> bool:
    """Whether X is one of SciPy's sparse arrays, found without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def unwrap(X: Any) -> Any:
    """The curves inside a functional column, and anything else as it is."""
    column = X.iloc[:, 0] if isinstance(X, pd.DataFrame) and X.shape[1] == 1 else X
    if isinstance(column, pd.Series) and kind_of(column.array) != "array":
        return column.array
    return X


def is_mapped(X: Any) -> bool:
    """Whether X is an image cube or is backed by Dask, and so is worked on block by block."""
    return kind_of(X) == "xarray" and (X.ndim > 2 or X.chunks is not None)


def axis_dimension(X: Any, preferred: str | None = None) -> Any:
    """The dimension of a DataArray that runs along the curves: by its name, or else the last."""
    for name in (preferred, *_AXIS_NAMES):
        for dimension in X.dims:
            if str(dimension).lower() == str(name).lower():
                return dimension
    return X.dims[-1]


def axis_name_in(X: Any, fitted: Layout) -> str:
    """Which dimension of X runs along a fitted axis: by its name, its labels or its length."""
    known = (fitted.axis_name.lower(), *_AXIS_NAMES)
    if kind_of(X) != "xarray" or any(str(name).lower() in known for name in X.dims):
        return fitted.axis_name

    def likeness(name: Hashable) -> tuple[int, bool]:
        labels = X[name].to_numpy() if name in X.coords and fitted.labelled else np.empty(0)
        shared = np.isin(fitted.axis, labels).sum() if labels.dtype.kind in "iuf" else 0
        mostly = 2 * shared > min(len(labels), len(fitted.axis))
        return int(shared) if mostly else 0, X.sizes[name] == len(fitted.axis)

    return str(max(reversed(X.dims), key=likeness))


def as_floats(data: Any, what: str = "X") -> Array:
    """Real numbers as float64, with NaN for what is missing or masked."""
    if type(data) is np.ndarray and data.dtype == np.float64:
        return data
    if is_sparse(data):
        raise TypeError(f"{what} is sparse, but dense data is required. Use .toarray().")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of {what} differ in length. Put them on one grid.") from error
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: pass the real part or modulus of {what}.")
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    try:
        return values.astype(np.float64, copy=False)
    except ValueError as error:
        where = ""
        if isinstance(data, pd.DataFrame):
            text = data.apply(pd.to_numeric, errors="coerce").isna() & data.notna()
            row, column = np.unravel_index(text.to_numpy().argmax(), text.shape)
            where = f" in column {data.columns[column]!r}, sample {data.index[row]!r}"
        raise ValueError(f"{what} must hold numbers only{where}: {error}.") from error


def _from_labels(labels: pd.Index, strict: bool) -> tuple[Array | None, list[str] | None]:
    if labels.dtype.kind in "iuf":
        return labels.to_numpy(np.float64), None
    items = labels.tolist()
    names = items if all(isinstance(item, str) for item in items) else None
    if names is not None and names == [f"x{k}" for k in range(len(names))]:
        return None, names  # scikit-learn's names for bare columns
    positions = label_positions(items)
    stray = np.isnan(positions)
    if strict and 0 < stray.sum() < len(items) / 2:
        raise ValueError(
            f"The columns {list_some([items[k] for k in np.flatnonzero(stray)])} are not positions "
            "on the axis like the others. Drop them from X, so that it holds the curves alone."
        )
    return (None if stray.any() else positions), names


def check_one_coordinate(X: Any) -> None:
    """Refuse a scikit-fda object of surfaces, or of curves with several values at a point."""
    if (X.dim_domain, X.dim_codomain) != (1, 1):
        raise ValueError(
            "Curves must have one argument and one value, but these have "
            f"{X.dim_domain} and {X.dim_codomain}. Pass one coordinate at a time."
        )


def read_layout(
    X: Any, argvals: Any = None, *, strict: bool = True, axis_name: str | None = None
) -> Layout:
    """The axis of X, without touching its values. `strict` refuses stray named columns."""
    kind, positions, names, name = kind_of(X), None, None, None
    if kind == "frame":
        size, name = X.shape[1], X.columns.name
        if not X.columns.equals(pd.RangeIndex(size)):
            positions, names = _from_labels(X.columns, strict)
    elif kind == "xarray":
        name = axis_dimension(X, axis_name)
        size = X.sizes[name]
        if name in X.coords:
            positions, names = _from_labels(X.get_index(name), strict)
    elif kind == "array":
        size = X.shape[1]
    else:
        check_one_coordinate(X)
        if kind == "irregular":
            raise TypeError(
                f"An FDataIrregular has no common grid. Put it on one with {USE_RESAMPLE}."
            )
        if kind == "grid":
            positions = X.grid_points[0].astype(np.float64)
        elif argvals is None:
            low, high = X.domain_range[0]
            positions = np.linspace(low, high, max(101, 5 * X.n_basis + 1))
        size, name = np.size(argvals if positions is None else positions), X.argument_names[0]
    if argvals is not None:
        given = as_floats(argvals, "argvals").ravel()
        if len(given) != size:
            raise ValueError(f"argvals has {len(given)} values, but the curves have {size} points.")
        if positions is None:
            positions = given
        elif len(differing_positions(np.sort(positions), np.sort(given))):
            raise ValueError("X carries its own axis, which differs from argvals. Omit argvals.")
    stated = X.attrs if kind in ("frame", "xarray") else {}
    units = {key: str(stated[key]) for key in ("axis_unit", "signal_unit") if stated.get(key)}
    name = str(name or "argvals")
    if positions is None:
        order = np.arange(size)
        return Layout(order.astype(np.float64), order, kind, name, False, names, **units)
    return sorted_layout(positions, kind=kind, axis_name=name, names=names, **units)


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse anything but a table with at least one row and one column."""
    if len(shape) != 2:
        raise ValueError(
            f"X must be 2-D, one curve per row, but has shape {shape}. Reshape your data: "
            "X.reshape(1, -1) for a single curve, or stack the pixels of an image."
        )
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if not size:
            hint = "" if shape[1] else _NONE_SELECTED
            raise ValueError(
                f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.{hint}"
            )


def check_finite(values: Array, axis: Array, samples: pd.Index | None = None) -> None:
    """Refuse NaN and inf, naming the first sample and position."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or not (bad := ~np.isfinite(values)).any():
            return
    row, column = np.unravel_index(bad.argmax(), bad.shape)
    sample = int(row) if samples is None else samples[row : row + 1].tolist()[0]
    hole = np.isnan(values[row, column])
    raise ValueError(
        f"The curves hold {'NaN' if hole else 'inf'} in sample {sample!r} at {axis[column]:g} "
        f"({bad.sum()} bad value(s) in all). Drop those samples or points, or "
        f"{'' if hole else 'set them to NaN and '}fill them in with {USE_RESAMPLE}."
    )


def read_columns(
    X: Any, argvals: Argvals = None, *, fitted: Layout | None = None, strict: bool = True
) -> tuple[Array, Layout, pd.Index | None]:
    """The unchecked values of X in its own column order, its layout, and its samples' names."""
    if isinstance(X, Curves):
        return X.layout.to_input_order(X.values), X.layout, X.samples
    X = unwrap(X)
    kind, samples = kind_of(X), None
    if kind == "array":
        X = as_floats(X)
    if kind in ("array", "frame", "xarray"):
        check_shape(X.shape)
    if kind == "basis" and fitted is not None:
        low, high = X.domain_range[0]
        argvals = fitted.axis if low <= fitted.axis[0] and fitted.axis[-1] <= high else None
    layout = read_layout(
        X, argvals, strict=strict, axis_name=axis_name_in(X, fitted) if fitted else None
    )
    if kind == "frame":
        samples = X.index
    elif kind == "xarray":
        X = X.transpose(..., axis_dimension(X, layout.axis_name))
        samples = X.get_index(X.dims[0]) if X.dims[0] in X.coords else None
    elif kind != "array":
        samples = pd.Index(X.sample_names) if None not in X.sample_names else None
        X = (X.data_matrix if kind == "grid" else X(layout.input_axis))[..., 0]
    return as_floats(X), layout, samples


def read_curves(
    X: CurvesLike,
    argvals: Argvals = None,
    *,
    fitted: Layout | None = None,
    owner: str = "the model",
    strict: bool = True,
) -> Curves:
    """Validate X and sort its axis. With `fitted`, X must lie on that axis."""
    if isinstance(X, Curves) and fitted is None:
        return X
    values, layout, samples = read_columns(X, argvals, fitted=fitted, strict=strict)
    if fitted is not None:
        layout = align(layout, fitted, owner)
    values = layout.to_ascending(values)
    check_finite(values, layout.axis, samples)
    return Curves(values, layout, samples)
