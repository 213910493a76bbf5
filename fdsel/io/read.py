"""Spectra from a file or a folder."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import near_matches
from fdsel.curves.layout import differing_positions
from fdsel.curves.read import read_layout
from fdsel.io.delimited import parse_spectra
from fdsel.io.instruments import OPUS_MAGIC, read_opus, read_spc
from fdsel.io.netcdf import read_netcdf
from fdsel.io.options import ReadOptions, check_bytes, check_cells, option
from fdsel.io.reference import join_reference, read_reference
from fdsel.io.spectra import Spectra, assemble
from fdsel.io.text import read_text

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Puts the file's name in front of any complaint about it."""
    try:
        check_bytes(path.stat().st_size)
        yield
    except csv.Error as error:
        raise ValueError(f"{path}: It is not a table ({error}). Look for a stray quote.") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _read_file(path: Path, options: ReadOptions) -> Spectra:
    with _reading(path):
        with path.open("rb") as file:
            magic, suffix = file.read(4), path.suffix.lower()
        if magic == OPUS_MAGIC:
            return read_opus(path, options)
        if suffix == ".spc":
            return read_spc(path)
        if suffix in (".nc", ".nc4", ".cdf"):
            return read_netcdf(path, options)
        if magic[:2] == b"\x1f\x8b" or suffix == ".zip":
            raise ValueError("It is compressed. Unpack it first.")
        notes: list[str] = []
        return parse_spectra(read_text(path, options, notes), options, notes)


def _read_folder(folder: Path, reference: Path | None, options: ReadOptions) -> Spectra:
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and not path.name.startswith((".", "~$"))
        and path.name.lower() not in _SYSTEM_FILES
        and not (reference and path.samefile(reference))
    ]
    if not paths:
        raise ValueError(f"{folder}: It holds no files of spectra.")
    hint = f"If it holds the reference values, pass it as in {option('reference', 'FILE')}."
    rows, notes, layout = [], {}, None
    for path in paths:
        try:
            scan = _read_file(path, options)
        except ValueError as error:
            raise ValueError(f"{error} {hint}" if reference is None else str(error)) from error
        own = read_layout(scan.frame)
        if len(scan.frame) > 1:
            raise ValueError(
                f"{path}: It holds {len(scan.frame)} spectra, but each file in a folder must hold "
                f"one. Move it out, or choose a column, as in {option('signal', 'NAME')}. {hint}"
            )
        layout = layout or own
        check_cells(len(paths), len(layout.axis))
        if len(own.axis) != len(layout.axis) or len(differing_positions(layout.axis, own.axis)):
            raise ValueError(
                f"{path}: Its axis ({own.describe()}) is not that of {paths[0].name} "
                f"({layout.describe()}). Export all spectra on one grid. {hint}"
            )
        rows.append(scan.frame.to_numpy()[0])
        notes.update(dict.fromkeys(scan.notes))
    names = pd.Series([path.name for path in paths])
    return assemble(np.array(rows), own.axis, [("file", names)], list(notes))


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
) -> Spectra:
    """Read CSV, TSV, TXT, Excel, NetCDF, Bruker OPUS or Galactic SPC, or a folder of such files.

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
        signal: The column, NetCDF variable or OPUS block to read, where there are several.
        prefix: The text before the number in the spectrum's labels, where there are two series.
        span: The lowest and highest label that belong to the spectrum.
    """
    options = ReadOptions(
        samples, header, sep, decimal, encoding, sheet, signal, prefix, span, names
    )
    source, lookup = Path(path), None if reference is None else Path(reference)
    if source.is_dir():
        spectra = _read_folder(source, lookup, options)
    else:
        spectra = _read_file(source, options)
        if len(spectra.frame) == 1 and spectra.name_column is None and "file" not in spectra.table:
            spectra.table["file"], spectra.name_column = source.name, "file"
    if names in spectra.table:
        spectra.name_column = names
    if lookup is not None:
        with _reading(lookup):
            table = read_reference(lookup, ReadOptions(encoding=encoding))
            spectra = join_reference(spectra, table, options)
    if names is not None and names not in spectra.table:
        raise ValueError(
            f"There is no column {names!r}. {near_matches(names, list(spectra.table))}"
        )
    return spectra
