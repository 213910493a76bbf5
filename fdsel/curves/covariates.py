"""Tables of mixed covariates: scalars, factors, multivariate blocks and curves."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from fdsel.curves.estimator import Supervised, require_fitted
from fdsel.curves.labels import list_some
from fdsel.curves.layout import Layout
from fdsel.curves.read import as_floats, check_shape, kind_of, read_curves, read_layout, unwrap
from fdsel.curves.response import (
    Response,
    average_groups,
    check_samples,
    group_codes,
    group_means,
    is_labels,
)
from fdsel.numerics.arrays import Array, varies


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
    return isinstance(X, pd.DataFrame | Mapping) and not sparse.issparse(X)


def is_mixed(X: Any) -> bool:
    """Whether X is a table of covariates, and not curves alone."""
    if isinstance(unwrap(X), pd.DataFrame):
        numeric = all(getattr(dtype, "kind", "") in ("f", "i", "u") for dtype in set(X.dtypes))
        named = not (isinstance(X.columns, pd.RangeIndex) or read_layout(X, strict=False).labelled)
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
        return X
    if kind_of(X) in ("grid", "basis"):
        return {"curves": X}
    values = as_floats(X)
    check_shape(values.shape)
    return {f"x{k}": column for k, column in enumerate(values.T)}


def _level_text(level: Any) -> str:
    whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(int(level) if whole else level)


def _refuse_missing(missing: Array, name: Hashable, data: Any) -> None:
    if missing.any():
        row = int(missing.argmax())
        label = data.index[row : row + 1].tolist()[0] if isinstance(data, pd.Series) else row
        raise ValueError(
            f"Column {name!r} is missing (NaN) or inf in row {label!r} ({missing.sum()} row(s) in "
            "all). Drop those rows, fill them in, or leave the column out."
        )


def covariate_kind(data: Any) -> str:
    """Whether a column is a "curve", "multivariate", "factor" or "scalar"."""
    kind = kind_of(data)
    if kind in ("grid", "basis"):
        return "curve"
    if np.ndim(data) == 2:
        # Numeric labels make a block a curve. A DataFrame's default 0, 1, ... do not.
        along = data.indexes.get(data.dims[1]) if kind == "xarray" else None
        if kind == "frame" and not data.columns.equals(pd.RangeIndex(data.shape[1])):
            along = data.columns
        return "curve" if along is not None and along.dtype.kind in "iuf" else "multivariate"
    return "factor" if is_labels(data) else "scalar"


def _scalar(name: Hashable, data: Any) -> Covariate:
    values = as_floats(data.to_numpy() if isinstance(data, pd.Series) else data, f"Column {name!r}")
    _refuse_missing(~np.isfinite(values), name, data)
    return Covariate(Column(name, "scalar"), values)


def read_covariate(name: Hashable, data: Any, expected: Column | None = None) -> Covariate:
    """One validated column; with `expected`, it must be of that kind and on that axis."""
    plain = isinstance(dtype := getattr(data, "dtype", None), np.dtype) and dtype.kind in "iuf"
    data = data if plain else unwrap(data)
    if plain and data.ndim == 1 and (expected is None or expected.kind == "scalar"):
        return _scalar(name, data)
    kind = expected.kind if expected else covariate_kind(data)
    if kind in ("curve", "multivariate"):
        try:
            fitted = expected.layout if expected else None
            curves = read_curves(data, fitted=fitted, strict=False)
        except ValueError as error:
            raise ValueError(f"Column {name!r}: {error}") from error
        return Covariate(Column(name, kind, curves.layout), curves.values)
    if kind_of(data) in ("grid", "basis") or np.ndim(data) != 1:
        raise ValueError(f"Column {name!r} must hold one value per row, as a {kind} does.")
    if kind == "factor":
        codes, levels = pd.factorize(data if isinstance(data, pd.Series) else np.asarray(data))
        _refuse_missing(codes < 0, name, data)
        return Covariate(Column(name, kind), np.array([_level_text(x) for x in levels])[codes])
    if getattr(dtype, "kind", "") in ("M", "m"):
        raise TypeError(f"Column {name!r} holds dates. Convert them to numbers, such as days.")
    return _scalar(name, data)


def _same_length(covariates: Iterator[Covariate]) -> list[Covariate]:
    found = list(covariates)
    for other in found[1:]:
        if len(other.values) != len(found[0].values):
            raise ValueError(
                f"Column {other.column.name!r} has {len(other.values)} rows, but "
                f"{found[0].column.name!r} has {len(found[0].values)}. They must be equally long."
            )
    return found


class TableEstimator(Supervised, BaseEstimator):
    """Reads mixed covariates, and finds them again by name."""

    def _fit_table(
        self,
        X: Any,
        y: Any,
        groups: Any,
        read_response: Callable[[Any, int], Response],
        min_samples: int,
        skip: Any = (),
    ) -> tuple[list[Covariate], Response]:
        """The covariates and the response, with one row per group of replicates."""
        table = named_columns(X)
        names = list(table)
        wanted = (read_covariate(name, data) for name, data in table.items() if name not in skip)
        covariates = _same_length(wanted)
        if not covariates:
            raise ValueError("Every column of X is excluded. Leave at least one.")
        n, owner = len(covariates[0].values), type(self).__name__
        check_samples(n, min_samples, owner)
        codes = group_codes(groups, n)
        _, response = average_groups(np.empty((n, 0)), read_response(y, n), codes)
        check_samples(len(response.values), min_samples, owner, codes)
        self.n_features_in_ = len(names)
        self.names_in_ = names
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return [covariate.per_group(codes) for covariate in covariates], response

    def _new_table(self, X: Any, columns: list[Column]) -> tuple[list[Array], int]:
        """The values of `columns` in X, and its number of rows."""
        require_fitted(self, "names_in_")
        table = named_columns(X)
        if not has_names(X):
            if len(table) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(table)} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            table = dict(zip(self.names_in_, table.values(), strict=True))
            _same_length(read_covariate(name, data) for name, data in table.items())
        if missing := [column.name for column in columns if column.name not in table]:
            raise ValueError(f"X lacks the columns {list_some(missing)}, which the model uses.")
        found = _same_length(read_covariate(c.name, table[c.name], c) for c in columns)
        n = len(found[0].values) if found else len(table[next(iter(table))])
        return [covariate.values for covariate in found], n
