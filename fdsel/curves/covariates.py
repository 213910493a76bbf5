"""Tables of mixed covariates: scalars, factors, multivariate blocks and curves."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.layout import Layout
from fdsel.curves.matching import require_one_order
from fdsel.curves.read import (
    USE_RESAMPLE,
    as_floats,
    check_shape,
    is_sparse,
    kind_of,
    read_curves,
    read_layout,
    unwrap,
)
from fdsel.curves.response import group_means, is_labels
from fdsel.numerics.arrays import Array, Mask, varies

_FUNCTIONAL = ("grid", "basis", "irregular")


@dataclass(frozen=True)
class Column:
    """What a covariate is: "scalar", "factor", "multivariate" or "curve"."""

    name: Hashable
    kind: str
    layout: Layout | None = None


@dataclass(frozen=True)
class Covariate:
    """A column with its values: floats, (n,) or (n, d), or a factor's labels as text."""

    column: Column
    values: Array

    @property
    def missing(self) -> Mask:
        """Which values are, where they were read with `holes`."""
        return pd.isna(self.values)

    @property
    def varies(self) -> bool:
        """Whether it takes more than one value."""
        factor = self.column.kind == "factor"
        return bool(np.any(self.values != self.values[0] if factor else varies(self.values)))

    def per_group(self, groups: Array | None) -> "Covariate":
        """One value per group of replicates: their mean, or a factor's first label."""
        if groups is None:
            return self
        if self.column.kind == "factor":
            return Covariate(self.column, self.values[np.unique(groups, return_index=True)[1]])
        return Covariate(self.column, group_means(self.values, groups))


def has_names(X: Any) -> bool:
    """Whether X is a table whose columns go by name."""
    return isinstance(X, pd.DataFrame | Mapping) and not is_sparse(X)


def is_mixed(X: Any) -> bool:
    """Whether X is a table of covariates, and not curves alone."""
    if isinstance(unwrap(X), pd.DataFrame):
        numeric = all(getattr(dtype, "kind", "") in ("f", "i", "u") for dtype in set(X.dtypes))
        named = not (X.columns.dtype.kind in "iuf" or read_layout(X, strict=False).labelled)
        return named or not numeric
    return isinstance(X, Mapping)


def named_columns(X: Any) -> Mapping[Any, Any]:
    """The columns of X by name. A bare array's are x0, x1, ..."""
    if isinstance(X, pd.DataFrame):
        check_shape(X.shape)
        if X.columns.has_duplicates:
            repeated = list_some(X.columns[X.columns.duplicated()].unique().tolist())
            raise ValueError(f"X has several columns named {repeated}. Give each its own name.")
        return X
    if has_names(X):
        if not len(X):
            raise ValueError("X has no covariates.")
        require_one_order(X)
        return X
    if kind_of(X) in _FUNCTIONAL:
        return {"curves": X}
    values = as_floats(X)
    check_shape(values.shape)
    return {f"x{k}": column for k, column in enumerate(values.T)}


def level_text(level: object) -> str:
    """The name of a factor's level, the same for 1 and 1.0."""
    if isinstance(level, float | np.floating) and float(level).is_integer():
        return str(int(level))
    return str(level)


def _refuse_missing(missing: Mask, name: Hashable, data: Any) -> None:
    if missing.any():
        row = int(missing.argmax())
        label = data.index[row : row + 1].tolist()[0] if isinstance(data, pd.Series) else row
        raise ValueError(
            f"Column {name!r} is missing (NaN) or inf in row {label!r} ({missing.sum()} row(s) in "
            f"all). Drop those rows, leave the column out, or fill in NaN with {USE_RESAMPLE}."
        )


@contextmanager
def naming_column(name: Hashable) -> Iterator[None]:
    """A complaint about the values inside tells their column."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Column {name!r}: {error}") from error


def covariate_kind(data: Any) -> str:
    """Whether a column is a "curve", "multivariate", "factor" or "scalar"."""
    kind = kind_of(data)
    if kind in _FUNCTIONAL:
        return "curve"
    if np.ndim(data) == 2:
        # Numeric labels make a block a curve. A DataFrame's default integers 0, 1, ... do not.
        along = data.indexes.get(data.dims[1]) if kind == "xarray" else None
        if kind == "frame":
            bare = data.columns.dtype.kind != "f" and data.columns.equals(
                pd.RangeIndex(data.shape[1])
            )
            along = None if bare else data.columns
        return "curve" if along is not None and along.dtype.kind in "iuf" else "multivariate"
    return "factor" if is_labels(data) else "scalar"


def _scalar(name: Hashable, data: Any, holes: bool, strict: bool) -> Covariate:
    values = as_floats(data.to_numpy() if isinstance(data, pd.Series) else data, f"Column {name!r}")
    if strict:
        _refuse_missing(np.isinf(values) if holes else ~np.isfinite(values), name, data)
    return Covariate(Column(name, "scalar"), values)


def _factor(name: Hashable, data: Any, holes: bool) -> Covariate:
    if not isinstance(data, pd.Series):  # NumPy would turn a list's NaN into the text "nan"
        data = np.asarray(data, object if isinstance(data, list | tuple) else None)
    codes, levels = pd.factorize(data)
    labels = [level_text(x) for x in levels]
    if holes and (codes < 0).any():
        return Covariate(Column(name, "factor"), np.array([*labels, None], object)[codes])
    _refuse_missing(codes < 0, name, data)
    return Covariate(Column(name, "factor"), np.array(labels)[codes])


def read_covariate(
    name: Hashable,
    data: Any,
    expected: str | None = None,
    *,
    holes: bool = False,
    strict: bool = True,
) -> Covariate:
    """One validated column; with `expected`, it must be of that kind.

    With `holes`, a scalar may be NaN and a factor's label None. Without `strict`, inf passes too.
    """
    plain = isinstance(dtype := getattr(data, "dtype", None), np.dtype) and dtype.kind in "iuf"
    data = data if plain else unwrap(data)
    if plain and data.ndim == 1 and expected in (None, "scalar"):
        return _scalar(name, data, holes, strict)
    kind = expected or covariate_kind(data)
    if kind in ("curve", "multivariate"):
        with naming_column(name):
            curves = read_curves(data, strict=False)
        return Covariate(Column(name, kind, curves.layout), curves.values)
    if kind_of(data) in _FUNCTIONAL or np.ndim(data) != 1:
        raise ValueError(f"Column {name!r} must hold one value per row, as a {kind} does.")
    if kind == "factor":
        return _factor(name, data, holes or not strict)
    if getattr(dtype, "kind", "") in ("M", "m"):
        raise TypeError(f"Column {name!r} holds dates. Convert them to numbers, such as days.")
    return _scalar(name, data, holes, strict)


def same_length(covariates: Iterable[Covariate]) -> list[Covariate]:
    """The covariates, which must have equally many rows."""
    checked = list(covariates)
    for other in checked[1:]:
        if len(other.values) != len(checked[0].values):
            raise ValueError(
                f"Column {other.column.name!r} has {len(other.values)} rows, but "
                f"{checked[0].column.name!r} has {len(checked[0].values)}. "
                "They must be equally long."
            )
    return checked
