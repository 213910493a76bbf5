"""Telling a survival response, which no method here can fit, from numbers and labels."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_EVENT = re.compile(r"^e$|event|status|cens|dead|death|died|observed|delta", re.I)
_TIME = re.compile(r"^t$|time|duration|surv|follow|stop|days|weeks|months|years", re.I)
_CENSORED = re.compile(r"\s*\d+(\.\d*)?\s*(\+?)\s*")  # as R prints them: 12, 31+
_MOST_GRADES = 10  # labels such as 0, 1+, 2+ and 3+ are classes


def _is_flags(column: Any) -> bool:
    return pd.api.types.infer_dtype(column) == "boolean"


def _is_binary(column: Any) -> bool:
    return np.ndim(column) == 1 and pd.Series(np.asarray(column)).dropna().nunique() <= 2


def _has_named_pair(table: pd.DataFrame | Mapping[Any, Any]) -> bool:
    """Whether one column says if the event was seen, and another is called a time."""
    columns = [(str(name), column) for name, column in table.items()]
    return any(_TIME.search(name) and not _is_binary(x) for name, x in columns) and any(
        _is_binary(x) and (_EVENT.search(name) or _is_flags(x)) for name, x in columns
    )


def _are_censored_times(labels: set[str]) -> bool:
    matches = [_CENSORED.fullmatch(label) for label in labels]
    marks = {match[2] if match else None for match in matches}
    return len(labels) > _MOST_GRADES and marks == {"", "+"}


def _is_survival(y: Any) -> bool:
    """Whether y holds times and events: as records, named columns, pairs, or text such as "31+".

    A plain array of two numeric columns is not, since it may well be two responses.
    """
    if getattr(getattr(y, "dtype", None), "names", None):
        return True
    if isinstance(y, pd.DataFrame | Mapping):
        return 2 <= len(y.keys()) <= 3 and _has_named_pair(y)  # the third is a time of entry
    if isinstance(y, tuple) and len(y) == 2 and np.ndim(y[0]) == 1 and len(y[0]) > 2:
        return _is_binary(y[0]) != _is_binary(y[1])
    listed = isinstance(y, list | np.ndarray | pd.Series) and getattr(y, "ndim", 1) > 0
    first = next(iter(y), None) if listed else None
    if isinstance(first, str):
        return _are_censored_times({str(label) for label in y})
    pair = first if isinstance(first, tuple | list | np.ndarray) else ()
    return sorted(isinstance(x, bool | np.bool_) for x in pair) == [False, True]


def refuse_survival(y: Any) -> None:
    """Refuse censored times, which would be fitted as if each were the time of an event."""
    if _is_survival(y):
        raise ValueError(
            "y looks like a survival response, of times and events, and fdsel has no model for "
            "censored times. Use scikit-survival or lifelines; or give a class, such as whether "
            "the event came before a time up to which every sample was followed. If y holds "
            "ordinary responses, pass them as a plain array of numbers."
        )
