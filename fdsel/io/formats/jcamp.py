"""JCAMP-DX: single spectra, linked blocks, and the pages of NTUPLES."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io import units
from fdsel.io.cells import is_number
from fdsel.io.decoding import decode
from fdsel.io.formats.asdf import Lines, Ordinates, plain_numbers, read_ordinates
from fdsel.io.formats.binary import damaged, even_axis
from fdsel.io.formats.concentrations import concentration_columns
from fdsel.io.grids import stacked, tidied
from fdsel.io.options import ReadOptions, check_cells, chosen_signal, option
from fdsel.io.reading import Reading
from fdsel.numerics.arrays import Array

MAGIC = (
    rb"(?is)(?:\xef\xbb\xbf)?(?:\s|\$\$[^\r\n]*+)*+"
    rb"##(?:\s*(?:TITLE|JCAMP.?DX)\s*=.*##|.*##\s*(?:JCAMP.?DX|XYDATA|XYPOINTS)\s*=)"
)
_FORMAT = "JCAMP-DX"
_MOST_POINTS = 2**24  # a count of repeats can make many from a few bytes
_COMMENT = re.compile(r"\$\$.*")
_RECORD = re.compile(r"\n[ \t]*##")
_IGNORED_IN_LABELS = str.maketrans("", "", " -/_\t")
_VARIABLES = re.compile(r"\((\w+)\+\+\((\w+)\.\.\w+\)\)?|\((\w)(\w)\.\.\w+\)")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_DARK = re.compile(r"\bdark spectrum\W*$", re.IGNORECASE)
_WHITE = re.compile(r"\b(?:reference|background) spectrum\W*$", re.IGNORECASE)
_OF_RATIOS = ("transmittance", "reflectance", "absorbance")
_TABLES = ("XYDATA", "XYPOINTS", "DATATABLE")


@dataclass(frozen=True)
class _Table:
    """The labels that apply to a table, its list of variables, and its numbered lines."""

    labels: dict[str, str]
    form: str
    lines: Lines

    def number(self, label: str, default: float | None = None) -> float:
        text = self.labels.get(label, "")
        if not text and default is not None:
            return default
        if not is_number(text) or not abs(number := float(text.replace(",", "."))) < 1e100:
            raise damaged(_FORMAT, f"##{label}= should give a number, but has {text[:30]!r}")
        return number


def _page_labels(labels: dict[str, str], form: str) -> dict[str, str]:
    """NTUPLES lists each attribute for all variables; this names a page's as XYDATA does."""

    def listed(label: str) -> list[str]:
        return [item.strip() for item in labels.get(label, "").upper().split(",")]

    match = _VARIABLES.match(form)
    symbols = [symbol for symbol in match.groups() if symbol] if match else []
    if not symbols or not set(symbols) <= set(listed("SYMBOL")):
        raise damaged(_FORMAT, f"the variables {form!r} are not among its ##SYMBOL=")
    page = {"TITLE": labels.get("PAGE", ""), "VARIABLE": symbols[1]}
    for letter, symbol in zip("XY", symbols, strict=True):
        for label, name in (
            ("FIRST", f"FIRST{letter}"),
            ("LAST", f"LAST{letter}"),
            ("FACTOR", f"{letter}FACTOR"),
            ("UNITS", f"{letter}UNITS"),
            ("VARDIM", "NPOINTS"),
        ):
            entry = dict(zip(listed("SYMBOL"), listed(label), strict=False)).get(symbol, "")
            page[name] = page.get(name) or entry
    return page | {"NPOINTS": labels.get("NPOINTS") or page["NPOINTS"]}


def _tables(text: str, skipped: list[str]) -> Iterator[_Table]:
    """Each ##TITLE= opens a block and each ##END= closes one, so blocks can nest."""
    blocks: list[dict[str, str]] = []
    before, *records = _RECORD.split("\n" + (_COMMENT.sub("", text) if "$$" in text else text))
    line, count_read, declared = before.count("\n") + 1, 0, 0
    for record in records:
        label, _, value = record.partition("=")
        label = label.translate(_IGNORED_IN_LABELS).upper()
        # Some writers put the version before the first title.
        if not count_read or (label == "TITLE" and (not blocks or "TITLE" in blocks[-1])):
            blocks.append({})
            count_read += 1
        if label == "END":
            del blocks[-1:]
        elif label in _TABLES and blocks:
            form, *rows = value.split("\n")
            form, labels = "".join(form.split()).upper(), dict(blocks[-1])
            lines = [(line + k, row) for k, row in enumerate(rows, 1) if row.strip()]
            if form.endswith("PEAKS"):
                skipped.append(labels.get("TITLE", ""))
            else:
                yield _Table(
                    _page_labels(labels, form) if label == "DATATABLE" else labels, form, lines
                )
        elif label in ("PEAKTABLE", "PEAKASSIGNMENTS") and blocks:
            skipped.append(blocks[-1].get("TITLE", ""))
        elif label in _TABLES:
            raise damaged(_FORMAT, f"the table in line {line} belongs to no ##TITLE=")
        elif blocks:
            blocks[-1][label] = " ".join(value.split())
            if label == "BLOCKS" and blocks[-1][label].isdecimal():
                declared = int(blocks[-1][label][:9])
        line += record.count("\n") + 1
    # Some writers leave out the ##END= of the outer block, whose count then shows a loss.
    if blocks and not (len(blocks) == 1 and "BLOCKS" in blocks[0] and count_read > declared):
        raise damaged(_FORMAT, "it stops before its ##END=")


def _checked_axis(table: _Table, ordinates: Ordinates) -> Array:
    """The even axis of the header, which the X that starts each line must bear out."""
    count, factor = len(ordinates.values), table.number("XFACTOR", 1.0)
    lines, written, index = ordinates.lines, ordinates.x, ordinates.starts
    if not np.abs(written).max() < 1e100:
        raise damaged(_FORMAT, "a line starts with an X that is not a number")
    first = table.number("FIRSTX", written[0] * factor)
    if "LASTX" not in table.labels and "DELTAX" in table.labels:
        last = first + (count - 1) * table.number("DELTAX")
    else:
        last = table.number("LASTX", written[-1] * factor if index[-1] == count - 1 else None)
    axis = even_axis(_FORMAT, first, last, count)
    step = np.ptp(axis) / max(count - 1, 1)
    rounding = abs(factor) if (written == written.round()).all() else 0
    off = np.abs(written * factor - axis[index])
    ends_agree = off[[0, -1]].max() <= step / 2
    if np.array_equal(index, np.arange(count)) and ends_agree and off.max() > step / 10 + rounding:
        return written * factor  # every point has its X, and they are uneven
    digits = next((k for k in range(6) if (written == written.round(k)).all()), np.inf)
    if (wrong := off > 1.5 * step + abs(factor) * 10.0**-digits).any():
        k = wrong.argmax()
        raise damaged(
            _FORMAT,
            f"line {lines[k]:.0f} starts at X = {written[k] * factor:g}, "
            f"where {axis[index[k]]:g} is due",
        )
    return axis


def _check_count(table: _Table, count: int) -> None:
    declared = table.number("NPOINTS", count)
    if not count or declared != count:
        raise damaged(_FORMAT, f"it declares {declared:.0f} points, but holds {count}")


def _pairs(table: _Table) -> tuple[Array, Array]:
    lines = table.lines
    # Some writers follow the locale, and then part X from Y by a comma and a blank.
    if any("," in table.labels.get(label, "") for label in ("FIRSTX", "LASTX", "FIRSTY")):
        lines = [(number, _DECIMAL_COMMA.sub(".", line)) for number, line in lines]
    numbers, _ = plain_numbers(lines)
    if len(numbers) % 2:
        raise damaged(_FORMAT, "an X in its table has no Y")
    _check_count(table, len(numbers) // 2)
    return numbers[::2] * table.number("XFACTOR", 1.0), numbers[1::2]


def _averaged(axis: Array, values: Array, notes: list[str]) -> tuple[Array, Array]:
    """Curves that were digitised from paper give some positions several times in a row."""
    starts = np.flatnonzero(np.diff(axis, prepend=np.nan) != 0)
    if len(starts) == len(axis):
        return axis, values
    notes.append(f"Averaged {len(axis) - len(starts)} point(s) that repeat the X before them.")
    return axis[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(axis))


def _spectrum(table: _Table, tables: int) -> Reading:
    most = int(table.number("NPOINTS", _MOST_POINTS // tables))
    check_cells(tables, most, _MOST_POINTS)
    notes, labels = list[str](), table.labels
    if not (variables := _VARIABLES.match(table.form)):
        raise damaged(_FORMAT, f"its table lists {table.form[:30]!r}, not (X++(Y..Y)) or (XY..XY)")
    with np.errstate(over="ignore", invalid="ignore"):
        if variables[1]:
            ordinates = read_ordinates(table.lines, most)
            _check_count(table, len(ordinates.values))
            axis, values = _checked_axis(table, ordinates), ordinates.values
        else:
            axis, values = _averaged(*_pairs(table), notes)
        values = values * (factor := table.number("YFACTOR", 1.0))
    if is_number(labels.get("FIRSTY", "")) and "VARIABLE" not in labels:
        stated, largest = table.number("FIRSTY"), np.abs(np.nan_to_num(values)).max()
        rounding = abs(factor) if "YFACTOR" in labels else 0
        if abs(stated - values[0]) > 0.02 * largest + rounding:
            notes.append(
                f"In {labels.get('TITLE', '')!r} the first value is {values[0]:g}, "
                f"though ##FIRSTY= says {stated:g}."
            )
    axis_unit = units.axis_unit(labels.get("XUNITS", ""))
    signal_unit = units.stated_signal_unit(labels.get("YUNITS", ""))
    return tidied(Reading(values[None], axis, [], notes, axis_unit, signal_unit))


def _stacked(tables: list[_Table], titles: list[str], counts: bool) -> Reading:
    parts = [_spectrum(table, len(tables)) for table in tables]
    parts = [replace(part, signal_unit="counts") for part in parts] if counts else parts
    try:
        return stacked(parts, titles)
    except ValueError as error:
        raise ValueError(f"{error} Or choose one, as in {option('signal', titles[0])}.") from error


def _are_counts(sample: _Table, dark: _Table) -> bool:
    """Ocean Optics stores counts, and gives each block the unit that was on the screen.

    A dark scan has no transmittance, so a unit that it shares says nothing of a block. But a
    spectrum far below the dark level is a result all the same.
    """
    if sample.labels.get("YUNITS") != dark.labels.get("YUNITS"):
        return False
    signal, level = (np.nan_to_num(_spectrum(table, 1).values) for table in (sample, dark))
    return bool(np.median(signal) >= np.median(level) / 2)


def _from_counts(counts: Reading, unit: str) -> Reading:
    """The last two spectra are the dark and the reference."""
    samples, (dark, white) = counts.values[:-2], counts.values[-2:]
    with np.errstate(all="ignore"):
        ratio = (samples - dark) / (white - dark)
        values = -np.log10(ratio) if unit == "absorbance" else ratio * (100 if "%" in unit else 1)
    notes = [*counts.notes, f"Computed the {unit} from the sample, dark and reference counts."]
    values[np.isinf(values)] = np.nan
    return replace(counts, values=values, notes=notes, signal_unit=unit)


def _samples(titles: list[str], kept: list[int]) -> list[int]:
    """Without a dark scan, several "reference spectra" may be a library's."""
    samples = [k for k in kept if not (_DARK.search(titles[k]) or _WHITE.search(titles[k]))]
    has_dark = any(_DARK.search(titles[k]) for k in kept)
    return samples if len(samples) == 1 or (samples and has_dark) else kept


def read_jcamp(path: Path, options: ReadOptions) -> Reading:
    """Every spectrum, or those whose title is `signal`. Of complex data, the real part."""
    skipped: list[str] = []
    tables = list(_tables(decode(path.read_bytes(), options.encoding)[0], skipped))
    if not tables:
        holds = "only a table of peaks" if skipped else "no ##XYDATA= or ##XYPOINTS="
        raise ValueError(f"It is JCAMP-DX, but holds {holds}. Export the whole spectrum.")
    titles = [table.labels.get("TITLE") or f"block {k + 1}" for k, table in enumerate(tables)]
    notes = [f"Left out the peak tables of {list_some(skipped)}."] if skipped else []
    variables = [table.labels.get("VARIABLE") for table in tables]
    if wanted := chosen_signal(options, titles, ""):
        kept = samples = [k for k, title in enumerate(titles) if title == wanted]
    else:
        first = next(filter(None, variables), None)
        kept = [k for k, variable in enumerate(variables) if variable in (None, first)]
        if len(kept) < len(tables):
            notes.append(f"Read the pages of the variable {first}, and left out the others.")
        samples = _samples(titles, kept)
    darks = [k for k, title in enumerate(titles) if _DARK.search(title)]
    whites = [k for k in kept if k not in samples and k not in darks]
    counts = bool(darks) and _are_counts(tables[samples[0]], tables[darks[0]])
    unit = units.stated_signal_unit(tables[samples[0]].labels.get("YUNITS", "")) or ""
    divides = counts and len(darks) == len(whites) == 1 and unit.endswith(_OF_RATIOS)
    used = [*samples, *darks, *whites] if divides else samples
    reading = _stacked([tables[k] for k in used], [titles[k] for k in used], counts)
    reading = _from_counts(reading, unit) if divides else reading
    if unused := [titles[k] for k in kept if k not in used]:
        notes.append(f"Left out the signals {list_some(unused)}.")
    reading.notes += notes
    if len(samples) > 1:
        reading.columns.append(("name", pd.Series([titles[k] for k in samples])))
    records = [tables[k].labels.get("CONCENTRATIONS", "") for k in samples]
    reading.columns += concentration_columns(records, reading.notes)
    return reading
