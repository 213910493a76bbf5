"""A table with a spectrum in each row."""

from dataclasses import replace

import numpy as np

from fdsel.curves.labels import Pattern, split_label
from fdsel.io import cells, units
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import has_names, named_column
from fdsel.io.tables import strays
from fdsel.io.tables.body import Body
from fdsel.io.tables.evidence import is_axis_name
from fdsel.io.tables.parse import read_body
from fdsel.io.tables.sample_rows import empty_scans, sample_rows
from fdsel.io.tables.series import find_series, merged
from fdsel.io.tables.signals import MOST_SIGNALS, are_signals, signal_columns, unit_of
from fdsel.io.tables.structure import Structure
from fdsel.io.tables.text import Text
from fdsel.numerics.arrays import Array, Indices


def _refuse_unlabelled(body: Body, rows: Indices, above: cells.Row) -> None:
    """A column that carries the spectra on, but whose label is lost, would pass for a property."""
    header, values = body.format.header, body.values[rows[:20]]
    for k, edge in (
        (body.number_columns[0] - 1, values),
        (body.number_columns[-1] + 1, values[:, ::-1]),
    ):
        if not 0 < k < len(header) or edge.shape[1] < 3:
            continue
        placeholder = above[k : k + 1] == [header[k]] and split_label(header[k])
        if placeholder or header[k] in cells.MISSING:
            parsed = cells.to_numbers(body.text(k)[rows[:20]].tolist(), body.format.decimal)[0]
            if (np.abs(parsed - edge[:, 0]) <= 5 * np.abs(np.diff(edge[:, :3])).max()).all():
                raise ValueError(
                    f"Column {k + 1} carries the spectra on, but its label is {header[k]!r}. "
                    "Label it with its position, or with a name."
                )


def _units(structure: Structure, pattern: Pattern, first: int) -> tuple[str | None, str | None]:
    """From the text around the labels, the units under them, or a corner that names the axis."""
    corner, around = structure.format.header[0], " ".join(pattern)
    under = "".join(structure.unit_row[first : first + 1])
    texts = [around, under, corner if is_axis_name(corner) and first == 1 else ""]
    return (
        structure.axis_unit or next(filter(None, map(units.axis_unit, texts)), None),
        structure.signal_unit or next(filter(None, map(units.signal_unit, texts)), None),
    )


def _table(structure: Structure, body: Body, texts: Array, options: ReadOptions) -> Columns:
    header, decimal = structure.format.header, structure.format.decimal
    text_columns = zip(body.text_columns, texts.T, strict=True)
    kept = ((k, x) for k, x in text_columns if k not in structure.dropped and (header[k] or any(x)))
    table = [named_column(header[k], x, decimal, options) for k, x in kept]
    corner = is_axis_name(header[0]) and body.number_columns[0] == 1 and 0 not in structure.dropped
    if corner and "sample" not in header and table[0][1].dtype.kind == "O":
        table[0] = ("sample", table[0][1])
    return table


def read_rows(text: Text, structure: Structure, options: ReadOptions, notes: list[str]) -> Reading:
    """The header gives the axis."""
    header, decimal = structure.format.header, structure.format.decimal
    gone = np.isin(np.arange(len(header)), list(structure.dropped))
    series = find_series(header, gone, decimal, options, notes)
    positions = merged(series)
    spectral, axis = ~np.isnan(positions), positions[~np.isnan(positions)]
    body = read_body(text, structure.format, np.flatnonzero(~spectral).tolist())
    rows, values = sample_rows(body, axis, options, notes), body.values
    _refuse_unlabelled(body, rows, structure.above)
    if strays.is_second_axis(axis, values[rows[:200]], int(body.rows[rows[0]])):
        body.leave_out(rows[:1], "the axis in other units", notes)
        rows = rows[1:]
    if body.text_columns and are_signals(names := body.texts[rows[: MOST_SIGNALS + 1], 0].tolist()):
        rows = rows[signal_columns(names, names, values[rows].T, options, notes, "rows")]
        unit = unit_of(body.texts[rows, 0].tolist(), structure.signal_unit, beside=True)
        structure = replace(structure, signal_unit=unit)
    index = slice(rows[0], rows[-1] + 1) if len(rows) == rows[-1] - rows[0] + 1 else rows
    values, texts = values[index], body.texts[index]
    labels = texts[:, 0] if body.text_columns else np.full(len(rows), "")
    end = len(rows) - strays.summary_rows(values, labels)
    body.leave_out(rows[end:], "a summary of the other rows", notes)
    values, table = values[:end], _table(structure, body, texts[:end], options)
    # Without names, an empty row that went would renumber the samples after it.
    if len(places := empty_scans(body, rows[:end], bool(table))) and (
        not table or (options.keep_spoiled and not has_names(table, options))
    ):
        values = np.insert(values, places, np.nan, axis=0)
        table = _table(structure, body, np.insert(texts[:end], places, "", axis=0), options)
    curves = []
    for curve in series:
        placed = ~np.isnan(curve.positions)
        stated = _units(structure, curve.pattern, int(placed.argmax()))
        part = values[:, placed[spectral]] if len(series) > 1 else values
        curves.append(Reading(part, positions[placed], [], [], *stated, name=curve.name))
    return replace(curves[0], columns=table, notes=notes, orientation="rows", others=curves[1:])
