"""Where the table starts in a file, and which rows make up its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fdsel.io import units
from fdsel.io.cells import PEEK, Row, filled, find_decimal, is_number, is_numeric
from fdsel.io.channels import lists_channels
from fdsel.io.dropping import check_left
from fdsel.io.options import NO_HEADER, ReadOptions, option
from fdsel.io.spectra import NAME_WORD
from fdsel.io.tables.body import Format
from fdsel.io.tables.evidence import Orientation, Peek, is_axis, is_axis_name, orient
from fdsel.io.tables.headers import check_header, is_axis_row, numbered_header, with_titles
from fdsel.io.tables.ranges import at_midpoints
from fdsel.io.tables.series import readable
from fdsel.io.tables.text import Text

_WIDE = 8  # a row with this many numbers is no title
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NO_UNIT = ("%", "-", "a.u.", "au", "a.u")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time", "basket"}
_ORANGE_ROLES = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|[^\s=]+=\S*)(?: +|$))*")
_UNIT_SETTING = re.compile(r"\W*([xy])[ _-]?units?\W*[:=\t](.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Structure:
    """What the first rows tell. The header's cells are empty if there is none."""

    format: Format
    orientation: str
    axis_column: int | None
    rows: list[Row]  # the first of the file
    above: Row = field(default_factory=list)  # the row over the header, which may name the samples
    unit_row: Row = field(default_factory=list)
    axis_unit: str | None = None  # as the title rows state them
    signal_unit: str | None = None
    dropped: frozenset[int] = frozenset()  # the columns that `drop` names

    def titles(self) -> Row:
        """The header, with the units under it."""
        pairs = zip(
            self.format.header, self.unit_row + [""] * len(self.format.header), strict=False
        )
        return [f"{label} {unit}".strip() for label, unit in pairs]


def _first_numeric_row(rows: list[Row]) -> int:
    counts = np.array([sum(map(is_numeric, row[:PEEK])) for row in rows])
    least = 2 if counts.max() > 1 or max(map(len, rows)) < 3 else 1  # sample, X850, 0.3 has one
    if len(numeric := np.flatnonzero(counts >= least)) < 3 - least or counts.sum() < 2:
        raise ValueError(
            f"None of its first {len(rows)} rows holds a series of numbers. Check that it is a "
            f"table of spectra, and pass {option('sep', ';')} if the separator is unusual."
        )
    later = numeric[len(numeric) // 2 :]
    if np.sum(counts >= _WIDE) > 1 and counts.max() > 2 * np.median(counts[later]):
        wide = np.flatnonzero(counts >= 0.75 * counts.max())  # settings outnumber a few spectra
        later = wide if len(wide) > 1 and counts[wide].sum() > counts.sum() / 2 else later
    typical = later[np.argsort(counts[later], kind="stable")[len(later) // 2]]
    if counts[typical] >= _WIDE:
        return int(np.argmax(counts >= 0.75 * counts[typical]))
    # Titles can hold as many numbers as a narrow table, but not for several rows in one column.
    lead = list(map(is_numeric, rows[typical])).index(True)
    used = [k for k, row in enumerate(rows) if any(row)]
    size = filled(rows[typical])
    fits = [
        len(row := rows[k]) > max(lead, 1)
        and is_numeric(row[lead])
        and (lead == 0 or filled(row) >= size or len(row) >= len(rows[typical]) > filled(row) > 2)
        for k in used
    ]
    return next((k for at, k in enumerate(used) if all(fits[at : at + 5])), int(numeric[0]))


def _is_unit_row(row: Row) -> bool:
    written = [cell for cell in row[:PEEK] if cell]

    def is_unit(cell: str) -> bool:
        known = units.axis_unit(cell) or units.signal_unit(cell) or cell.lower() in _NO_UNIT
        return bool(_BRACKETED.fullmatch(cell) or (known and " " not in cell))

    numbered = any(char.isdigit() for cell in written for char in cell.replace("1", "", 1))
    return bool(written) and not numbered and sum(map(is_unit, written)) > 0.7 * len(written)


def _header_row(rows: list[Row], start: int) -> int:
    """The top of the full rows above the numbers; or, if there are none, the first numeric row."""
    size, top, width = filled(rows[start]), start, len(rows[start])
    complete = next((k for k in range(start) if filled(rows[k]) >= max(width - 1, _WIDE)), start)
    labelled = complete < start and is_axis(rows[complete]) and not is_axis(rows[start])
    for k in reversed([k for k in range(start) if any(rows[k])]):
        if labelled and k > complete:
            continue  # an empty or cut scan
        least = 1 if len(rows[k]) > 1 and not rows[k][0] else 2
        has_holes = complete < k and all(len(row) == width for row in rows[complete + 1 : k + 1])
        if filled(rows[k]) < max(min(0.75 * size, size - 1), least) and not has_holes:
            break
        corner = rows[top][0]
        is_header = not corner or is_axis_name(corner) or NAME_WORD.fullmatch(corner)
        if is_header and filled(rows[k]) <= filled(rows[top]) - bool(corner) and rows[k][0]:
            break
        top = k
        numbers = sum(map(is_numeric, rows[k]))
        lacks_a_value = numbers and size > 2 and len(rows[k]) == len(rows[start])
        if size < _WIDE and numbers < size - 1 and not lacks_a_value:  # it holds titles
            break
    above = next((k for k in reversed(range(top)) if any(rows[k])), None)
    if above is None or top == start:
        return top
    names_samples = NAME_WORD.fullmatch(rows[above][0]) and not is_axis_name(rows[top][0])
    if names_samples and filled(rows[above]) == filled(rows[top]) == size > 2:
        return above  # and the row under it is a class
    if _is_unit_row(rows[top]):
        bracketed = all(map(_BRACKETED.fullmatch, filter(None, rows[top])))
        titled = bracketed or any(map(is_axis_name, rows[above][:2]))
        if titled and filled(rows[above]) >= filled(rows[top]):
            return above
    return top


def _is_orange(rows: list[Row]) -> bool:
    """Orange puts each column's type in the second row, and its role in the third."""
    if len(rows) < 4 or not all(map(_ORANGE_ROLES.fullmatch, rows[2])):
        return False
    types = [cell for cell in rows[1] if cell]
    typed = sum(cell in _ORANGE_TYPES for cell in types)
    return typed > 0 and typed >= len(types) / 2 and not any(map(is_numeric, types))


def aligned_header(header: Row, body: list[Row]) -> Row:
    """As wide as the data. R leaves out the cell above its row names."""
    sizes = sorted(map(len, body))
    width = sizes[len(sizes) // 2] if sizes else 0
    if len(header) > filled(header) == width and header[0] and any(header[width:]):
        return list(filter(None, header))  # some programs double the tabs between titles
    if len(header) == width - 1:
        last = max(k for k, cell in enumerate(header) if cell)
        if any(any(row[last + 1 :]) for row in body if len(row) == width):
            return ["", *header]
    return header + [""] * (width - len(header))


def _rejoined(words: Row, width: int) -> Row:
    """Where blanks separate the cells, they also split a title such as "Wavelength (nm)"."""
    if len(words) <= width or any(map(is_numeric, words)):
        return words
    titles: Row = []
    for word in words[words[0] in "#%" :]:
        if titles and (word[:1] in "([%" or word.lower() == "shift"):
            titles[-1] += f" {word}"
        else:
            titles.append(word)
    return ["x", "y"] if len(titles) > width == 2 else titles


def _given_header(rows: list[Row], number: int) -> int:
    if number > len(rows) or not any(rows[number - 1]):
        raise ValueError(
            f"Row {number} is empty or past row {len(rows)}. Correct {option('header', number)}."
        )
    return number - 1


def _stated_units(titles: list[Row]) -> tuple[str | None, str | None]:
    """From settings such as "YUNITS,ABSORBANCE", or from column titles above other settings."""
    for x, y in (row[:2] for row in titles if filled(row) == filled(row[:2]) == 2):
        if is_axis_name(x) and units.signal_unit(y):
            return units.axis_unit(x), units.signal_unit(y)
    matches = (_UNIT_SETTING.fullmatch("\t".join(row)[:200]) for row in titles)
    stated = {match[1].lower(): match[2] for match in matches if match}
    return units.axis_unit(stated.get("x", "")), units.stated_signal_unit(stated.get("y", ""))


def _decimal(text: Text, data: list[Row], skip: int, gone: frozenset[int]) -> str:
    """The first rows may hold only whole numbers, or only commas that could be thousands."""
    try:
        if mark := find_decimal(data):
            return mark
    except ValueError:
        pass
    return find_decimal(_without(text.first_rows(PEEK)[skip:], gone)) or "."


def _are_labels(row: Row, options: ReadOptions) -> bool:
    """A row of data such as "s5, 3, 0.41" has numbers beside the name that looks like channel 5."""
    numbers = [cell for cell in row if is_numeric(cell)]
    return not numbers or lists_channels(numbers, options.decimal, options.channels)


def _channel_row(rows: list[Row], sep: str, options: ReadOptions) -> int | None:
    """The row that lists just the known channels, which may be too few to stand out."""
    candidates = (
        k
        for k, row in enumerate(rows)
        if lists_channels(row, options.decimal, options.channels) and _are_labels(row, options)
    )
    if options.samples == "columns" or (top := next(candidates, None)) is None:
        return None
    below = [row for row in rows[top + 1 :] if any(row)]
    if any(filled(row) > len(rows[top]) + 1 or is_axis_name(row[0]) for row in below):
        return None  # a setting such as "Points,1024", with the table further down
    whole = (is_number(",".join(row)) for row in below)
    if len(rows[top]) == 1 and sep == "," != options.sep and all(whole):
        raise ValueError(
            f"The commas under row {top + 1} may mark decimals or separate cells. Pass "
            f"{option('sep', ';')} for decimals, or {option('sep', ',')}."
        )
    return top


def _without(rows: Sequence[Row], gone: frozenset[int]) -> list[Row]:
    return [[x for k, x in enumerate(row) if k not in gone] if gone else row for row in rows]


def _data_rows(rows: list[Row], least: int) -> list[Row]:
    """Without the settings below them, which are narrower or hold no numbers."""
    body = [row for row in rows if filled(row) >= least]
    counts = [sum(map(is_numeric, row[: _WIDE * 2])) for row in body]
    usual = max(counts[:5], default=0)
    end = max((k for k, count in enumerate(counts) if count >= min(usual, 2)), default=len(body))
    return body[: end + 1]


def _dropped(header: Row, decimal: str, options: ReadOptions) -> frozenset[int]:
    unwanted = options.drop.labels(header, decimal)
    check_left(unwanted | (np.array(header) == ""))
    return frozenset(np.flatnonzero(unwanted).tolist())


def _bare_matrix(text: Text, rows: list[Row], options: ReadOptions, notes: list[str]) -> Structure:
    start = _first_numeric_row(rows)
    titles = [k for k in range(start) if any(rows[k])]
    if titles:
        notes.append(f"Skipped {len(titles)} title row(s).")
    body = _data_rows(rows[start:], 1)
    decimal = options.decimal or _decimal(text, body, start, frozenset())
    header = numbered_header(body, decimal, options.samples)
    notes.append("There are no labels, so the points are numbered from 1.")
    written = Format(header, start if titles else 0, decimal, options.thousands)
    gone = frozenset() if options.samples == "columns" else _dropped(header, decimal, options)
    return Structure(written, "rows", None, rows, dropped=gone)


def find_structure(text: Text, options: ReadOptions, notes: list[str]) -> Structure:
    """From the first rows of a file."""
    given = None if isinstance(options.header, str) else options.header
    rows = text.first_rows(20 + (given or 0))
    if options.header == NO_HEADER:
        return _bare_matrix(text, rows, options, notes)
    if orange := given in (None, 1) and any(rows[0]) and _is_orange(rows):
        top = 0
        notes.append("Left out rows 2 and 3: Orange's types and roles.")
    elif given is None:
        listed = _channel_row(rows, text.sep, options)
        top = _header_row(rows, _first_numeric_row(rows)) if listed is None else listed
    else:
        top = _given_header(rows, given)
    skip, unit_row = top + (3 if orange else 1), []
    below = next((k for k in range(skip, len(rows)) if any(rows[k])), None)
    if below is not None and _is_unit_row(rows[below]):
        skip, unit_row = below + 1, rows[below]
        notes.append(f"Took row {skip} as the units.")
    lone = len(options.channels) == filled(rows[top]) == 1
    if not (body := _data_rows(rows[skip:], 1 if lone else 2)):
        raise ValueError(
            f"Nothing follows row {top + 1}. It needs a row of labels, then data; or, if that row "
            f"is a spectrum, {option('header', NO_HEADER)}."
        )
    if titles := [row for row in rows[:top] if any(row)]:
        notes.append(f"Skipped {len(titles)} title row(s).")
    header = _rejoined(rows[top], len(body[0])) if text.sep == " " else rows[top]
    header = aligned_header(header, body)
    if given and titles and options.samples != "columns":
        header = with_titles(header, titles[-1], options.decimal or ".")
    # A channel goes later, since a number in this row may yet be a sample's name or a value.
    unwanted = options.drop.titles(header, numbers=False)
    gone = frozenset(np.flatnonzero(unwanted).tolist())
    first, *body = _without([header, *body], gone)
    check_left(unwanted | (np.array(header) == ""))
    decimal = options.decimal or _decimal(text, body, skip, gone)
    if decimal == ",":
        notes.append("Commas mark decimals.")
    if options.axis in first:
        orientation = Orientation("long", first.index(options.axis))
    else:
        first = first if options.curves is None else readable(first)
        orientation = orient(
            Peek(first, body, text.length, decimal, options.channels), options.samples, top + 1
        )
    column = (
        None if orientation.column is None else int(np.flatnonzero(~unwanted)[orientation.column])
    )
    if orientation.headless and given is None:
        header, skip = [""] * len(header), top
    above = titles[-1] if titles else []
    if orientation.kind == "rows":
        if given is None and is_axis_row(first, body, decimal):
            skip = next(k for k in range(skip, len(rows)) if filled(rows[k]) > 1) + 1
            labels, above = rows[skip - 1] + [""] * len(header), header
            header = with_titles(labels[: len(header)], header, decimal)
            notes.append(f"Took row {skip} as the axis, as row {top + 1} only counts the columns.")
        elif given is None:
            check_header(first, body, decimal, top + 1, options)
        gone = _dropped(header, decimal, options)
        header = at_midpoints(header, decimal, notes)
    written = Format(header, skip, decimal, options.thousands)
    return Structure(
        written, orientation.kind, column, rows, above, unit_row, *_stated_units(titles), gone
    )
