"""Values in a pandas object, put in the order of the rows that they belong to."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.survival import refuse_survival

_Given = TypeVar("_Given")


def is_numbered(labels: pd.Index) -> bool:
    """Whether the labels are 0, 1, 2 ..., which may mean no more than the position."""
    return bool(labels.equals(pd.RangeIndex(len(labels))))


def by_label(given: _Given, labels: pd.Index | None, what: str) -> _Given:
    """`given` for the rows with these `labels`; as it is, unless both have telling labels."""
    if labels is None or not isinstance(given, pd.Series | pd.DataFrame):
        return given
    given_labels = given.index
    if given_labels.equals(labels) or given_labels.nlevels != labels.nlevels:
        return given
    known = labels.isin(given_labels)
    if is_numbered(given_labels) or is_numbered(labels):
        if len(given_labels) == len(labels) and known.all() and given_labels.isin(labels).all():
            raise ValueError(
                f"{what} has the row numbers of the curves in another order, so its rows could go "
                f"by number or by position. Pass {what}.loc[X.index] or {what}.to_numpy()."
            )
        return given
    if known.all() and given_labels.is_unique:
        return cast(_Given, given.iloc[given_labels.get_indexer(labels)])
    if (
        len(given_labels) == len(labels)
        and (astray := known & (np.asarray(given_labels) != labels)).any()
    ):
        raise ValueError(
            f"{what} has {list_some(labels[astray].unique().tolist())} in other rows than the "
            "curves do, and its labels repeat or are incomplete. Put both in one order, or pass "
            f"{what}.to_numpy() to go by position."
        )
    return given


def row_labels(X: Any) -> pd.Index | None:
    """The labels of the rows of a table, labelled array or functional object, if it has any."""
    if isinstance(X, pd.Series | pd.DataFrame):
        return X.index
    if isinstance(X, Mapping):
        return next((x for x in map(row_labels, X.values()) if x is not None), None)
    if getattr(X, "dims", None) and len(X.dims) <= 2:
        return X.get_index(X.dims[0]) if X.dims[0] in X.coords else None
    names = getattr(X, "sample_names", None)
    return None if names is None or None in names else pd.Index(names)


def require_one_order(columns: Mapping[Any, Any]) -> None:
    """Refuse covariates whose rows have the same names in different orders."""
    labelled = [
        (name, x) for name, row_names in columns.items() if (x := row_labels(row_names)) is not None
    ]
    named = [(name, labels) for name, labels in labelled if not is_numbered(labels)]
    for (first, labels), (name, row_names) in pairwise(named):
        if (
            len(row_names) == len(labels)
            and not row_names.equals(labels)
            and row_names.isin(labels).all()
        ):
            raise ValueError(
                f"{name!r} has the rows of {first!r} in another order. Put them in one order, as "
                f"with X[{name!r}].loc[X[{first!r}].index]."
            )


def _in_rows(given: Any, labels: pd.Index, what: str) -> Any:
    if (given_labels := row_labels(given)) is None or given_labels.equals(labels):
        return given
    if is_numbered(given_labels) or is_numbered(labels):
        if (
            len(given_labels) == len(labels)
            and given_labels.isin(labels).all()
            and labels.isin(given_labels).all()
        ):
            warnings.warn(
                f"{what} has the row numbers of X in another order. Its rows are taken by "
                f"position; to take them by number, pass {what}.loc[X.index].",
                stacklevel=4,
            )
        return given
    # Numbers that only partly agree are those of two subsets, and no names.
    if pd.api.types.is_integer_dtype(labels) and not (
        len(given_labels) == len(labels) and labels.isin(given_labels).all()
    ):
        return given
    order = by_label(pd.Series(np.arange(len(given_labels)), given_labels), labels, what).to_numpy()
    return given.iloc[order] if isinstance(given, pd.Series | pd.DataFrame) else given[order]


def in_rows_of(X: Any, **given: Any) -> list[Any]:
    """Each of the `given` in the order of the rows of X: by name, if both have names.

    A `y` passes here before anything converts it, so this is where a survival response is refused.
    """
    refuse_survival(given.get("y"))
    labels = row_labels(X)
    return [x if labels is None else _in_rows(x, labels, what) for what, x in given.items()]
