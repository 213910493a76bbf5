"""MATLAB: a matrix of spectra among other variables, or an Eigenvector DataSet."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import is_sorted, label_positions, list_some
from fdsel.io import units
from fdsel.io.cells import whole_if_possible
from fdsel.io.formats.binary import is_binary
from fdsel.io.formats.mat_variables import is_dataset, read_variables
from fdsel.io.options import ReadOptions, check_cells, chosen_signal, option
from fdsel.io.reading import Columns, Reading
from fdsel.io.tables.evidence import AXIS_WORD, REGULAR, UNIT_STEPS, spacing
from fdsel.io.tables.strays import stands_apart
from fdsel.numerics.arrays import Array

_AXIS_NAME = re.compile(r"axis|freq|ppm|(?:^|\.)(?:w|wn|wv|wav|wls?|lam|nu)$", re.IGNORECASE)
_FEW_COLUMNS = 8  # a matrix beside the spectra with no more than these holds their properties


def is_matlab(head: bytes, path: Path) -> bool:
    """Version 4 has no signature."""
    return is_binary(head) and (head.startswith(b"MATLAB ") or path.suffix.lower() == ".mat")


def _is_numeric(value: Array) -> bool:
    return value.dtype.kind in "iufb" and value.size > 0


def _is_vector(value: Array) -> bool:
    return value.size > 1 and value.size in value.shape


def _texts(value: Array) -> list[str]:
    """The rows of a matrix of characters, or the cells of a cell array; none of anything else."""
    cells = [np.asarray(cell) for cell in value.ravel()] if value.dtype.kind in "UO" else []
    if not all(cell.dtype.kind == "U" and cell.size <= 1 for cell in cells):
        return []
    return [cell.item().strip() if cell.size else "" for cell in cells]


def _columns(name: str, value: Array, n: int) -> Columns:
    """What a variable gives for each of `n` samples."""
    if len(texts := _texts(value)) == n:
        return [(name, pd.Series(texts))]
    if not _is_numeric(value) or value.ndim != 2 or n not in value.shape:
        return []
    table = value if len(value) == n else value.T
    if n == 1 and table.size > 1:
        return []
    names = [f"{name}{k + 1}" for k in range(table.shape[1])] if table.shape[1] > 1 else [name]
    columns = zip(names, table.astype(np.float64).T, strict=True)
    return [(title, pd.Series(whole_if_possible(column))) for title, column in columns]


def _sets(dataset: Array, field: str, mode: int) -> list[tuple[str, Array]]:
    """The title and content of each set that a DataSet's field has for rows (0) or columns (1)."""
    cells = np.asarray(dataset[field].item()) if field in (dataset.dtype.names or ()) else None
    if cells is None or cells.dtype != object or cells.ndim < 2 or len(cells) <= mode:
        return []
    sets = cells[mode].reshape(cells.shape[1], -1).T
    titled = ((_texts(np.asarray(entry[-1])), np.asarray(entry[0])) for entry in sets if len(entry))
    return [("".join(title), content) for title, content in titled if content.size]


def _data(value: Array) -> Array:
    return np.asarray(value["data"].item()) if is_dataset(value) else value


def _dataset_columns(dataset: Array, n: int) -> Columns:
    columns: Columns = []
    for field, default in (("label", "name"), ("class", "class"), ("axisscale", "scale")):
        for k, (title, content) in enumerate(_sets(dataset, field, 0)):
            columns += _columns(title or (f"{default} {k + 1}" if k else default), content, n)
    return columns


def _property_columns(name: str, value: Array, n: int) -> Columns:
    """A DataSet of reference values names its own columns."""
    columns = _columns(name, _data(value), n)
    titles = [_texts(text) for _, text in _sets(value, "label", 1)] if is_dataset(value) else []
    if titles and len(titles[0]) == len(columns) and all(titles[0]):
        return [(title, column) for title, (_, column) in zip(titles[0], columns, strict=True)]
    return columns


def _numbered(values: Array) -> Reading:
    note = "It holds no axis, so the points are numbered from 1."
    return Reading(values, np.arange(1.0, values.shape[1] + 1), [], [note])


def _from_dataset(dataset: Array) -> Reading:
    values = _data(dataset)
    reading, (n, p) = _numbered(values), values.shape
    scales = [(title, x.ravel()) for title, x in _sets(dataset, "axisscale", 1) if _is_numeric(x)]
    scales += [(title, label_positions(_texts(x))) for title, x in _sets(dataset, "label", 1)]
    for title, axis in scales:
        if len(axis) == p and np.isfinite(axis).all():
            reading = Reading(values, axis, axis_unit=units.axis_unit(title))
            break
    for mode, (what, size) in enumerate((("sample", n), ("point", p))):
        for _, included in _sets(dataset, "include", mode)[:1]:
            if included.size < size:
                count = size - included.size
                reading.notes.append(f"Read the {count} {what}(s) that it marks as excluded too.")
    reading.columns = _dataset_columns(dataset, n)
    return reading


def _is_axis_name(name: str) -> bool:
    return bool(AXIS_WORD.search(name) or _AXIS_NAME.search(name))


def _axis_merit(name: str, value: Array) -> int:
    """Zero unless a vector is named like an axis, or rises or falls by even steps."""
    if not _is_vector(value) or not (_is_numeric(value) or _texts(value)):
        return 0
    positions = _positions(value)
    if not np.isfinite(positions).all():
        return 0
    even = spacing(positions)
    if _is_axis_name(name):
        return 2 * REGULAR + even
    sorted_evenly = even >= UNIT_STEPS and is_sorted(positions)
    return even if sorted_evenly and _is_numeric(value) else 0


def _positions(value: Array) -> Array:
    return value.ravel().astype(float) if _is_numeric(value) else label_positions(_texts(value))


def _choose_spectra(variables: dict[str, Array], options: ReadOptions) -> str:
    arrays = {name: _data(value) for name, value in variables.items()}
    arrays = {
        name: x for name, x in arrays.items() if _is_numeric(x) and x.ndim == 2 and x.size > 1
    }
    if options.signal is not None:
        return chosen_signal(options, list(arrays), "")
    found = [name for name, x in arrays.items() if not _is_vector(x) or is_dataset(variables[name])]
    found = found or [name for name, x in arrays.items() if not _axis_merit(name, x)]
    if not found:
        raise ValueError(
            f"None of its variables ({list_some(list(variables)) or 'none'}) is a matrix of "
            "spectra. Save tables, images and other objects as plain 2-D arrays."
        )
    largest = max(found, key=lambda name: arrays[name].size)
    n, p = arrays[largest].shape
    rivals = [
        name
        for name in found
        if name == largest
        or arrays[name].size > n * p / 2
        or (arrays[name].shape[1] == p and p > _FEW_COLUMNS and len(arrays[name]) > _FEW_COLUMNS)
        or (arrays[name].shape[1] == p > n)
        or (len(arrays[name]) == n and arrays[name].shape[1] > max(p / 4, _FEW_COLUMNS))
    ]
    if len(rivals) > 1:
        raise ValueError(
            f"The variables {list_some(rivals, 12)} could each hold the spectra. "
            f"Choose one, as in {option('signal', largest)}."
        )
    return largest


def _without_axis(values: Array, samples: str | None) -> Reading:
    """The axis may be the matrix's own first row or column."""
    for side, table in (("rows", values), ("columns", values.T)):
        first = table[0].astype(float)
        if samples in (None, side) and spacing(first) >= UNIT_STEPS and len(first) > 4:
            ids = side == "columns" and samples is None and spacing(first) < REGULAR
            if stands_apart(first, table[1:200]) and not (ids and len(first) < len(table)):
                return Reading(table[1:], first, [], [f"Took the first of its {side} as the axis."])
    return _numbered(values.T if samples == "columns" or values.shape[1] == 1 else values)


def _from_matrix(values: Array, others: dict[str, Array], samples: str | None) -> Reading:
    """Takes the axis out of `others`."""
    merits = {name: _axis_merit(name, value) for name, value in others.items()}
    best = {}
    for side, size in (("rows", values.shape[1]), ("columns", len(values))):
        fitting = [name for name in others if merits[name] and others[name].size == size]
        if fitting and samples in (None, side):
            best[side] = max(fitting, key=merits.__getitem__)
    across, down = (merits[best[side]] if side in best else 0 for side in ("rows", "columns"))
    if samples is None and down < REGULAR and values.shape[1] > 1:
        down = 0  # consecutive numbers, one for each row, name the samples
    if not across and not down:
        return _without_axis(values, samples)
    # An unnamed series with an entry for each row may as well be doses or times.
    in_doubt = down == across or (across < down <= REGULAR and values.shape[1] > 1)
    if samples is None and in_doubt:
        raise ValueError(
            f"Its matrix is {len(values)} by {values.shape[1]}, and {best['columns']!r} may or may "
            f"not be the axis of its columns. Pass {option('samples', 'rows')} if each row is a "
            f"spectrum, or {option('samples', 'columns')}."
        )
    name = best["rows" if across > down else "columns"]
    axis, note = _positions(others.pop(name)), f"Took {name!r} as the axis."
    return Reading(values if across > down else values.T, axis, [], [note], units.axis_unit(name))


def read_matlab(path: Path, options: ReadOptions) -> Reading:
    """The spectra, with every variable that has a value for each of them."""
    others = read_variables(path)
    name = _choose_spectra(others, options)
    chosen = others.pop(name)
    check_cells(*_data(chosen).shape)
    with np.errstate(all="ignore"):
        reading = (
            _from_dataset(chosen)
            if is_dataset(chosen)
            else _from_matrix(chosen, others, options.samples)
        )
        (n, p), unused = reading.values.shape, []
        for other, value in others.items():
            narrow = _data(value).size <= n * max(p / 4, _FEW_COLUMNS)
            found = _property_columns(other, value, n) if narrow else []
            reading.columns += found
            if not found:
                unused.append(other)
    left = f", and left out {list_some(unused, 12)}" if unused else ""
    reading.notes.insert(0, f"Read the variable {name!r}{left}.")
    return reading
