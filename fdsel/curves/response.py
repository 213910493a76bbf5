"""Responses and replicate labels."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.labels import list_some
from fdsel.curves.read import as_floats
from fdsel.numerics.arrays import Array, Indices, Mask, one_hot, varies

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class Response:
    """Numbers, (n,) or (n, m); or, with `classes`, the position of each label among them."""

    values: Array
    classes: Array | None = None

    def take(self, rows: Array | slice) -> "Response":
        """The response of some rows."""
        return Response(self.values[rows], self.classes)

    def filled(self) -> "Response":
        """With each column's mean in its gaps, for folds that serve all the columns."""
        if self.classes is not None or not (gaps := np.isnan(self.values)).any():
            return self
        means = np.nansum(self.values, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        return Response(np.where(gaps, means, self.values))

    def each(self) -> list[tuple[Array, "Response"]]:
        """For each column, the rows that have a value, and those values."""
        if self.values.ndim == 1:
            return [(np.arange(len(self.values)), self)]
        known = [np.flatnonzero(~np.isnan(column)) for column in self.values.T]
        return [(rows, Response(self.values[rows, k])) for k, rows in enumerate(known)]

    def columns(self) -> Array:
        """The numbers as (n, m), or one indicator column per class."""
        if self.classes is None:
            return self.values.reshape(len(self.values), -1)
        return one_hot(self.values, len(self.classes))


def is_labels(data: Any) -> bool:
    """Whether this is a factor: text, bool or categorical. Integers count as numbers."""
    if isinstance(data, pd.DataFrame):
        return data.shape[1] == 1 and is_labels(data.iloc[:, 0])
    if isinstance(getattr(data, "dtype", None), pd.CategoricalDtype):
        return True
    values = np.asarray(data)
    if values.dtype == object:
        return pd.api.types.infer_dtype(values.ravel()) in ("string", "boolean", "bytes", "mixed")
    return values.dtype.kind in "USb"


class TooFewSamples(ValueError):
    """A fit lacks independent samples."""


def check_samples(n: int, least: int, owner: str, groups: Indices | None = None) -> None:
    """Refuse too few independent samples: rows, or groups of replicates if there are any."""
    if n < least:
        unit = "sample" if groups is None else "group"
        raise TooFewSamples(f"{owner} needs at least {least} {unit}s, but got {n} {unit}(s).")


def check_lengths(n: int, length: int, what: str) -> None:
    """Refuse anything but one value per sample."""
    if length != n:
        raise ValueError(
            f"X has {n} samples but {what} has {length}. "
            f"Give {what} one value per row of X, in the same order."
        )


def _one_per_row(data: Any, n: int, what: str) -> Array:
    if data is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    values = np.atleast_1d(np.asarray(data))
    check_lengths(n, len(values), what)
    return values


def _single_column(values: Array, what: str) -> Array:
    if values.ndim == 2 and values.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        return values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{what} should be a 1d array, but has shape {values.shape}.")
    return values


def _refuse_missing(missing: Mask, data: Any, what: str) -> None:
    if missing.any():
        rows = np.flatnonzero(missing.reshape(len(missing), -1).any(axis=1))
        names = data.index[rows] if isinstance(data, pd.Series | pd.DataFrame) else rows
        raise ValueError(
            f"{what} is missing (NaN) or inf for sample {list_some(list(names))}. "
            "Drop those samples."
        )


def numeric_response(y: Any, n: int, *, multiple: bool = False, gaps: bool = False) -> Response:
    """A finite, non-constant response.

    With `multiple` it may have several columns, and with `gaps` those may hold NaN.
    """
    values = _one_per_row(y, n, "y")
    if values.dtype.kind != "b" and is_labels(values):
        raise ValueError(f"y holds labels such as {values.flat[0]!r}. Use a classifier for those.")
    values = as_floats(y, "y")
    if not multiple:
        values = _single_column(values, "y")
    elif values.ndim > 2:
        raise ValueError(f"y must have one or two dimensions, but has shape {values.shape}.")
    elif values.shape[1:] == (1,):
        values = values[:, 0]
    _refuse_missing(np.isinf(values) if gaps and values.ndim > 1 else ~np.isfinite(values), y, "y")
    for k, (rows, single) in enumerate((response := Response(values)).each()):
        if not (len(rows) and varies(single.values)):
            which = f"Column {getattr(y, 'columns', range(k + 1))[k]!r} of y"
            raise ValueError(
                f"{which if values.ndim > 1 else 'y'} is {'constant' if len(rows) else 'empty'}, "
                "so there is nothing to predict. Check the response."
            )
    return response


def response_names(y: Any, count: int) -> list[str]:
    """The labels of y's columns; or else their numbers, from 1."""
    names = [str(name) for name in getattr(y, "columns", range(1, count + 1))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"y has two columns called {twice[0]!r}. Give each its own name.")
    return names


def _folded(label: str) -> str:
    return "".join(label.split()).casefold()


def spelled_as(y: Any, classes: Array | None) -> Any:
    """y, spelled as the `classes` are wherever the two differ only in case or spaces."""
    labels = [] if classes is None else classes.tolist()
    known = {_folded(label): label for label in labels if isinstance(label, str)}
    if not known:
        return y
    values = np.asarray(y, object)
    others = (x for x in set(values.ravel().tolist()) - set(labels) if isinstance(x, str))
    changes = {x: known[_folded(x)] for x in others if _folded(x) in known}
    return np.frompyfunc(lambda x: changes.get(x, x), 1, 1)(values) if changes else y


def one_spelling(labels: Array) -> tuple[Array, str]:
    """The commonest spelling for labels that differ only in case or spaces; and a note of it."""
    if labels.dtype.kind not in "UO":
        return labels, ""
    counts = Counter(x for x in labels.tolist() if isinstance(x, str))
    usual = {_folded(x): x for x in sorted(counts, key=lambda x: (counts[x], x))}
    if len(usual) == len(counts):
        return labels, ""
    changes = [f"{x!r} for {usual[_folded(x)]!r}" for x in counts if usual[_folded(x)] != x]
    note = (
        f"Labels that differ only in case or spaces are one class: took {', '.join(changes[:10])}. "
        "If they are different classes, give them different names."
    )
    return np.asarray(spelled_as(labels, np.array([*usual.values()], object)), labels.dtype), note


def class_response(y: Any, n: int, least: int = 2) -> Response:
    """Labels of two or more classes; or of one, if that is the `least`."""
    values = _single_column(_one_per_row(y, n, "y"), "y")
    floats = values.dtype.kind == "f"
    _refuse_missing(~np.isfinite(values) if floats else pd.isna(values), y, "y")
    if floats and (values != values.round()).any() and not is_labels(y):
        raise ValueError("Unknown label type: y is continuous. Use a regressor, or pass classes.")
    values, note = one_spelling(values)
    if note:
        warnings.warn(note, stacklevel=5)
    try:
        classes, codes = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise TypeError("y mixes text and numbers. Make every label text.") from error
    if len(classes) < least:
        raise ValueError(f"y is constant: it has one class, {list_some(classes)}. Two are needed.")
    return Response(codes, classes)


def any_response(y: Any, n: int, *, gaps: bool = False) -> Response:
    """Labels if y is text, bool or categorical; otherwise one or several numeric columns."""
    return (
        class_response(y, n) if is_labels(y) else numeric_response(y, n, multiple=True, gaps=gaps)
    )


def group_codes(groups: Any, n: int) -> Indices | None:
    """Replicate labels as 0..g-1, in order of first appearance; None if no rows share one."""
    if groups is None:
        return None
    values = _single_column(_one_per_row(groups, n, "groups"), "groups")
    _refuse_missing(pd.isna(values), groups, "groups")
    codes, labels = pd.factorize(values)
    return codes if len(labels) < n else None


def _averaged(mean: "sparse.csr_array", values: Array) -> Array:
    return mean @ (values - values[0]) + values[0]  # keeps a constant column exactly constant


def group_means(values: Any, groups: Indices, counted: Array | None = None) -> Any:
    """The mean of each group's rows, each `counted` so often. Chunked curves stay lazy."""
    from scipy import sparse

    rows = np.arange(len(groups)) if counted is None else np.flatnonzero(counted)
    owner, shape = groups[rows], (groups.max() + 1, len(groups))
    weights = np.ones(len(rows)) if counted is None else counted[rows].astype(np.float64)
    mean = sparse.csr_array((weights / np.bincount(owner, weights)[owner], (owner, rows)), shape)
    if isinstance(values, ChunkedCurves):
        return replace(values, on_load=partial(_averaged, mean))
    return _averaged(mean, values)


def group_sums(values: Array, groups: Indices) -> Array:
    """The sum of each group's rows."""
    return np.asarray(group_means(values, groups) * np.bincount(groups)[:, None])


def average_groups(
    values: Any, response: Response, groups: Indices | None, weights: Array | None = None
) -> tuple[Any, Response]:
    """One row per group, since replicates are not independent samples.

    A group that spans several classes is represented by the rows of its commonest.
    """
    if groups is None:
        return values, response
    if response.classes is None:
        y, typical = group_means(response.values, groups, weights), weights
    else:
        y = group_means(response.columns(), groups, weights).argmax(axis=1)
        typical = (response.values == y[groups]) * (1.0 if weights is None else weights)
    if not np.all(varies(y)):
        raise ValueError(
            "y is constant once the scans of each sample are averaged. Check that rows with the "
            "same spectrum are meant to have different references."
        )
    return group_means(values, groups, typical), Response(y, response.classes)
