"""Two sets of rows as one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.convert import as_kind
from fdsel.curves.covariates import is_mixed, named_columns, naming_column
from fdsel.curves.labels import list_some
from fdsel.curves.layout import align
from fdsel.curves.read import kind_of, read_columns


def _stack_curves(first: Any, second: Any) -> Any:
    """They may have holes. The second's columns may be in another order or unit."""
    values, layout, labels = read_columns(first, strict=False)
    more, other, more_labels = read_columns(second, fitted=layout, strict=False)
    more = align(other, layout, "the model").to_ascending(more)
    labels = None if labels is None or more_labels is None else labels.append(more_labels)
    both = as_kind(np.vstack([layout.to_ascending(values), more]), layout, labels)
    if layout.kind == "xarray":
        both[layout.axis_name].attrs = dict(first[layout.axis_name].attrs)
    if layout.kind in ("frame", "xarray"):
        both.attrs = dict(first.attrs)
    return both


def stack_rows(first: Any, second: Any) -> Any:
    """The rows of `first` and then those of `second`, in the type and columns of the first."""
    if is_mixed(first):
        columns, stacked = named_columns(second), {}
        if absent := [name for name in first if name not in columns]:
            raise ValueError(f"It lacks the columns {list_some(absent)}.")
        if not isinstance(first, Mapping):
            return pd.concat([first, pd.DataFrame({name: columns[name] for name in first})])
        for name, column in first.items():
            with naming_column(name):
                stacked[name] = stack_rows(column, columns[name])
        return stacked
    if kind_of(first) in ("irregular", "basis"):
        return first.concatenate(second)
    if kind_of(first) == "grid" or np.ndim(first) > 1:
        return _stack_curves(first, second)
    if isinstance(first, pd.Series):
        return pd.concat([first, pd.Series(second, name=first.name)])
    return np.concatenate([first, second])
