"""Eigenvector's DataSet objects, as PLS_Toolbox and Solo save them.

Most fields are cell arrays of (mode, content or title, set), where mode 0 is the rows.
"""

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io import units
from fdsel.io.formats.mat_values import (
    holds_numbers,
    is_mostly_placed,
    numbered,
    on_axis,
    positions_of,
    sample_columns,
    texts_of,
)
from fdsel.io.formats.mat_variables import is_dataset
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import name_column, table_of
from fdsel.numerics.arrays import Array

_ROWS, _COLUMNS = 0, 1


def data_of(value: Array) -> Array:
    """A DataSet's matrix, or any other variable as it is."""
    return np.asarray(value["data"].item()) if is_dataset(value) else value


def _cells(dataset: Array, field: str, mode: int) -> Array:
    cells = np.asarray(dataset[field].item()) if field in (dataset.dtype.names or ()) else None
    if cells is None or cells.dtype != object or cells.ndim < 2 or len(cells) <= mode:
        return np.empty(0, object)
    return cells[mode]


def _sets(dataset: Array, field: str, mode: int) -> dict[int, tuple[str, Array]]:
    """The title and content of each set that is not empty, by its number."""
    cells = _cells(dataset, field, mode)
    entries = cells.reshape(len(cells), -1).T if cells.size else ()
    return {
        k: ("".join(texts_of(np.asarray(entry[-1]))), content)
        for k, entry in enumerate(entries)
        if (content := np.asarray(entry[0])).size
    }


def _included(dataset: Array, mode: int, size: int) -> Array:
    """The field lists the numbers of those in use, from 1."""
    sets = _sets(dataset, "include", mode)
    if 0 not in sets or not holds_numbers(numbers := sets[0][1]):
        return np.ones(size, bool)
    return np.isin(np.arange(1, size + 1), numbers)


def _column_labels(dataset: Array, width: int) -> list[str]:
    sets = (texts_of(content) for _, content in _sets(dataset, "label", _COLUMNS).values())
    return next((labels for labels in sets if len(labels) == width), [])


def _classes(codes: pd.Series, lookup: Array) -> pd.Series:
    """Class 0 means unknown. `lookup` has a row of (code, name) for each class."""
    cells = texts_of(lookup) if lookup.shape[1:] == (2,) else []
    names = dict(zip(cells[::2], cells[1::2], strict=True))
    known = codes[(codes != 0) & codes.notna()]
    if names or len(known) < len(codes):  # as text, since codes with gaps would pass for amounts
        known = pd.Series(
            [names.get(x) or x for x in texts_of(known.to_numpy(object))], known.index
        )
    return known.reindex(codes.index)


def _row_sets(dataset: Array, field: str, default: str, n: int) -> Columns:
    columns: Columns = []
    lookups = dict(enumerate(_cells(dataset, "classlookup", _ROWS).ravel()))
    for count, (k, (title, content)) in enumerate(_sets(dataset, field, _ROWS).items()):
        title = title or (f"{default} {count + 1}" if count else default)
        for name, column in sample_columns(title, content, n):
            if field == "class":
                column = _classes(column, np.asarray(lookups.get(k, ())))
            columns.append((name, column))
    return columns


def _without_excluded(
    dataset: Array, name: str, n: int, columns: Columns, notes: list[str], key: str | None = None
) -> Columns:
    """An excluded sample keeps its row and `key`, to be predicted, but no value to be fitted."""
    if (included := _included(dataset, _ROWS, n)).all():
        return columns
    lost = [title for title, _ in columns if title != key]
    notes.append(
        f"{name!r} marks the sample(s) {list_some(np.flatnonzero(~included) + 1)} as excluded. "
        f"They keep their rows{f', but have no {list_some(lost)}' if lost else ''}."
    )
    return [(title, x if title == key else x.where(included)) for title, x in columns]


def dataset_references(dataset: Array, name: str, n: int, notes: list[str]) -> Columns:
    """A DataSet of reference values names its own columns, and may exclude some, or some rows."""
    if not (columns := sample_columns(name, data := data_of(dataset), n)):
        return []
    if len(data) != n:  # its modes are not those of samples and analytes
        return columns
    labels = _column_labels(dataset, len(columns))
    if labels and all(labels):
        columns = [(label, column) for label, (_, column) in zip(labels, columns, strict=True)]
    used = _included(dataset, _COLUMNS, len(columns))
    if unused := [columns[k][0] for k in np.flatnonzero(~used)]:
        notes.append(f"Left out {list_some(unused)}, which {name!r} marks as excluded.")
    return _without_excluded(dataset, name, n, [columns[k] for k in np.flatnonzero(used)], notes)


def _spectra(dataset: Array) -> Reading:
    values = data_of(dataset)
    labels, used = _column_labels(dataset, p := values.shape[1]), _included(dataset, _COLUMNS, p)
    scales = (
        *_sets(dataset, "axisscale", _COLUMNS).values(),
        *_sets(dataset, "label", _COLUMNS).values(),
    )
    for title, scale in scales:
        positions = positions_of(scale)
        placed = is_mostly_placed(positions) if labels else np.isfinite(positions).all()
        if len(positions) == p and placed:
            kept = [label for label, use in zip(labels, used, strict=False) if use]
            reading = on_axis(values[:, used], positions[used], kept)
            reading.axis_unit = units.axis_unit(title)
            break
    else:
        reading = numbered(values)
        reading.values, reading.axis = values[:, used], reading.axis[used]
    if not used.all():
        reading.notes.append(f"Left out {np.sum(~used)} point(s) that it marks as excluded.")
    return reading


def read_dataset(dataset: Array, name: str, references: Columns) -> Reading:
    """With its labels, classes and scales of the rows, and then the other variables' columns."""
    reading = _spectra(dataset)
    n, names = len(reading.values), _row_sets(dataset, "label", "name", len(reading.values))
    columns = [
        *_row_sets(dataset, "class", "class", n),
        *_row_sets(dataset, "axisscale", "scale", n),
        *reading.columns,
        *references,
    ]
    key = None if names else name_column(table_of(columns, n))
    reading.columns = names + _without_excluded(dataset, name, n, columns, reading.notes, key)
    return reading
