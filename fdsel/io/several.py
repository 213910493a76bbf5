"""Several curves of the same samples, from one file or from several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from fdsel.io.align import Side, matching_rows
from fdsel.io.options import ReadOptions, SeveralCurves, option
from fdsel.io.readers import TEXT, WORKBOOK, blaming, reader_for, unpacked
from fdsel.io.reading import Reading
from fdsel.io.reference import decimal_of, read_reference
from fdsel.io.sources import Origin, Source, chosen_curves, stem_of
from fdsel.io.spectra import Spectra, assemble, name_column, named_column
from fdsel.io.stacking import STACK, are_alike, hold_other_samples, one_below_another
from fdsel.io.tables.evidence import is_axis_name
from fdsel.io.tables.series import SHORTEST_CURVE, has_series
from fdsel.numerics.arrays import Array

ReadOne = Callable[[Path, ReadOptions], Reading]
_UNNAMED = (
    "If it is a table without curves, give it no name, as in [('temp', FILE), TABLE] "
    "(temp=FILE TABLE)."
)


@dataclass
class _Part:
    """A file or a sheet. While it has both `spectra` and a `plain` table, it may be either."""

    source: Source
    options: ReadOptions
    sheet: str | None = None
    spectra: Spectra | None = None
    error: ValueError | None = None
    plain: pd.DataFrame | None = None
    stacked: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return self.spectra.table if self.spectra else self.plain

    @property
    def title(self) -> str:
        return self.source.path.name if self.sheet is None else f"the sheet {self.sheet!r}"


def _choices(error: BaseException | None) -> SeveralCurves | None:
    while error is not None and not isinstance(error, SeveralCurves):
        error = error.__cause__
    return error


def _signals(path: Path, options: ReadOptions, names: Sequence[str], read: ReadOne) -> Reading:
    """The columns of a long table, or the variables of a Dataset."""
    gone = dict(zip(names, options.drop.titles(names), strict=True))
    names = sorted(names, key=gone.__getitem__)
    first, *rest = (read(path, replace(options, signal=name)) for name in names)
    others = []
    for name, other in zip(names[1:], rest, strict=True):
        if (other.samples, len(other.values)) == (first.samples, len(first.values)):
            others.append(other)
        elif not gone[name]:
            raise ValueError(
                f"{path}: {names[0]!r} and {name!r} are not of the same samples. Choose one, as "
                f"in {option('signal', name)}, or leave one out with drop (--drop)."
            )
    said = (note for each in (first, *others) for note in each.notes if "and left out" not in note)
    return replace(first, notes=list(dict.fromkeys(said)), others=others)


def _spectra(path: Path, options: ReadOptions, read: ReadOne) -> Spectra:
    try:
        reading = read(path, options)
    except ValueError as error:
        if (several := _choices(error)) is None or several.option != "signal" or path.is_dir():
            raise
        reading = _signals(path, options, several.choices, read)
    with blaming(path):
        return assemble(reading)


def _parts(source: Source, options: ReadOptions, read: ReadOne) -> list[_Part]:
    try:
        return [_Part(source, options, spectra=_spectra(source.path, options, read))]
    except ValueError as error:
        if (several := _choices(error)) is None or source.path.is_dir():
            return [_Part(source, options, error=error)]
    sheets = (
        (x, _parts(source, replace(options, sheet=x, joined=True), read)) for x in several.choices
    )
    return [replace(part, sheet=sheet) for sheet, (part,) in sheets]


def _plain_table(part: _Part) -> pd.DataFrame | None:
    """The file as a table without curves; None if its header shows that it has some."""
    path, spectra = part.source.path, part.spectra
    if spectra and spectra.orientation == "rows" and spectra.frame.shape[1] >= SHORTEST_CURVE:
        return None
    if path.is_dir() or part.source.name is not None:
        return None
    with blaming(path), unpacked(path) as plain:
        if reader_for(plain) not in (TEXT, WORKBOOK):
            return None
        try:
            cells = read_reference(plain, part.options)
        except ValueError:
            return None
        if has_series(list(cells)) or any(map(is_axis_name, cells)):
            return None
        decimal = decimal_of(cells, part.options)
    columns = (named_column(x, cells[x].to_numpy(), decimal, part.options) for x in cells)
    return pd.DataFrame(dict(columns))


def _settle(parts: list[_Part], options: ReadOptions) -> None:
    """Any table with a rising column can pass for curves, so the counts of samples decide."""
    for part in parts:
        part.plain = _plain_table(part) if len(parts) > 1 else None
        spared = options.stack and options.keep_spoiled and len(parts) > 1 and not part.sheet
        if part.plain is None and part.error is not None and not spared:
            if len(parts) > 1 and part.source.name is not None:
                raise ValueError(f"{part.error} {_UNNAMED}") from part.error
            raise part.error
    sure = [x for x in parts if x.spectra and (x.plain is None or x.spectra.orientation == "long")]
    for part in parts:
        if part.plain is None or part.spectra is None:
            continue
        others = [x for x in parts if x is not part]
        counts = {len(x.spectra.frame) for x in sure if x is not part and x.spectra}
        known = counts or {len(x.spectra.frame) for x in others if x.spectra} | {
            len(x.plain) for x in others if x.plain is not None
        }
        fits = part.spectra.orientation == "long" or len(part.spectra.frame) in known
        if len(part.plain) in counts or not fits:
            part.spectra = None
    if not any(part.spectra for part in parts):
        errors = [part.error for part in parts if part.error]
        raise errors[0] if errors else ValueError("None of the files holds curves.")


def _stacked(parts: list[_Part], options: ReadOptions) -> list[_Part]:
    """The files of curves as one part, if they are to go one below the other."""
    files = [x for x in parts if x.spectra or x.plain is None]
    read = [x.spectra for x in files if x.spectra]
    if len(files) < 2 or options.stack is False:
        return parts
    if not options.stack and not (
        not any(x.sheet or x.source.name for x in files)
        and set(options.curves or ()) <= set(read[0].frames)
        and are_alike(read)
        and hold_other_samples(read, options.names)
    ):
        return parts
    titles = [x.sheet or x.source.path.name for x in files]
    titles = titles if len(set(titles)) == len(titles) else [str(x.source.path) for x in files]
    readings = [cast(Spectra | ValueError, x.spectra or x.error) for x in files]
    whole = one_below_another(readings, titles, options.keep_spoiled)
    tables = [x for x in parts if not x.spectra and x.plain is not None]
    return [_Part(files[0].source, options, spectra=whole, stacked=True), *tables]


def _joined(
    parts: list[_Part], names: str | None, notes: list[str]
) -> tuple[pd.DataFrame, list[Array]]:
    """The other columns of all, and each part's rows in the order of the first."""
    whole, rows = Side(parts[0].title, parts[0].table), [np.arange(len(parts[0].table))]
    for part in parts[1:]:
        ours = {title.casefold(): title for title in whole.table if title not in part.table}
        table = part.table.rename(columns={x: ours.pop(x.casefold(), x) for x in part.table})
        try:
            matched, how = matching_rows(
                whole, Side(part.title, table), names, plain=not part.spectra
            )
        except ValueError as error:
            if part.sheet and not part.spectra:
                cause = f" {error}" if set(table) & set(whole.table) else ""
                notes.append(
                    f"Left out {part.title}: it holds no curves, and does not join.{cause}"
                )
                continue
            if part.sheet:
                hint = f"Or read one sheet, as in {option('sheet', parts[0].sheet)}."
                raise ValueError(f"{error} {hint}") from error
            alike = part.spectra and are_alike([x.spectra for x in parts if x.spectra])
            raise ValueError(f"{error} {STACK}" if alike else str(error)) from error
        notes.append(f"Joined {part.title} to {whole.title} {how}.")
        if spare := len(table) - len(set(matched)):
            notes.append(f"No curve for {spare} row(s) of {part.title}.")
        new = table.drop(columns=[x for x in table if x in whole.table]).iloc[matched]
        whole = replace(whole, table=whole.table.join(new.reset_index(drop=True)))
        rows.append(matched)
    return whole.table, rows


def read_several(sources: Sequence[Source], options: ReadOptions, read: ReadOne) -> Spectra:
    """The curves that `options.curves` names, or all, with every file's other columns."""
    options = replace(options, joined=len(sources) > 1)
    parts = [part for source in sources for part in _parts(source, options, read)]
    _settle(parts, options)
    parts = _stacked(parts, options)
    parts.sort(key=lambda part: part.spectra is None)
    read_parts = [(part, part.spectra) for part in parts if part.spectra]
    notes = [
        note if len(parts) == 1 or part.stacked else f"{part.sheet or part.title}: {note}"
        for part, spectra in read_parts
        for note in spectra.notes
        if not (part.sheet and note.startswith("Read the sheet"))
    ]
    table, rows = _joined(parts, options.names, notes)
    origins, frames = [], []
    for (part, spectra), part_rows in zip(read_parts, rows, strict=False):
        place, alone = part.sheet or stem_of(part.source.path), len(spectra.frames) == 1
        given = None if part.sheet else part.source.name
        origins += [Origin(place, name, alone, given) for name in spectra.frames]
        moved = (np.diff(part_rows) != 1).any()
        frames += [
            x.iloc[part_rows].reset_index(drop=True) if moved else x
            for x in spectra.frames.values()
        ]
    chosen = chosen_curves(origins, options.curves or ())
    if len(chosen) > 1:
        gone = options.drop.titles(list(chosen))
        chosen = {name: k for (name, k), out in zip(chosen.items(), gone, strict=True) if not out}
    if not chosen:
        raise ValueError("No curve is left after drop (--drop). Drop fewer.")
    if len(origins) > 1:
        said = [
            f"{x!r} ({origins[k].place})" if origins[k].alone and origins[k].place != x else repr(x)
            for x, k in chosen.items()
        ]
        notes.append(f"Read {len(chosen)} of {len(origins)} curves: {', '.join(said)}.")
    named = {name: frames[k] for name, k in chosen.items()}
    formats = ", ".join(dict.fromkeys(str(spectra.format) for _, spectra in read_parts))
    first, orientation = next(iter(named.values())), read_parts[0][1].orientation
    return Spectra(first, table, tuple(notes), name_column(table), formats, orientation, named)
