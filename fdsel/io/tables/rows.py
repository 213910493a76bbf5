"""A table with a spectrum in each row."""

from dataclasses import replace

import numpy as np

from fdsel.curves.labels import Pattern
from fdsel.io import cells, units
from fdsel.io.channels import holds
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Reading
from fdsel.io.spectra import named_column
from fdsel.io.tables import strays
from fdsel.io.tables.body import Body
from fdsel.io.tables.evidence import is_axis_name
from fdsel.io.tables.parse import read_body
from fdsel.io.tables.series import find_series, merged
from fdsel.io.tables.structure import Structure
from fdsel.io.tables.text import Text
from fdsel.numerics.arrays import Array

_SETTING = 4  # the most cells that a setting such as "Range,900,1090,nm" fills


def _settings(body: Body, measured: Array, written: Array) -> Array:
    """The rows at the end that hold settings, in a table whose spectra are far fuller."""
    found, width = np.zeros(len(measured), bool), body.values.shape[1]

    def cells_in(at: int) -> int:
        return int(written[at] + np.isfinite(body.values[at]).sum() + len(body.stray(at)))

    start, most = len(found), max(_SETTING, (width + len(body.text_columns)) // 10)
    while start > max(len(found) - cells.PEEK, 0) and cells_in(start - 1) <= most:
        start -= 1
    if start == len(found):
        return found
    usual = np.median([cells_in(at) for at in range(0, start, 1 + start // 50)]) if start else 0
    if usual < max(2 * _SETTING - 2, width / 2):
        return found
    for at in range(start, len(found)):
        parted = body.rows[at] > body.rows[at - 1] + 1 and (np.diff(body.rows[:at]) == 1).all()
        remark = not measured[at] and (written[at] < 2 or body.sizes[at] < width)
        more = at < len(found) - 1  # only the last row can be short because the file was cut
        apart = (parted and (more or measured[at])) or (more and body.sizes[at] < width)
        if remark or apart or body.stray(at):
            found[at:] = True
            break
    # A last sample that lacks its spectrum is still a sample.
    lacks = ~measured & (written > max(2, len(body.text_columns) - 1))
    return found & ~lacks


def _sample_rows(body: Body, axis: Array, joined: bool, notes: list[str]) -> Array:
    values, written = body.values, (body.texts != "").sum(axis=1)
    measured = ~np.isnan(values[:, 0])
    measured[~measured] = ~np.isnan(values[~measured]).all(axis=1)
    settings = _settings(body, measured, written)
    body.leave_out(settings, "text below the spectra", notes)
    again = values[:, 0] == axis[0]
    again[again] = (values[again] == axis).all(axis=1)
    if len(axis) < 3:  # so few counts can equal their labels by chance
        titles = [body.format.header[k] for k in body.text_columns]
        again &= bool(titles) and (body.texts == np.array(titles, object)).all(axis=1)
    remark, wordy = np.zeros(len(values), bool), np.zeros(len(values), bool)
    for at, row in body.odd.items():
        again[at] |= all(row[k : k + 1] == [body.format.header[k]] for k in body.number_columns)
        # A few words on an otherwise empty row are a remark.
        wordy[at] = len(body.stray(at)) > len(axis) / 2
        remark[at] = not measured[at] and not wordy[at] and written[at] < 2
    body.check((measured | wordy) & ~settings & ~again)
    merely_named = joined & (written == 1) & ~remark & (body.sizes > body.number_columns[-1])
    keep = (measured | (written > 1) | merely_named) & ~settings & ~again
    body.leave_out(
        ~keep & ~settings & ~again & (remark | (written > 0)), "text without a spectrum", notes
    )
    body.leave_out(again, "the labels again", notes)
    if not (keep & measured).any():
        raise ValueError(f"No spectrum follows the labels in row {body.format.skip}.")
    return np.flatnonzero(keep)


def _refuse_unlabelled(body: Body, rows: Array) -> None:
    """A column that carries the spectra on, but whose label is lost, would pass for a property."""
    header, values = body.format.header, body.values[rows[:20]]
    for k, edge in (
        (body.number_columns[0] - 1, values),
        (body.number_columns[-1] + 1, values[:, ::-1]),
    ):
        if 0 < k < len(header) and header[k] in cells.MISSING and edge.shape[1] > 2:
            own = cells.to_numbers(body.text(k)[rows[:20]].tolist(), body.format.decimal)[0]
            if (np.abs(own - edge[:, 0]) <= 5 * np.abs(np.diff(edge[:, :3])).max()).all():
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


def read_rows(text: Text, structure: Structure, options: ReadOptions, notes: list[str]) -> Reading:
    """The header gives the axis."""
    header, decimal = structure.format.header, structure.format.decimal
    gone = np.isin(np.arange(len(header)), list(structure.dropped))
    series = find_series(header, gone, decimal, options, notes)
    positions, pattern = merged(series), series[0].pattern
    spectral, axis = ~np.isnan(positions), positions[~np.isnan(positions)]
    body = read_body(text, structure.format, np.flatnonzero(~spectral).tolist())
    rows, values = _sample_rows(body, axis, options.joined, notes), body.values
    _refuse_unlabelled(body, rows)
    first_cells = zip(body.text_columns, body.texts[rows[0]], strict=True)
    named = any(header[k] and cells.is_number(cell) for k, cell in first_cells)
    vouched = named or options.header is not None or holds(axis, options.channels)
    if pattern == ("", "") and len(series) == 1 and not vouched:
        strays.check_header(axis, values[rows[:200]], structure.format.skip)
    if strays.is_second_axis(axis, values[rows[:200]], body.rows[rows[0]]):
        body.leave_out(rows[:1], "the axis in other units", notes)
        rows = rows[1:]
    together = len(rows) == rows[-1] - rows[0] + 1
    values = values[rows[0] : rows[-1] + 1] if together else values[rows]
    texts = body.texts[rows[0] : rows[-1] + 1] if together else body.texts[rows]
    labels = texts[:, 0] if body.text_columns else np.full(len(rows), "")
    end = len(rows) - strays.summary_rows(values, labels)
    body.leave_out(rows[end:], "a summary of the other rows", notes)
    found = ((k, x) for k, x in zip(body.text_columns, texts[:end].T, strict=True) if not gone[k])
    table = [named_column(header[k], x, decimal, options) for k, x in found if header[k] or any(x)]
    titles_labels = is_axis_name(header[0]) and body.number_columns[0] == 1 and not gone[0]
    if titles_labels and "sample" not in header and table[0][1].dtype.kind == "O":
        table[0] = ("sample", table[0][1])
    curves = []
    for curve in series:
        own = ~np.isnan(curve.positions)
        stated = _units(structure, curve.pattern, int(own.argmax()))
        part = values[:end, own[spectral]] if len(series) > 1 else values[:end]
        curves.append(Reading(part, positions[own], [], [], *stated, name=curve.name))
    return replace(curves[0], columns=table, notes=notes, orientation="rows", others=curves[1:])
