"""Where the table starts in a file, and whether its samples are rows or columns."""

import re
from dataclasses import dataclass

import numpy as np

from fdsel.curves.labels import label_positions
from fdsel.io.cells import PEEK, Row, is_number
from fdsel.io.options import ReadOptions, option
from fdsel.io.spectra import NAME_WORD
from fdsel.numerics.arrays import Array

_WIDE = 8  # a row with this many numbers is no title
AXIS_WORD = re.compile(r"wave|lambda|λ|shift|argvals|\bwl\b|nm\b|cm\^?-1|1/cm", re.IGNORECASE)
# How much a line of labels looks like an axis.
_NONE, _WEAK, _UNIT_STEPS, _REGULAR, _NAMED = range(5)


@dataclass(frozen=True)
class Structure:
    """The `header` (empty cells if there is none), and how many rows come before the data."""

    header: Row
    skip: int
    titles: int
    axis_column: int | None = None  # set when the samples are columns


def filled(row: Row) -> int:
    """The number of cells that are not empty."""
    return sum(map(bool, row))


def _first_numeric_row(rows: list[Row]) -> int:
    counts = np.array([sum(map(is_number, row[:PEEK])) for row in rows])
    if not len(numeric := np.flatnonzero(counts >= 2)):
        raise ValueError(
            f"None of its first {len(rows)} rows holds a series of numbers. Check that it is a "
            f"table of spectra, and pass {option('sep', ';')} if the separator is unusual."
        )
    later = numeric[len(numeric) // 2 :]
    typical = later[np.argsort(counts[later], kind="stable")[len(later) // 2]]
    if counts[typical] >= _WIDE:
        return int(np.argmax(counts >= 0.75 * counts[typical]))
    # Titles can hold as many numbers as a narrow table, but not for several rows in one column.
    lead = list(map(is_number, rows[typical])).index(True)
    used = [k for k, row in enumerate(rows) if any(row)]
    fits = [len(rows[k]) > lead and is_number(rows[k][lead]) and len(rows[k]) > 1 for k in used]
    return next((k for at, k in enumerate(used) if all(fits[at : at + 5])), int(numeric[0]))


def _header_row(rows: list[Row], start: int) -> int:
    """The top of the full rows above the numbers; or, if there are none, the first numeric row."""
    size, top = filled(rows[start]), start
    for k in reversed([k for k in range(start) if any(rows[k])]):
        if filled(rows[k]) < max(
            min(0.75 * size, size - 1), 1 + (len(rows[k]) < 2 or rows[k][0] != "")
        ):
            break
        top = k
        if size < _WIDE and sum(map(is_number, rows[k])) < size - 1:  # not a row of references
            break
    return top


def likeness(positions: Array) -> int:
    """Counters and scattered numbers are weak. Steps of 1 may be IDs; other even steps hardly."""
    ordered = np.unique(positions[np.isfinite(positions)])
    if len(ordered) < max(2, len(positions) / 2):
        return _NONE
    steps = np.diff(ordered)
    if (steps == 1).all():
        return _WEAK if ordered[0] in (0, 1) else _UNIT_STEPS
    even = len(steps) > 3 and np.mean(np.abs(np.diff(steps)) < 0.3 * steps[1:]) >= 0.9
    return (_UNIT_STEPS if np.median(steps) == 1 else _REGULAR) if even else _WEAK


def is_axis_name(label: str) -> bool:
    """Whether a label names an axis, as "Wavelength (nm)" does and "850 nm" does not."""
    return AXIS_WORD.search(label) is not None and not re.search(r"\d", label.replace("1", "", 1))


def _column_likeness(name: str, cells: Row) -> int:
    positions = label_positions(cells)
    found, numbers = likeness(positions), positions[np.isfinite(positions)]
    if found == _NONE or len(np.unique(numbers)) < len(numbers):
        return _NONE
    counter = found == _WEAK and (np.abs(np.diff(numbers)) == 1).all()
    if (is_axis_name(name) or AXIS_WORD.search(cells[-1])) and not NAME_WORD.search(name):
        return _WEAK if counter else _NAMED
    if abs(np.sign(np.diff(numbers)).sum()) < len(numbers) - 1:
        return _NONE
    return _WEAK if NAME_WORD.search(name) and found < _REGULAR else found


def _axis_column(header: Row, body: list[Row], samples: str | None, row: int) -> int | None:
    def along_column(k: int) -> int:
        cells = [cells[k] for cells in body if len(cells) > k]
        return _column_likeness(header[k], cells) if cells else _NONE

    named = [k for k, label in enumerate(header[:PEEK]) if is_axis_name(label)][:3]
    column = next((k for k in named if along_column(k) == _NAMED), None)
    if column is None:  # an unnamed axis is the first column, or the second behind a counter
        counter = len(header) > 1 and along_column(0) == _WEAK and body[-1][0].isdecimal()
        column = int(counter and along_column(1) > _UNIT_STEPS and not is_number(header[1]))
    if samples is not None:
        return column if samples == "columns" else None
    across = likeness(label_positions(header[1:column] + header[column + 1 :]))
    along = along_column(column)
    if across and AXIS_WORD.search(header[len(header) // 2]):
        across = _NAMED
    if along == _NONE or (across and along == _WEAK) or across > along:
        return None
    spectrum_on_top = all(map(is_number, filter(None, header))) and is_number(header[column])
    unopposed = not across or spectrum_on_top or along == _NAMED
    if unopposed or (
        across == _WEAK and along == _REGULAR and not NAME_WORD.search(header[column])
    ):
        return column
    raise ValueError(
        f"Both row {row} and column {column + 1} could be the axis. Pass "
        f"{option('samples', 'rows')} if each row is a spectrum, or {option('samples', 'columns')}."
    )


def aligned_header(header: Row, body: list[Row]) -> Row:
    """As wide as the data. R leaves out the cell above its row names."""
    width = max(map(len, body), default=0)
    widest = [row for row in body if len(row) == width]
    if len(header) == width - 1 and len(widest) > len(body) / 2:
        last = max(k for k, cell in enumerate(header) if cell)
        if any(any(row[last + 1 :]) for row in widest):
            return ["", *header]
    return header + [""] * (width - len(header))


def given_header(rows: list[Row], number: int) -> int:
    """The position of the row that the user named."""
    if number > len(rows) or not any(rows[number - 1]):
        raise ValueError(f"header={number}, but that row is empty or past row {len(rows)}.")
    return number - 1


def find_structure(rows: list[Row], options: ReadOptions) -> Structure:
    """From the first rows of a file."""
    if options.header is None:
        top = _header_row(rows, _first_numeric_row(rows))
    else:
        top = given_header(rows, options.header)
    body = [row for row in rows[top + 1 :] if filled(row) > 1]
    if not body:
        raise ValueError(f"Nothing follows row {top + 1}. It needs a row of labels, then data.")
    header, titles = aligned_header(rows[top], body), sum(map(any, rows[:top]))
    column = _axis_column(header, body, options.samples, top + 1)
    if column is not None and options.header is None and is_number(header[column]):
        return Structure([""] * len(header), top, titles, column)
    return Structure(header, top + 1, titles, column)
