"""MATLAB: a matrix of spectra among other variables, or an Eigenvector DataSet."""

import re
from pathlib import Path

import numpy as np

from fdsel.curves.labels import commonest_series, is_sorted, list_some
from fdsel.io import units
from fdsel.io.formats.binary import is_binary
from fdsel.io.formats.mat_dataset import data_of, dataset_references, read_dataset
from fdsel.io.formats.mat_values import (
    holds_numbers,
    is_mostly_placed,
    is_vector,
    numbered,
    on_axis,
    positions_of,
    sample_columns,
    texts_of,
)
from fdsel.io.formats.mat_variables import is_dataset, mat_version, read_variables
from fdsel.io.options import ReadOptions, check_cells, chosen_signal, option
from fdsel.io.reading import Columns, Reading
from fdsel.io.tables.evidence import AXIS_WORD, REGULAR, UNEVEN, UNIT_STEPS, spacing
from fdsel.io.tables.strays import stands_apart
from fdsel.numerics.arrays import Array

_AXIS_NAME = re.compile(r"axis|freq|ppm|(?:^|\.)(?:w|wn|wv|wav|wls?|lam|nu)$", re.IGNORECASE)
_COLUMN_LABELS = re.compile(r"(?:var|col|feat)[a-z]*_?(?:lab|name)|variables|header", re.IGNORECASE)
_LABELS = re.compile(r"lab|name|analyte|constituent|propert|response", re.IGNORECASE)
_FEW_COLUMNS = 8  # a matrix beside the spectra with no more than these holds their properties


def is_matlab(head: bytes, path: Path) -> bool:
    """Version 4 has no signature."""
    return is_binary(head) and (mat_version(head) != "4" or path.suffix.lower() == ".mat")


def _is_axis_name(name: str) -> bool:
    return bool(AXIS_WORD.search(name) or _AXIS_NAME.search(name))


def _affixes(labels: list[str]) -> str:
    """The text around the numbers, such as "nm"."""
    return " ".join(commonest_series(labels)[0]).strip() if labels else ""


def _axis_merit(name: str, value: Array) -> int:
    """Zero unless a vector is named like an axis, or rises or falls by even steps."""
    labels = texts_of(value)
    if not is_vector(value) or not (labels or holds_numbers(value)):
        return 0
    positions = positions_of(value)
    if not (is_mostly_placed(positions) if labels else np.isfinite(positions).all()):
        return 0
    even = spacing(positions := positions[np.isfinite(positions)])
    if _is_axis_name(name):
        return 2 * REGULAR + even
    affixes = _affixes(labels)
    plain = not affixes or AXIS_WORD.search(affixes)  # S10, S20 may be samples, and V1, V2 a count
    if labels and _COLUMN_LABELS.search(name):
        return REGULAR + even if plain or even == REGULAR else UNEVEN
    return even if plain and even >= UNIT_STEPS and is_sorted(positions) else 0


def _choose_spectra(variables: dict[str, Array], options: ReadOptions) -> str:
    arrays = {name: data_of(value) for name, value in variables.items()}
    arrays = {
        name: x for name, x in arrays.items() if holds_numbers(x) and x.ndim == 2 and x.size > 1
    }
    if options.signal is not None:
        return chosen_signal(options, list(arrays), "")
    matrices = [
        name for name, x in arrays.items() if not is_vector(x) or is_dataset(variables[name])
    ]
    matrices = matrices or [name for name, x in arrays.items() if not _axis_merit(name, x)]
    if not matrices:
        raise ValueError(
            f"None of its variables ({list_some(list(variables)) or 'none'}) is a matrix of "
            "spectra. Save tables, images and other objects as plain 2-D arrays."
        )
    largest = max(matrices, key=lambda name: arrays[name].size)
    n, p = arrays[largest].shape
    rivals = [
        name
        for name in matrices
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
    return numbered(values.T if samples == "columns" or values.shape[1] == 1 else values)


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
    labels = texts_of(axis := others.pop(name))
    reading = on_axis(values if across > down else values.T, positions_of(axis), labels)
    reading.axis_unit = units.axis_unit(f"{name} {_affixes(labels)}")
    reading.notes.insert(0, f"Took {name!r} as the axis.")
    return reading


def _labels_of(matrix: str, tables: dict[str, Columns], unused: dict[str, Array]) -> str | None:
    """The variable that names the columns of a matrix, unless there is doubt."""
    width = len(tables[matrix])
    fitting = [
        name
        for name, value in unused.items()
        if is_vector(value) and value.size == width == len(set(texts_of(value)) - {""})
    ]
    prefixed = [name for name in fitting if name.lower().startswith(matrix.lower())]
    alone = sum(len(columns) == width for columns in tables.values()) == 1
    for names in (prefixed, fitting) if alone else (prefixed,):
        if len(titled := [name for name in names if _LABELS.search(name)]) == 1:
            return titled[0]
    return None


def _references(others: dict[str, Array], n: int, p: int, notes: list[str]) -> Columns:
    """The columns of the variables that have a value for each sample, which leave `others`."""
    tables: dict[str, Columns] = {}
    plain = [name for name, value in others.items() if not is_dataset(value)]
    for name, value in list(others.items()):
        if data_of(value).size > n * max(p / 4, _FEW_COLUMNS):
            continue
        if name in plain:
            columns = sample_columns(name, value, n)
        else:
            columns = dataset_references(value, name, n, notes)
        if columns:
            tables[name] = columns
            del others[name]
    for name in [name for name in tables if name in plain]:
        if source := _labels_of(name, tables, others):
            labels = texts_of(others.pop(source))
            tables[name] = [(label, x) for label, (_, x) in zip(labels, tables[name], strict=True)]
            notes.append(f"Took {source!r} as the names of the columns of {name!r}.")
    return [column for columns in tables.values() for column in columns]


def read_matlab(path: Path, options: ReadOptions) -> Reading:
    """The spectra, with every variable that has a value for each of them."""
    others, notes = read_variables(path), list[str]()
    name = _choose_spectra(others, options)
    chosen = others.pop(name)
    check_cells(*data_of(chosen).shape)
    with np.errstate(all="ignore"):
        if is_dataset(chosen):
            n, p = data_of(chosen).shape
            reading = read_dataset(chosen, name, _references(others, n, p, notes))
        else:
            reading = _from_matrix(chosen, others, options.samples)
            n, p = reading.values.shape
            reading.columns += _references(others, n, p, notes)
    left = f", and left out {list_some(list(others), 12)}" if others else ""
    reading.notes = [f"Read the variable {name!r}{left}.", *reading.notes, *notes]
    return reading
