"""Values in a pandas object, put in the order of the rows that they belong to."""

from typing import TypeVar, cast

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some

_Given = TypeVar("_Given")


def is_numbered(labels: pd.Index) -> bool:
    """Whether the labels are 0, 1, 2 ..., which may mean no more than the position."""
    return bool(labels.equals(pd.RangeIndex(len(labels))))


def by_label(given: _Given, labels: pd.Index | None, what: str) -> _Given:
    """`given` for the rows with these `labels`; as it is, unless both have telling labels."""
    if labels is None or not isinstance(given, pd.Series | pd.DataFrame):
        return given
    own = given.index
    if own.equals(labels) or own.nlevels != labels.nlevels:
        return given
    known = labels.isin(own)
    if is_numbered(own) or is_numbered(labels):
        if len(own) == len(labels) and known.all() and own.isin(labels).all():
            raise ValueError(
                f"{what} has the row numbers of the curves in another order, so its rows could go "
                f"by number or by position. Pass {what}.loc[X.index] or {what}.to_numpy()."
            )
        return given
    if known.all() and own.is_unique:
        return cast(_Given, given.iloc[own.get_indexer(labels)])
    if len(own) == len(labels) and (astray := known & (np.asarray(own) != labels)).any():
        raise ValueError(
            f"{what} has {list_some(labels[astray].unique().tolist())} in other rows than the "
            "curves do, and its labels repeat or are incomplete. Put both in one order, or pass "
            f"{what}.to_numpy() to go by position."
        )
    return given
