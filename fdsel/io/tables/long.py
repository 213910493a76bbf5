"""A long (tidy) table, with a row for each sample and point."""

from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from fdsel.curves.labels import commonest_series, list_some, plain_digits
from fdsel.io import cells, units
from fdsel.io.channels import holds
from fdsel.io.dropping import check_left
from fdsel.io.grids import stacked
from fdsel.io.options import ReadOptions, SeveralCurves, check_cells, option
from fdsel.io.reading import SPECTRUM, Reading
from fdsel.io.spectra import named_column
from fdsel.io.tables.axis import no_axis
from fdsel.io.tables.body import Body, Format
from fdsel.io.tables.bulk import read_frame
from fdsel.io.tables.evidence import is_axis_name, is_subject_name, repeats
from fdsel.io.tables.long_axis import LongColumn, all_differ, first_rows, untitled_axis
from fdsel.io.tables.parse import read_body
from fdsel.io.tables.ranges import at_midpoints
from fdsel.io.tables.signals import signal_columns, unit_of
from fdsel.io.tables.strays import SUMMARY
from fdsel.io.tables.structure import Structure
from fdsel.io.tables.text import Text
from fdsel.numerics.arrays import Array, Indices, Mask

_FEW_CHANGE = 0.05  # of the samples


def _coded(texts: Array) -> tuple[Array, Array]:
    """Cells that look alike are one, whatever kind of blank, digit or accent they have."""
    codes, distinct = pd.factorize(texts)
    if (whole := "".join(distinct.tolist())).isascii() and "  " not in whole:
        return codes, distinct
    plain = [" ".join(plain_digits(normalize("NFC", cell)).split()) for cell in distinct]
    merged = pd.factorize(np.array(plain, object))[0]
    return merged[codes], distinct[np.unique(merged, return_index=True)[1]]


def _numbers_rows(column: LongColumn) -> bool:
    """Such as the index that pandas and R write first."""
    first = column.place == 0 and len(column.distinct) == len(column.codes)
    return first and all(cell.isdecimal() for cell in column.distinct[: cells.PEEK])


def _samples(
    others: list[LongColumn], points: Indices, asked: str | None
) -> tuple[Array, list[int]]:
    """Each row's sample, and the columns that tell them apart: as few as leave no point twice."""
    count, size = len(points), points.max() + 1
    samples, keys = np.zeros(count, np.int64), list[int]()
    numeric = [column.place for column in others if column.is_numeric]

    def rank(column: LongColumn) -> tuple[bool, bool, bool]:
        return column.title != asked, not column.names_samples, column.place in numeric

    for column in sorted(others, key=rank):
        names = rank(column)[:2] != (True, True) or (column.place == 0 and 0 not in numeric)
        if (keys or not names) and all_differ(samples * size + points):
            break
        finer, distinct = column.codes, column.distinct
        if keys:
            finer, distinct = pd.factorize(samples * len(distinct) + finer)
        sparse = len(distinct) * size > 2 * count
        is_signal = set(numeric) - set(keys) == {column.place} or (sparse and (keys or not names))
        one_each = len(distinct) == count and not (size == 1 and names)
        if is_signal or one_each or len(distinct) == samples.max() + 1:
            continue
        samples = finer
        keys.append(column.place)
    return samples, keys


def _refuse_repeats(cells_used: Indices, rows: Indices, along: LongColumn) -> None:
    if not all_differ(cells_used):
        second = pd.Index(cells_used).duplicated().argmax()
        first = np.argmax(cells_used == cells_used[second])
        raise ValueError(
            f"Rows {rows[first]} and {rows[second]} both give one sample's value at "
            f"{along.distinct[along.codes[second]]}. Delete one, or add a column that tells the "
            "scans apart."
        )


def _refuse_split(key: LongColumn, known: Mask, firsts: Indices, rows: Indices) -> None:
    """A name that is spelled in two ways would make two samples, each with the other's holes."""
    names, seen = key.distinct[key.codes[firsts]], dict[str, int]()
    for k, name in enumerate(names):
        other = seen.setdefault(normalize("NFKC", name).casefold().rstrip(".,;:"), k)
        if names[other] != name and not (known[other] & known[k]).any():
            raise ValueError(
                f"Rows {rows[firsts[other]]} and {rows[firsts[k]]} have {names[other]!r} and "
                f"{name!r}, which seem to be one sample. Spell them alike, or rename one."
            )


def _filled_down(columns: list[LongColumn], samples: Indices, keys: list[int]) -> list[LongColumn]:
    """A subject's age or outcome is often written at one visit only."""
    filled = []
    for column in columns:
        if column.parsed or column.place in keys:
            filled.append(column)
            continue
        if (blank := pd.Index(column.distinct, object).isin(cells.MISSING)[column.codes]).any():
            by_sample = np.full(samples.max() + 1, column.codes[blank][0])
            by_sample[samples[~blank]] = column.codes[~blank]
            if (by_sample[samples] == column.codes)[~blank].all():
                column = replace(column, codes=by_sample[samples])
        filled.append(column)
    has_values = any(x.parsed or (x.is_numeric and x.varies_within(samples)) for x in filled)
    return filled if has_values else columns


def _refuse_slips(
    varying: list[LongColumn], samples: Indices, firsts: Indices, rows: Indices, asked: str | None
) -> None:
    """One wrong cell would turn a subject's column into a curve."""
    numeric = [x for x in varying if x.is_numeric]
    for column in numeric if len(numeric) > 1 and asked is None else ():
        odd = np.flatnonzero(column.codes != column.codes[firsts][samples])
        if len(np.unique(samples[odd])) < _FEW_CHANGE * np.sum(np.bincount(samples) > 1):
            raise ValueError(
                f"Column {column.place + 1} ({column.title!r}) stays the same within nearly every "
                f"sample, but differs between rows {rows[firsts[samples[odd[0]]]]} and "
                f"{rows[odd[0]]}. Correct that, or leave the column out with drop (--drop)."
            )


def _signal(
    varying: list[LongColumn], structure: Structure, options: ReadOptions, notes: list[str]
) -> LongColumn:
    """Of the columns that change within a sample."""
    numeric, titles = [column for column in varying if column.is_numeric], structure.titles()
    if not numeric:
        raise ValueError(
            "It has a row for each sample and point, but no column of values that change within a "
            "sample. Export it again, with its values."
        )
    labels = [column.title or str(column.place + 1) for column in numeric]
    signal_titles = [
        titles[column.place] or label for column, label in zip(numeric, labels, strict=True)
    ]
    chosen = signal_columns(
        labels, signal_titles, np.empty((0, len(signal_titles))), options, notes
    )
    if len(chosen) > 1:
        raise SeveralCurves(
            f"It has a row for each sample and point, and the columns {list_some(labels)} could "
            f"each hold the values. Choose one, as in {option('signal', labels[-1])}.",
            "signal",
            [labels[k] for k in chosen],
        )
    if words := [column.title or column.place + 1 for column in varying if not column.is_numeric]:
        notes.append(f"Left out column {list_some(words)}: text that changes within a sample.")
    return numeric[chosen[0]]


def _footer_start(body: Body, place: int, sizes: Array) -> int:
    """Where the points end. `sizes` counts each row's filled cells.

    A setting's number seldom recurs as a position does, nor its name as a sample's does.
    """
    codes, distinct = pd.factorize(body.text(place))
    numbered = np.isfinite(commonest_series(distinct, body.format.decimal)[1])[codes]
    if numbered.mean() <= 0.5:
        return len(sizes)
    counts, usual = np.bincount(codes)[codes], np.median(sizes)
    points = numbered & (sizes >= usual - 1) & (counts >= min(np.median(counts), 2))
    if (end := int(np.flatnonzero(points).max(initial=-1)) + 1) == len(sizes):
        return end
    full = (sizes >= min(usual, 3)) & (body.sizes >= np.median(body.sizes))
    named_again = pd.Index(body.text(0 if place else 1), object).duplicated(keep=False)
    for at in range(end, len(sizes)):
        follows = at == end and body.rows[at] == body.rows[at - 1] + 1
        measured = numbered[at] or sum(map(cells.is_numeric, body.texts[at])) > 1
        if full[at] and measured and (follows or named_again[at]):
            end = at + 1
    return end


def _point_rows(body: Body, place: int | None, notes: list[str]) -> Mask:
    """All but a repeated header, and remarks or settings below the data."""
    header, sizes = body.format.header, (body.texts != "").sum(axis=1)
    used = (sizes > 1) & ~(body.texts == np.array(header, object)).all(axis=1)
    used[_footer_start(body, 1 if place is None else place, sizes) :] = False
    for at in np.flatnonzero(used)[::-1][:10]:
        if not SUMMARY.fullmatch(first := body.texts[at, 0]) or np.sum(body.text(0) == first) > 1:
            break
        used[at] = False
    body.leave_out(~used & (sizes > 0), "no point of a spectrum", notes)
    body.check(used)
    if not used.any():
        raise no_axis(header)
    return used


def _columns(
    text: Text, structure: Structure, place: int | None, options: ReadOptions, notes: list[str]
) -> tuple[list[LongColumn], Array]:
    """Those that hold anything, in the rows that are points; and the numbers of those rows."""
    written = structure.format
    body = read_body(text, written, range(len(written.header)))
    used = _point_rows(body, place, notes)
    if options.drop and place is not None:
        codes, distinct = pd.factorize(body.text(place))
        used &= ~options.drop.points(commonest_series(distinct, written.decimal)[1])[codes]
        check_left(~used)
    titles = ((k, x) for k, x in enumerate(written.header) if k not in structure.dropped)
    coded = (LongColumn(k, x, *_coded(body.text(k)[used])) for k, x in titles)
    return [column for column in coded if any(column.distinct)], body.rows[used]


def _regular_columns(
    text: Text, structure: Structure, place: int, options: ReadOptions
) -> tuple[list[LongColumn], Array] | None:
    """The same for a large file in which every row is a point, without a string for each value."""
    written, header = structure.format, structure.format.header
    top = [row for row in structure.rows[written.skip :] if len(row) >= len(header)]
    measured = [
        k
        for k in range(place + 1, len(header))
        if not (is_subject_name(header[k]) or header[k] == options.names)
        and all(map(cells.is_number, top_cells := [row[k] for row in top]))
        and not repeats(top_cells)
    ]
    words = [k for k in range(len(header)) if k not in measured]
    frame, complete = read_frame(text, written, words, strip=False)
    if frame is None or not complete or frame[len(header) - 1].isna().any():
        return None
    columns, every = [], np.arange(len(frame))
    for k, title in enumerate(header):
        if k in measured:
            columns.append(LongColumn(k, title, every, frame[k].to_numpy(np.float64)))
            continue
        codes, distinct = pd.factorize(frame[k].to_numpy())
        texts = list(map(str.strip, distinct))
        if codes.min() < 0 or {"", title} & set(texts) or "\n" in "".join(texts):
            return None
        merged, distinct = _coded(np.array(texts, object))
        columns.append(LongColumn(k, title, merged[codes], distinct))
    positions, names = columns[place].codes, columns[0]
    if np.sum(positions == positions[-1]) == 1 or SUMMARY.fullmatch(
        names.distinct[names.codes[-1]]
    ):
        return None  # the last row may be a setting or a total
    return columns, written.skip + 1 + every


def _checked(column: LongColumn, samples: Array, firsts: Array, decimal: str) -> LongColumn:
    """A parsed column as text again, if it turns out to belong to the samples."""
    values = column.distinct
    if np.mean(np.abs(values - values[firsts][samples]) > 0) > 1 / 4:
        return column
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    texts = [str(x).replace(".", decimal) for x in distinct.tolist()]
    return LongColumn(column.place, column.title, codes, np.array(texts, object))


def _numbers(signal: LongColumn, written: Format, rows: Indices) -> Array:
    if signal.parsed:
        return signal.distinct
    parsed, wrong = cells.to_numbers(signal.distinct.tolist(), written.decimal, written.thousands)
    if wrong:
        row = rows[first_rows(signal.codes)[wrong[0]]]
        raise written.not_a_number(row, signal.place, signal.distinct[wrong[0]])
    return parsed[signal.codes]


def _regridded(values: Array, axis: Array, notes: list[str]) -> tuple[Array, Array]:
    """On one grid if each sample has its own, slightly different one. Otherwise with the holes."""
    known, steps = ~np.isnan(values), np.diff(axis)
    if known.mean() > 0.75 or known.sum(axis=1).min() < 8 or steps.max() < 1.5 * steps.min():
        return values, axis
    parts = [
        Reading(row[present][None], axis[present])
        for row, present in zip(values, known, strict=True)
    ]
    try:
        whole = stacked(parts, [f"sample {k + 1}" for k in range(len(parts))])
    except ValueError:
        return values, axis
    notes += whole.notes
    return whole.values, whole.axis


def read_long(text: Text, structure: Structure, options: ReadOptions, notes: list[str]) -> Reading:
    """A point that a sample lacks is a missing value."""
    written, place = structure.format, structure.axis_column
    title = "" if place is None else written.header[place]
    if is_subject_name(title) and not is_axis_name(title) and title != options.axis:
        place = None  # numbered samples, which change fastest
    regular = (
        None if place is None or options.drop else _regular_columns(text, structure, place, options)
    )
    columns, rows = regular or _columns(text, structure, place, options, notes)
    place = untitled_axis(columns, written.decimal, options.names) if place is None else place
    if not (along := next((column for column in columns if column.place == place), None)):
        raise no_axis(written.header)
    labels = at_midpoints(along.distinct.tolist(), written.decimal, notes)
    pattern, numbers = commonest_series(labels, written.decimal)
    if len(odd := np.flatnonzero(np.isnan(numbers))):
        raise written.not_a_number(
            rows[first_rows(along.codes)[odd[0]]], place, along.distinct[odd[0]]
        )
    columns = [x for x in columns if x is along or not _numbers_rows(x)]
    merged, axis = pd.factorize(numbers)  # 900 and 900.0 are one point
    points, others = merged[along.codes], [column for column in columns if column is not along]
    samples, keys = _samples(others, points, options.names)
    firsts = first_rows(samples)
    titled = structure.axis_column is not None or any(x.names_samples for x in columns)
    too_few = len(axis) < 2 and not holds(axis, options.channels)
    if too_few or (not titled and len(rows) < len(firsts) * len(axis) / 2):
        raise no_axis(written.header)  # nothing says that it is long, and it is hardly filled
    _refuse_repeats(samples * len(axis) + points, rows, along)
    check_cells(len(firsts), len(axis))
    others = [_checked(x, samples, firsts, written.decimal) if x.parsed else x for x in others]
    others = _filled_down(others, samples, keys)
    varying = [x for x in others if x.place not in keys and x.varies_within(samples)]
    _refuse_slips(varying, samples, firsts, rows, options.signal)
    last = [x for x in others if x.is_numeric and x.place not in keys][-1:]
    one_point_each = len(rows) == len(firsts)  # so no column can vary
    signal = _signal(last if one_point_each else varying, structure, options, notes)
    values = np.full((len(firsts), len(axis)), np.nan)
    values[samples, points] = _numbers(signal, written, rows)
    changing = {signal.place, *(column.place for column in varying)}
    table = [
        named_column(x.title, x.distinct[x.codes[firsts]], written.decimal, options)
        for x in others
        if x.place not in changing
    ]
    if len(rows) < values.size:  # the points appear in no common order
        for key in (column for column in others if [column.place] == keys):
            _refuse_split(key, ~np.isnan(values), firsts, rows)
        values, axis = _regridded(values[:, np.argsort(axis)], np.sort(axis), notes)
    titles = structure.titles()
    notes.append(f"Column {place + 1} is the axis, and column {signal.place + 1} holds the values.")
    axis_unit = structure.axis_unit or units.axis_unit(" ".join([titles[place], *pattern]))
    signal_unit = unit_of([titles[signal.place]], structure.signal_unit, len(varying) > 1)
    stated, name = (axis_unit, signal_unit), signal.title or SPECTRUM
    return Reading(values, axis, table, notes, *stated, orientation="long", name=name)
