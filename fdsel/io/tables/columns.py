"""A table with a spectrum in each column."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from fdsel.curves.labels import commonest_series
from fdsel.io import cells, units
from fdsel.io.grids import stacked, tidied
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import named_column
from fdsel.io.tables import strays
from fdsel.io.tables.axis import find_axis
from fdsel.io.tables.body import Body
from fdsel.io.tables.evidence import is_axis_name, is_counter, repeats
from fdsel.io.tables.long import read_long
from fdsel.io.tables.parse import read_body
from fdsel.io.tables.ranges import at_midpoints
from fdsel.io.tables.signals import signal_columns, unit_of
from fdsel.io.tables.structure import Structure
from fdsel.io.tables.text import Text
from fdsel.numerics.arrays import Array, Mask

_COUNTER_TITLE = re.compile(r"pixel|index|chan(?:nel)?|point|n[or]|#", re.IGNORECASE)
_SHORTEST_PART = 8  # rows; fewer after a break are settings, unless they carry the axis on


def _footer_start(body: Body, numbers: Array) -> int:
    """Where the points end. Below a break, a row such as "532,nm" is not one."""
    points = np.flatnonzero(~np.isnan(numbers))
    if not len(points):
        return len(numbers)
    parts = np.split(points, np.flatnonzero(np.diff(body.rows[points]) > 1) + 1)
    usual = np.median(np.diff(numbers[points[:30]])) if len(points) > 1 else 0
    if len(parts) > len(points) / 3:  # blank rows throughout
        return int(points[-1]) + 1
    for before, after in reversed(list(pairwise(parts))):
        step = numbers[after[0]] - numbers[before[-1]]
        carries_on = step * usual > 0 and abs(step) <= 5 * abs(usual) and after[0] not in body.odd
        if len(after) >= _SHORTEST_PART or carries_on:
            return int(after[-1]) + 1
    return int(parts[0][-1]) + 1 if len(parts[0]) >= _SHORTEST_PART else int(points[-1]) + 1


def _row_cells(body: Body, structure: Structure, at: int) -> cells.Row:
    """As they were written, where that is still known."""
    if (number := body.rows[at]) <= len(structure.rows) or at in body.odd:
        row = body.odd[at] if at in body.odd else structure.rows[number - 1]
        return [row[k] if k < len(row) else "" for k in body.number_columns]
    written = (
        "" if np.isnan(x) else np.format_float_positional(x, trim="-") for x in body.values[at]
    )
    return [cell.replace(".", body.format.decimal) for cell in written]


def _properties(
    options: ReadOptions,
    body: Body,
    structure: Structure,
    spectral: Mask,
    gone: Mask,
    chosen: list[int],
    notes: list[str],
) -> Columns:
    """The rows that give a value for each sample, such as "fat". Other rows are left out."""
    labels, last = body.text(structure.axis_column or 0), np.flatnonzero(spectral)[-1]
    header, width = body.format.header, len(body.number_columns)
    table, unused, in_footer = [], [], len(chosen) == 1
    for at in np.flatnonzero(~spectral & ~gone).tolist():
        row = _row_cells(body, structure, at)
        chosen_cells, below = [row[k] for k in chosen], at > last
        fits = body.sizes[at] > body.number_columns[-1] and not any(
            body.odd.get(at, [])[len(header) :]
        )
        in_footer |= below and not (fits and cells.filled(row) > width / 2)
        repeated = row == [header[k] for k in body.number_columns]
        summary = below and strays.SUMMARY.fullmatch(labels[at])
        blank = labels[at] in cells.MISSING or not any(chosen_cells)
        if blank or repeated or summary or (below and in_footer):
            unused.append(at)
        else:
            table.append(named_column(labels[at], chosen_cells, body.format.decimal, options))
    body.leave_out(unused, "no point of the axis", notes)
    return table


def _other_axes(values: Array, axis: Array, labels: cells.Row) -> list[int]:
    """The columns that are titled as an axis, or that follow this one closely."""
    step = np.median(np.abs(np.diff(axis))) if len(axis) > 3 else 0
    near = np.flatnonzero(np.abs(values[0] - axis[0]) < 2 * step)
    near = near[(np.abs(values[:, near] - axis[:, None]) < 2 * step).all(axis=0)]
    follow = near.tolist() if len(axis) >= 2 * _SHORTEST_PART or step > 1 else []
    return sorted({*follow, *(k for k, label in enumerate(labels) if is_axis_name(label))})


def _sample_columns(
    body: Body, values: Array, axis: Array, column: int, notes: list[str]
) -> tuple[list[int], dict[int, Array]]:
    """Which of the columns of numbers hold signals; and the axes of those that have their own."""
    places = body.number_columns
    labels, own_axes = [body.format.header[k] for k in places], dict[int, Array]()
    dropped = _other_axes(values, axis, labels)
    for k in dropped:
        if strays.same_axis(axis, values[:, k]):
            continue
        if not (np.abs(values[:, k] - axis) < 0.05 * np.ptp(axis)).all() or k == len(places) - 1:
            raise ValueError(
                f"Column {places[k] + 1} ({labels[k]!r}) is another axis than column {column + 1}. "
                "Export all spectra on one grid, or rename that column if it is a sample."
            )
        following = next((other for other in dropped if other > k), len(places))
        own_axes |= dict.fromkeys(range(k + 1, following), values[:, k])
    for k, label in enumerate(labels):
        if places[k] < column or _COUNTER_TITLE.fullmatch(label.strip(". ")):
            counts = is_counter(values[:, k]) or (np.diff(values[:, k]) == 1).all()
            dropped += [k] if counts and len(places) > 1 else []
    blank = [k for k, label in enumerate(labels) if not label and np.isnan(values[:, k]).all()]
    if dropped:
        numbers = ", ".join(str(places[k] + 1) for k in sorted(dropped)[:5])
        more = " and more" if len(dropped) > 5 else ""
        notes.append(f"Left out column {numbers}{more}: the axis again, or a counter.")
    return np.setdiff1d(np.arange(len(places)), dropped + blank).tolist(), own_axes


def _names(structure: Structure, places: list[int]) -> cells.Row:
    """The header's cells; or, if they only say "Abs", the names over each pair of columns."""
    names, above = [structure.format.header[k] for k in places], structure.above
    over = ["".join(above[k : k + 1]) or "".join(above[k - 1 : k]) for k in places]
    return over if len(set(names)) == 1 and all(over) and len(set(over)) > 1 else names


def _columns_without_numbers(structure: Structure, column: int) -> list[int]:
    """Remarks, and the untitled columns that trailing separators make."""
    below = (row for row in structure.rows[structure.format.skip :] if len(row) > column)
    data = [row for row in below if row[column][-1:].isdigit() or row[column][:1].isdigit()]

    def is_remark(cell: str) -> bool:
        return cell not in cells.MISSING and cell[0].isalpha() and cell.lower() != "inf"

    def is_unused(k: int, label: str) -> bool:
        written = (row[k] for row in data if k < len(row) and row[k])
        first = next(written, None)
        return not label if first is None else is_remark(first) and all(map(is_remark, written))

    header = enumerate(structure.format.header)
    return [k for k, label in header if data and k != column and is_unused(k, label)]


def read_columns(
    text: Text, structure: Structure, options: ReadOptions, notes: list[str]
) -> Reading:
    """One column gives the axis."""
    written, column = structure.format, structure.axis_column or 0
    unused = [k for k in _columns_without_numbers(structure, column) if k not in structure.dropped]
    body = read_body(text, written, {column, *unused, *structure.dropped})
    labels = at_midpoints(body.text(column).tolist(), written.decimal, notes)
    numbers = commonest_series(labels, written.decimal)[1]
    if len(points := numbers[~np.isnan(numbers)]) and repeats(points) and len(written.header) > 2:
        return read_long(text, structure, options, notes)
    end, positions = _footer_start(body, numbers), np.full(len(labels), np.nan)
    gone = options.drop.labels(labels, written.decimal)
    positions[:end], pattern = find_axis(labels[:end], gone[:end], written.decimal, options, notes)
    spectral = ~np.isnan(positions)
    axis, values = positions[spectral], body.values[spectral]
    for k in (k for k in unused if any(body.text(k)[spectral])):
        if any(map(cells.is_numeric, body.text(k)[spectral])):
            raise ValueError(
                f"Column {k + 1} ({written.header[k]!r}) starts without numbers, but has some "
                "further down. Complete, name or delete it."
            )
        notes.append(f"Left out column {k + 1} ({written.header[k]!r}): it holds only text.")
    kept, own_axes = _sample_columns(body, values, axis, column, notes)
    if not kept:
        raise ValueError(f"No spectrum lies beside the axis in column {column + 1}.")
    places, titles = [body.number_columns[k] for k in kept], structure.titles()
    signals = [written.header[k] for k in places], [titles[k] for k in places]
    picked = signal_columns(*signals, values[:: 1 + len(values) // 100, kept], options, notes)
    chosen, places = [kept[k] for k in picked], [places[k] for k in picked]
    if options.keep_spoiled and len(places) > 1:
        body.check(spectral, ())  # a lost cell would shift every sample after it
        body.spoil(spectral, notes, set(places))
    else:
        body.check(spectral, set(places))
    table = _properties(options, body, structure, spectral, gone, chosen, notes)
    names = _names(structure, places)
    if len(chosen) > 1:
        notes.append(f"Each column is a spectrum, and column {column + 1} is the axis.")
        table = [("", pd.Series(names)), *table] if any(names) else table
    reading = Reading((values if len(chosen) == values.shape[1] else values[:, chosen]).T, axis)
    if own_axes:
        parts = [tidied(Reading(values[:, k][None], own_axes.get(k, axis))) for k in chosen]
        reading = stacked(parts, [f"column {k + 1}" for k in places])
    axis_unit = structure.axis_unit or units.axis_unit(" ".join([titles[column], *pattern]))
    signal_unit = unit_of(
        [titles[k] for k in places], structure.signal_unit, len(kept) > len(chosen)
    )
    notes += reading.notes
    return Reading(
        reading.values, reading.axis, table, notes, axis_unit, signal_unit, orientation="columns"
    )
