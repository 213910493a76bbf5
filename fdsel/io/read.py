"""Spectra from a file or a folder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from fdsel.curves.labels import near_matches, split_label
from fdsel.io.dropping import Drop
from fdsel.io.folder import read_folder
from fdsel.io.join import join_reference
from fdsel.io.options import ReadOptions
from fdsel.io.readers import WORKBOOK, blaming, read_file, reader_for
from fdsel.io.reading import SPECTRUM, Reading
from fdsel.io.reference import read_reference, reference_sheet_for
from fdsel.io.several import ReadOne, read_several
from fdsel.io.sources import File, Files, Source, sources_of, title_of
from fdsel.io.spectra import NAME_WORD, Spectra, assemble, name_column


def _drop_columns(spectra: Spectra, drop: Drop) -> None:
    spectra.table = spectra.table.loc[:, ~drop.titles(list(spectra.table))]
    if spectra.name_column not in spectra.table:
        spectra.name_column = name_column(spectra.table)


def _finish_dropping(spectra: Spectra, drop: Drop, must_drop: bool) -> None:
    """Columns that fdsel itself has named, such as "file", can only go last."""
    _drop_columns(spectra, drop)
    if must_drop:
        drop.check_found(spectra.table, spectra.frame.columns.to_numpy())
    spectra.notes = (*spectra.notes, *drop.notes())


def _asked(curves: str | Iterable[str] | None) -> tuple[str, ...]:
    """Empty for all."""
    if isinstance(curves, str):
        return () if curves == "all" else (curves,)
    return () if curves is None else tuple(curves)


def _read_one(
    source: Path, options: ReadOptions, *, lookup: Path | None, progress: bool | None
) -> Reading:
    if source.is_dir():
        return read_folder(source, lookup, replace(options, curves=None), progress)
    return read_file(source, options)


def _read_side_by_side(sources: list[Source], options: ReadOptions, read: ReadOne) -> Spectra:
    """A column that is to be dropped still shows which rows belong together, so it goes last."""
    drop, first = options.drop, sources[0].path
    joins = len(sources) > 1 or (first.is_file() and reader_for(first) is WORKBOOK)
    late = [name for name in drop.positions if joins and not split_label(name)]

    def sparing(names: list[str]) -> Spectra:
        return read_several(sources, replace(options, drop=drop.without(names)), read)

    try:
        spectra = sparing(late)
    except ValueError:  # they may be what stands in the way
        if (names := [name for name in late if NAME_WORD.search(name)]) == late:
            raise
        spectra = sparing(names)
    else:
        if (columns := [name for name in late if name in spectra.table]) != late:
            spectra = sparing(columns)
    _drop_columns(spectra, drop)
    return spectra


def read_spectra(
    path: Files,
    *,
    curves: str | Iterable[str] | None = None,
    reference: File | None = None,
    names: str | None = None,
    samples: str | None = None,
    header: int | str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    signal: str | None = None,
    prefix: str | None = None,
    span: tuple[float, float] | None = None,
    axis: str | None = None,
    reference_sheet: str | None = None,
    drop: str | Iterable[str | float] = (),
    must_drop: bool = True,
    channels: Iterable[float] = (),
    stack: bool | None = None,
    keep_spoiled: bool = False,
    progress: bool | None = None,
) -> Spectra:
    """Read a table, an instrument's file, NetCDF, MATLAB or ENVI, or a folder of such files.

    Most files need no option. An ambiguous one is refused with the option that settles it, and
    whatever was skipped or decided is listed in `notes`.

    Args:
        path: A file, or a folder with one spectrum per file. Several, in a list or by the names of
            their curves in a dict, are joined side by side or stacked. A list may also hold tables
            without curves, and pairs of a name and a file.
        curves: "all", or the names of those to read, where there are several: as series of labels,
            sheets, variables, or columns of a long table. They are in the result's `frames`.
        reference: A table of reference values, joined by sample name or file name.
        names: The column that names the samples.
        samples: "rows" or "columns": where each spectrum lies.
        header: The row that holds the labels, counted from 1. "none" numbers the points instead.
        sep: The separator: a comma, semicolon, tab, bar or space.
        decimal: "." or ",". With ".", commas mark thousands.
        encoding: Of a text file that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The worksheet, where several hold tables.
        signal: The column, variable or block to read, where there are several.
        prefix: The text before the number in the spectrum's labels, where there are two series.
        span: The lowest and highest label that belong to the spectrum.
        axis: The column of a long table that holds the positions, such as "month".
        reference_sheet: The worksheet of `reference`, where `sheet` is that of the spectra.
        drop: Columns, curves, and channels by their number, to leave out of all that is read.
        must_drop: Whether a name in `drop` that neither has is an error.
        channels: Positions known to be on the axis, such as a model's `channels_`. A table may
            then hold just these, however few, far apart or out of order.
        stack: Whether several files go one below the other. By default they do if they have the
            same axis and columns, and plainly hold different samples.
        keep_spoiled: Whether a row or a folder's file that cannot be read keeps its place, with
            missing values and a note, instead of being refused.
        progress: Whether to show a bar while a folder is read. By default, on a terminal.
    """
    sources, unwanted = sources_of(path), Drop(drop)
    options = ReadOptions(
        samples=samples,
        header=header,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        signal=signal,
        prefix=prefix,
        span=span,
        names=names,
        axis=axis,
        channels=tuple(map(float, channels)),
        drop=unwanted,
        keep_spoiled=keep_spoiled,
        stack=stack,
    )
    source, lookup = title_of(sources), None if reference is None else Path(reference)
    read = partial(_read_one, lookup=lookup, progress=progress)
    if curves is None and sources == [Source(None, source)]:
        reading = read(source, options)
        with blaming(source):
            spectra = assemble(replace(reading, name=SPECTRUM))
    else:
        spectra = _read_side_by_side(sources, replace(options, curves=_asked(curves)), read)
    if axis is not None and spectra.orientation != "long" and len(sources) == 1:
        raise ValueError(
            f"{source} is no long table with a column {axis!r}. Correct axis (--axis), or omit it."
        )
    if len(spectra.frame) == 1 and spectra.name_column is None and "file" not in spectra.table:
        spectra.table["file"], spectra.name_column = source.name, "file"
    if names in spectra.table:
        spectra.name_column = names
    if lookup is not None:
        with blaming(lookup):
            chosen = reference_sheet or reference_sheet_for(lookup, sources[0].path, spectra, sheet)
            table = read_reference(
                lookup, ReadOptions(encoding=encoding, sheet=chosen, drop=unwanted)
            )
            spectra = join_reference(spectra, table, options)
    if unwanted:
        with blaming(source):
            _finish_dropping(spectra, unwanted, must_drop)
    if names is not None and names not in spectra.table:
        raise ValueError(
            f"There is no column {names!r}. {near_matches(names, list(spectra.table))}"
        )
    return spectra
