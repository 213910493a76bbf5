"""Which way a table's spectra lie: the one place where that is decided.

The header and one column each get points for looking like an axis: for their spacing, for the text
around their numbers, for the column's title and for their length. A wide margin decides. Otherwise
the values are heard, since spectra are smooth along their axis and not from sample to sample. If
that leaves doubt, the table is refused. Channels that the caller knows are heard before all this.
"""

import re
from dataclasses import dataclass

import numpy as np

from fdsel.curves.labels import Pattern, commonest_series
from fdsel.io.cells import MISSING, PEEK, Row, is_numeric, to_numbers
from fdsel.io.channels import are_just, channel_series, holds, lists_channels
from fdsel.io.options import NO_HEADER, option
from fdsel.io.spectra import NAME_WORD
from fdsel.io.tables.ranges import midpoints
from fdsel.io.tables.smoothness import is_noise, smooth_way
from fdsel.numerics.arrays import Array

AXIS_WORD = re.compile(
    r"wave(?!form)|wellenl|lambda|λ|shift|argvals|\bwv?l\b|(?<![a-z])(?:nm|[µμ]m)\b|cm\^?-1|1/cm|cm⁻¹",
    re.IGNORECASE,
)
_AXIS_PREFIX = re.compile(
    r"(?:[xv]|wl|wn|nir|mir|abs\w*|refl\w*|spec\w*|band|ch(?:annel)?|)[\W_]*", re.IGNORECASE
)
_SAMPLE_PREFIX = re.compile(r"(?:[b-qstuyz]|no|nr|scan|rep)[\W_]*", re.IGNORECASE)
_SUBJECT_WORD = re.compile(r"subject|patient|participant", re.IGNORECASE)
_NEUTRAL_TITLE = re.compile(r"[xt]?|pixel|channel|[\W\d]*", re.IGNORECASE)

# The points for each spacing.
NO_SERIES, UNEVEN, UNIT_STEPS, REGULAR = 0, 1, 3, 4
_MARGIN, _WIDE_MARGIN = 2, 5
_NARROW = 6  # columns of a long table without a header


@dataclass(frozen=True)
class Peek:
    """The top of a table: its first row, which may be a header, and some of its `length` others."""

    first: Row
    body: list[Row]
    length: int
    decimal: str
    channels: tuple[float, ...] = ()

    def column(self, k: int) -> Row:
        """The cells under the first row."""
        return [row[k] if k < len(row) else "" for row in self.body]


@dataclass(frozen=True)
class Orientation:
    """Rows, columns or long; the column of the axis; and whether the first row is data."""

    kind: str
    column: int | None = None
    headless: bool = False


def is_counter(positions: Array) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(positions) > 1 and positions[0] in (0, 1) and bool((np.diff(positions) == 1).all())


def spacing(positions: Array) -> int:
    """Counters and scattered numbers say little. Steps of 1 may be IDs; other even steps hardly."""
    ordered = np.unique(positions[np.abs(positions) < 1e100])
    if len(ordered) < 2:
        return NO_SERIES
    steps = np.diff(ordered)
    if (steps == 1).all():
        return UNEVEN if ordered[0] in (0, 1) or len(steps) <= 3 else UNIT_STEPS
    even = len(steps) > 3 and np.mean(np.abs(np.diff(steps)) < 0.3 * steps[1:]) >= 0.85
    return (UNIT_STEPS if np.median(steps) == 1 else REGULAR) if even else UNEVEN


def is_axis_name(label: str) -> bool:
    """Whether a label names an axis, as "Wavelength (nm)" does and "850 nm" does not."""
    return AXIS_WORD.search(label) is not None and not re.search(r"\d", label.replace("1", "", 1))


def is_subject_name(label: str) -> bool:
    """Whether a label titles the column that names the samples or subjects."""
    return bool(NAME_WORD.search(label) or _SUBJECT_WORD.search(label))


def _mostly_sorted(positions: Array) -> bool:
    """A few steps may turn back, as where detectors overlap."""
    steps = np.sign(np.diff(positions))
    return bool(min(np.sum(steps <= 0), np.sum(steps >= 0)) <= len(steps) // 10)


def _names_samples(pattern: Pattern) -> bool:
    return bool(NAME_WORD.search(pattern[0]) or _SAMPLE_PREFIX.fullmatch(pattern[0]))


def _with_pattern(points: int, pattern: Pattern) -> int:
    """850 nm is a point; S10 is a sample; leaf10 may be either."""
    if AXIS_WORD.search(" ".join(pattern)):
        return points + REGULAR
    if _names_samples(pattern):
        return 0
    if pattern == ("X", "") and points >= UNIT_STEPS:  # as R writes labels
        return points + 2
    return points if _AXIS_PREFIX.fullmatch(pattern[0]) and not pattern[1] else max(points - 2, 0)


def repeats(cells: Row | Array) -> bool:
    """Whether they come again and again, as the names and positions of a long table do."""
    return len(set(cells)) <= 0.6 * len(cells)


def _continues(label: str, pattern: Pattern, positions: Array, decimal: str) -> bool:
    """Whether a label could be the one before these."""
    label_pattern, (number,) = commonest_series([label], decimal)
    if label_pattern != pattern or np.isnan(number) or len(positions) < 2:
        return False
    usual = np.median(np.diff(positions[:6]))
    steps = (positions[0] - number * scale for scale in (1, 1000))  # it may have thousands apart
    return any(step * usual >= 0 and abs(step) <= 5 * abs(usual) for step in steps)


class _Line:
    """A row or a column of labels, as a possible axis."""

    def __init__(self, labels: Row, decimal: str) -> None:
        middles = midpoints(labels, decimal)
        self.pattern, self.all = commonest_series(middles, decimal)
        self.all[~(np.abs(self.all) < 1e100)] = np.nan
        self.positions = self.all[~np.isnan(self.all)]
        # Ranges may be of any width; but they also name samples, such as layers of soil.
        self.spacing = spacing(self.positions) if middles is labels else UNIT_STEPS
        self.runs = self.spacing >= UNIT_STEPS or is_counter(self.positions)


def is_axis(labels: Row) -> bool:
    """Whether most of a row's labels are positions at regular steps."""
    line = _Line(labels[:PEEK], ".")
    return (
        line.spacing >= UNIT_STEPS
        and len(line.positions) > len(line.all) / 2
        and _mostly_sorted(line.positions)
    )


def _header_points(line: _Line) -> int | None:
    """None if it cannot be the axis."""
    count = len(line.positions)
    if not line.spacing or (count < 3 and count < len(line.all) / 2):
        return None
    scattered = line.spacing == UNEVEN and not _mostly_sorted(line.positions)
    few_ids = count < 5 and line.positions[0] > 1 and (np.diff(line.positions) == 1).all()
    return _with_pattern(0 if scattered or few_ids or count < 3 else line.spacing, line.pattern)


def _column_points(line: _Line, title: str) -> int | None:
    """None if it cannot be the axis. Counters and consecutive numbers often name the rows."""
    titled = is_axis_name(title) and not NAME_WORD.search(title)
    if len(line.positions) < min(len(line.all) / 2, 5) or _names_samples(line.pattern):
        return None
    ordered = _mostly_sorted(line.positions) and line.spacing > NO_SERIES
    if not (ordered or titled or AXIS_WORD.search(" ".join(line.pattern))):
        return None
    points = _with_pattern(line.spacing, line.pattern) - (line.spacing < REGULAR)
    if is_counter(line.positions) or not ordered:
        points -= 1
    if titled:
        return points + 3
    if NAME_WORD.search(title):
        return points - 3
    return points - (not _NEUTRAL_TITLE.fullmatch(title))


def _axis_column(peek: Peek) -> int:
    """The first that is titled as an axis; or else the first, or the second behind a counter."""
    titled = [k for k, label in enumerate(peek.first[:PEEK]) if is_axis_name(label)][:3]
    lines = {k: _Line(peek.column(k), peek.decimal) for k in titled}
    numeric = [k for k, line in lines.items() if len(line.positions) >= min(len(line.all) / 2, 5)]
    if numeric:
        return next((k for k in numeric if not is_counter(lines[k].positions)), numeric[0])
    if len(peek.first) < 3 or not all(cell.isdecimal() for cell in peek.column(0)[:3]):
        return 0
    counter, second = (_Line(peek.column(k), peek.decimal) for k in (0, 1))
    if not is_counter(counter.positions - min(counter.positions[0], 1)):
        return 0
    title = peek.first[1]
    starts_series = title == "0" or _continues(title, ("", ""), second.positions, peek.decimal)
    labelled = is_numeric(title) and not starts_series
    shifted = second.spacing >= UNIT_STEPS and _mostly_sorted(second.positions)
    return int(shifted and not labelled and not NAME_WORD.search(title))


def _values(peek: Peek, across: _Line, down: _Line) -> Array:
    """Those that both lines label, in the order of their positions."""
    columns, rows = (np.argsort(line.all)[: len(line.positions)][:PEEK] for line in (across, down))
    rows = rows[[len(peek.body[k]) > columns.max() for k in rows]]
    if min(len(rows), len(columns)) < 3:
        return np.empty((0, 0))
    values = np.array(
        [to_numbers([peek.body[i][k] for k in columns], peek.decimal)[0] for i in rows]
    )
    return np.where(np.abs(values) < 1e100, values, np.nan)


def _by_channels(peek: Peek, column: int, across: _Line, down: _Line) -> str | None:
    """The side that holds the known channels, unless it may do so by chance."""
    title, channels = peek.first[column], peek.channels
    named = NAME_WORD.search(title) or is_counter(down.positions)
    beside = channel_series([title, *peek.column(column)], peek.decimal, channels)
    if lists_channels(peek.first, peek.decimal, channels):
        return "rows" if named or down.spacing < UNIT_STEPS or len(channels) > 2 else None
    if holds(across.positions, channels):
        return None if beside or down.spacing >= UNIT_STEPS else "rows"
    if named or not beside:
        return None
    titled = is_axis_name(title) and across.spacing < UNIT_STEPS
    return "columns" if titled or are_just(beside[1], channels) else None


def _may_be_points(peek: Peek, title: str, across: _Line, down: _Line) -> bool:
    """Whether labels like t1, t2, which pass for names, may yet be the axis."""
    if not _names_samples(down.pattern) or is_subject_name(title):
        return False
    if by_values := smooth_way(_values(peek, across, down)):
        return by_values == "columns"
    return is_axis_name(title) and _names_samples(across.pattern)


def _weigh(peek: Peek, column: int, across: _Line, down: _Line) -> str | None:
    """Either "rows" or "columns", or None in doubt."""
    title = peek.first[column]
    for_rows, for_columns = _header_points(across), _column_points(down, title)
    if for_rows is None and holds(across.positions, peek.channels):
        for_rows = 0
    if (
        for_rows is not None
        and for_rows <= UNIT_STEPS
        and _may_be_points(peek, title, across, down)
    ):
        return None
    if for_columns is None or for_rows is None:
        return "columns" if for_columns is not None and for_columns > -3 else "rows"
    if for_columns < 0 and down.spacing < UNIT_STEPS:
        return "rows"
    if _continues(title, down.pattern, down.positions, peek.decimal) and down.spacing == REGULAR:
        for_columns += 2
    if _continues(title, across.pattern, across.positions, peek.decimal) and for_rows:
        for_rows += 2 * (across.spacing > UNEVEN or is_counter(across.positions))
    margin, width = for_rows - for_columns, len(across.positions)
    if min(across.spacing, down.spacing) >= UNIT_STEPS:  # times and doses start at zero
        margin += 2 * (int(down.positions[0] == 0) - int(across.positions[0] == 0))
    margin += (width >= max(50, 3 * peek.length)) - (peek.length >= max(50, 3 * width))
    by_labels = "rows" if margin > 0 else "columns"
    if not -_WIDE_MARGIN < margin <= _WIDE_MARGIN:
        return by_labels
    by_values = smooth_way(values := _values(peek, across, down))
    favoured, rival = (across, down) if margin > 0 else (down, across)
    like_points = _with_pattern(UNEVEN, rival.pattern) > 0  # and not like S10 or leaf10
    both_run = favoured.runs and rival.spacing >= UNIT_STEPS and like_points
    if by_values is None and both_run and is_noise(values, by_labels):
        return None
    if abs(margin) >= _MARGIN:
        return by_labels if by_values in (None, by_labels) else None
    return by_values


def _has_key(peek: Peek, column: int, down: _Line) -> bool:
    """Whether another column names the sample of each row, or the axis repeats."""
    points = [row for row, x in zip(peek.body, down.all, strict=True) if not np.isnan(x)][:50]
    for k, title in enumerate(peek.first[:PEEK]):
        cells = [row[k] for row in points if k < len(row)]
        if k != column and cells and all(cells) and repeats(cells):
            words = not any(map(is_numeric, cells))
            if (k < column and (k < 2 or words)) or (words and NAME_WORD.search(title)):
                return len(peek.first) > 2
    return repeats(down.positions)


def _recurs(peek: Peek) -> bool:
    """Whether the first row is one of a long table, whose names or positions come again."""
    others = [row for row in peek.body if row != peek.first and len(row) > 2]
    columns = ([row[k] for row in others] for k in (0, 1))
    pairs = zip(peek.first, columns, strict=False)
    return any(top and top in cells and repeats(cells) for top, cells in pairs)


def orient(peek: Peek, samples: str | None, row: int) -> Orientation:
    """`samples` is the user's choice, and `row` the number of the first row in the file."""
    if samples == "rows":
        return Orientation("rows")
    column = _axis_column(peek)
    title, down = peek.first[column], _Line(peek.column(column), peek.decimal)
    others = ["" if k in (0, column) else label for k, label in enumerate(peek.first)]
    across = _Line(others, peek.decimal)
    kind = samples or _by_channels(peek, column, across, down) or _weigh(peek, column, across, down)
    if kind is None:
        raise ValueError(
            f"Both row {row} and column {column + 1} could be the axis. Pass "
            f"{option('samples', 'rows')} if each row is a spectrum, or "
            f"{option('samples', 'columns')}. If neither is, add {option('header', NO_HEADER)}."
        )
    width = max(k for k, label in enumerate(peek.first) if label) + 1
    if kind == "rows":
        if 2 < width <= _NARROW and is_numeric(peek.first[width - 1]) and _recurs(peek):
            return Orientation("long", headless=True)
        known = channel_series(peek.first, peek.decimal, peek.channels)
        unlabelled = _header_points(across) is None and not known
        is_long = width > 2 and unlabelled and repeats(peek.column(0))
        return Orientation("long" if is_long else "rows")
    labels_a_point = commonest_series([title])[0] == down.pattern and any(map(str.isdigit, title))
    values_on_top = all(is_numeric(label) or label in MISSING for label in others)
    headless = _continues(title, down.pattern, down.positions, peek.decimal) or (
        labels_a_point and values_on_top and title != "0"
    )
    if headless and title == "0" and down.positions[0] != 1:  # pandas numbers bare columns from 0
        headless = peek.first[column + 1 : column + 3] not in (["1"], ["1", "2"])
    is_long = samples is None and _has_key(peek, column, down)
    return Orientation("long" if is_long else "columns", column, headless)
