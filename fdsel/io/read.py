"""Spectra from a file or a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from fdsel.curves.labels import near_matches
from fdsel.io.dropping import Drop
from fdsel.io.folder import read_folder
from fdsel.io.join import join_reference
from fdsel.io.options import ReadOptions
from fdsel.io.readers import blaming, read_file
from fdsel.io.reference import read_reference, reference_sheet_for
from fdsel.io.spectra import Spectra, assemble, name_column


def _finish_dropping(spectra: Spectra, drop: Drop, must_drop: bool) -> None:
    """Columns that fdsel itself has named, such as "file", can only go last."""
    spectra.table = spectra.table.loc[:, ~drop.titles(list(spectra.table))]
    if spectra.name_column not in spectra.table:
        spectra.name_column = name_column(spectra.table)
    if must_drop:
        drop.check_found(spectra.table, spectra.frame.columns.to_numpy())
    spectra.notes = (*spectra.notes, *drop.notes())


def read_spectra(
    path: str | os.PathLike[str],
    *,
    reference: str | os.PathLike[str] | None = None,
    names: str | None = None,
    samples: str | None = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    signal: str | None = None,
    prefix: str | None = None,
    span: tuple[float, float] | None = None,
    reference_sheet: str | None = None,
    drop: str | Iterable[str | float] = (),
    must_drop: bool = True,
    channels: Iterable[float] = (),
    progress: bool | None = None,
) -> Spectra:
    """Read a table, an instrument's file, NetCDF, MATLAB or ENVI, or a folder of such files.

    Most files need no option. An ambiguous one is refused with the option that settles it, and
    whatever was skipped or decided is listed in `notes`.

    Args:
        path: A file, or a folder with one spectrum per file.
        reference: A table of reference values, joined by sample name or file name.
        names: The column that names the samples.
        samples: "rows" or "columns": where each spectrum lies.
        header: The row that holds the labels, counted from 1.
        sep: The separator: a comma, semicolon, tab, bar or space.
        decimal: "." or ",". With ".", commas mark thousands.
        encoding: Of a text file that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The worksheet, where several hold tables.
        signal: The column, variable or block to read, where there are several.
        prefix: The text before the number in the spectrum's labels, where there are two series.
        span: The lowest and highest label that belong to the spectrum.
        reference_sheet: The worksheet of `reference`, where `sheet` is that of the spectra.
        drop: Columns, and channels by their number, to read the file and `reference` without.
        must_drop: Whether a name in `drop` that neither has is an error.
        channels: Positions known to be on the axis, such as a model's `channels_`. A table may
            then hold just these, however few, far apart or out of order.
        progress: Whether to show a bar while a folder is read. By default, on a terminal.
    """
    known, unwanted = tuple(map(float, channels)), Drop(drop)
    options = ReadOptions(
        samples, header, sep, decimal, encoding, sheet, signal, prefix, span, names, known, unwanted
    )
    source, lookup = Path(path), None if reference is None else Path(reference)
    if source.is_dir():
        reading = read_folder(source, lookup, options, progress)
    else:
        reading = read_file(source, options)
    with blaming(source):
        spectra = assemble(reading)
    if len(spectra.frame) == 1 and spectra.name_column is None and "file" not in spectra.table:
        spectra.table["file"], spectra.name_column = source.name, "file"
    if names in spectra.table:
        spectra.name_column = names
    if lookup is not None:
        with blaming(lookup):
            chosen = reference_sheet or reference_sheet_for(lookup, source, spectra, sheet)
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
