"""Tables of rows whose first row is not their axis: it holds placeholders, or a spectrum."""

import numpy as np

from fdsel.curves.labels import commonest_series, is_sorted
from fdsel.io.cells import MISSING, PEEK, Row, is_numeric, to_numbers
from fdsel.io.channels import holds
from fdsel.io.options import NO_HEADER, ReadOptions, option
from fdsel.io.tables.evidence import UNIT_STEPS, is_axis_name, spacing
from fdsel.io.tables.smoothness import smooth_way
from fdsel.io.tables.strays import stands_apart
from fdsel.numerics.arrays import Array, Indices

_EVEN = 0.02  # of a step, for labels that were rounded


def _values(rows: list[Row], columns: Indices, decimal: str) -> Array:
    full = [row for row in rows if len(row) > columns.max()]
    parsed = [to_numbers([row[k] for k in columns], decimal)[0] for row in full]
    return np.reshape(parsed, (len(full), len(columns)))


def _is_even(positions: Array) -> bool:
    steps = np.diff(np.sort(positions))
    return bool(np.ptp(steps) < _EVEN * np.median(steps))


def _placeholders(header: Row, decimal: str) -> Indices:
    """The columns of labels that only count them, as Var3, Var4 do, in that order."""
    numbers = commonest_series(header, decimal)[1]
    columns = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    counts = len(columns) > 4 and (np.diff(numbers[columns]) == 1).all()
    return columns if counts and numbers[columns[-1]] <= len(header) else columns[:0]


def is_axis_row(header: Row, body: list[Row], decimal: str) -> bool:
    """Whether the first row under placeholders is the axis, and not a sample that only rises."""
    columns = _placeholders(header, decimal)
    columns = columns[[k < len(body[0]) and is_numeric(body[0][k]) for k in columns]]
    if len(columns) < 5 or len(body) < 2:
        return False
    columns = columns[:PEEK]
    if not is_sorted(first := _values(body[:1], columns, decimal)[0]):
        return False
    others = _values(body[1:], columns, decimal)
    alone = sum(map(is_sorted, others)) < len(others) / 2
    beside = [cell for cell in body[0] if not is_numeric(cell)]
    unnamed = bool(beside) and all(cell in MISSING or is_axis_name(cell) for cell in beside)
    regular = alone and spacing(first) >= UNIT_STEPS
    return (alone and _is_even(first)) or regular + unnamed + stands_apart(first, others) > 1


def with_titles(labels: Row, above: Row, decimal: str) -> Row:
    """An axis row, with the titles of the other columns from the placeholders `above` it."""
    if len(labels) != len(above) or not len(columns := set(_placeholders(above, decimal).tolist())):
        return labels
    points = columns.intersection(np.flatnonzero(~np.isnan(commonest_series(labels, decimal)[1])))
    return [labels[k] if k in points else title for k, title in enumerate(above)]


def check_header(
    header: Row, body: list[Row], decimal: str, row: int, options: ReadOptions
) -> None:
    """Refuse a header that is really the first spectrum."""
    pattern, numbers = commonest_series(header, decimal)
    columns = np.flatnonzero(np.isfinite(numbers))
    if pattern != ("", "") or len(columns) < 4 or _is_even(axis := numbers[columns]):
        return
    pairs = zip(header, numbers, body[0], strict=False)
    titled = any(title not in MISSING and np.isnan(x) and is_numeric(y) for title, x, y in pairs)
    if titled or holds(axis, options.channels):
        return
    some = slice(None, None, 1 + len(columns) // PEEK)
    if stands_apart(axis[some], values := _values(body, columns[some], decimal)):
        return
    alike = [np.corrcoef(axis[some], spectrum)[0, 1] > 0.95 for spectrum in values]
    if spacing(axis) < UNIT_STEPS or sum(alike) > len(alike) / 2:
        raise ValueError(
            f"Row {row} looks like a spectrum, not like its axis. Pass "
            f"{option('header', NO_HEADER)} to number the points from 1, add a row of wavelengths "
            f"above it, or pass {option('header', row)} if it is the axis."
        )


def numbered_header(body: list[Row], decimal: str, samples: str | None) -> Row:
    """For a bare matrix: 1, 2, 3 over its columns of numbers."""
    counts = np.zeros(max(map(len, body)))
    for row in body:
        counts[: len(row)] += [is_numeric(x) or -(x not in MISSING) for x in row]
    columns = np.flatnonzero(counts > 0)
    if len(columns) < 2 and samples != "columns":
        raise ValueError(f"It has no rows of numbers. Pass {option('samples', 'columns')}.")
    if samples is None and smooth_way(_values(body, columns[:PEEK], decimal)) == "columns":
        raise ValueError(
            f"Its values are smooth down the columns. Pass {option('samples', 'columns')} if each "
            f"column is a spectrum, or {option('samples', 'rows')}."
        )
    labels = dict(zip(columns.tolist(), range(1, len(columns) + 1), strict=True))
    return [str(labels.get(k, "")) for k in range(int(np.median(list(map(len, body)))))]
