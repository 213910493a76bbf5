"""A folder with one spectrum in each file."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.progress import progress_bar
from fdsel.io.formats.envi import data_path
from fdsel.io.grids import stacked, stacked_in_place
from fdsel.io.join import as_texts
from fdsel.io.options import ReadOptions, check_cells, option
from fdsel.io.readers import blaming, read_file
from fdsel.io.reading import Columns, Reading, some_notes
from fdsel.io.spectra import named_column
from fdsel.numerics.arrays import Array

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def is_visible(name: str) -> bool:
    """Whether a file is neither hidden nor the system's."""
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES


def _files(folder: Path, reference: Path | None) -> tuple[list[Path], list[str]]:
    """The files to read, and the folders that are passed over."""
    visible = [path for path in sorted(folder.iterdir()) if is_visible(path.name)]
    described = {data_path(path) for path in visible if path.suffix.lower() == ".hdr"}
    files = [
        path
        for path in visible
        if path.is_file() and path not in described and not (reference and path.samefile(reference))
    ]
    return files, [path.name for path in visible if path.is_dir()]


def _mirrored(first: Array, second: Array) -> bool:
    """Whether one has dips where the other has peaks."""
    first, second = first - first.mean(), second - second.mean()
    return bool(first @ second < -0.5 * np.linalg.norm(first) * np.linalg.norm(second))


def _check_scales(values: Array, names: list[str], stated: bool, notes: list[str]) -> None:
    """Some files may look like percentages, and the others like absorbances or fractions."""
    some = values[:, :: max(1, values.shape[1] // 100)]
    known = np.isfinite(some).mean(axis=1) > 0.5
    some, names = np.nan_to_num(some[known], posinf=0, neginf=0), list(compress(names, known))
    small, middle = np.abs(some).max(axis=1) < 5, np.median(some, axis=1)
    percent = (middle > 10) & (middle < 110)
    if not (small.any() and percent.any() and (small | percent).all()):
        return
    odd = [names[k] for k in np.flatnonzero(min(percent, small, key=np.count_nonzero))]
    cause = f"The values of {list_some(odd, 10)} are on another scale than the rest"
    low, high = np.median(some[small], axis=0), np.median(some[percent], axis=0)
    # A few low spectra among percentages may just be very dark samples.
    if stated or small.sum() >= percent.sum() or np.median(low) < 1 or _mirrored(low, high):
        raise ValueError(
            f"{cause}, as when percentages are mixed with absorbances or fractions. Export them "
            "alike; or, if they are, state the unit in each file or put them in one table."
        )
    notes.append(f"{cause}. Check that absorbance and % transmittance are not mixed.")


def _read_scan(path: Path, options: ReadOptions) -> Reading:
    if len((scan := read_file(path, options)).values) > 1:
        raise ValueError(
            f"{path}: It holds {len(scan.values)} spectra, but each file in a folder must hold "
            f"one. Move it out, or choose a column, as in {option('signal', 'NAME')}."
        )
    return scan


def _own_columns(scans: list[Reading | ValueError], options: ReadOptions) -> Columns:
    """The files' other columns, typed anew: 12 is a code if another file has 007."""
    columns = (scan.columns if isinstance(scan, Reading) else [] for scan in scans)
    rows = [{title or "sample": as_texts(x)[0] for title, x in file} for file in columns]
    titles = dict.fromkeys(title for row in rows for title in row if title != "file")
    return [named_column(x, [row.get(x, "") for row in rows], ".", options) for x in titles]


def read_folder(
    folder: Path, reference: Path | None, options: ReadOptions, progress: bool | None
) -> Reading:
    """The files in the order of their names, on one grid."""
    paths, folders = _files(folder, reference)
    if not paths:
        raise ValueError(f"{folder}: It holds no files of spectra.")
    hint = f" If it holds the reference values, pass it as in {option('reference', 'FILE')}."
    scans: list[Reading | ValueError] = []
    with progress_bar(progress, len(paths), "Reading") as bar:
        for path in paths:
            try:
                scans.append(scan := _read_scan(path, options))
            except ValueError as error:
                if not options.keep_spoiled:
                    raise ValueError(f"{error}{'' if reference else hint}") from error
                scans.append(error)
            else:
                with blaming(path):
                    check_cells(len(paths), len(scan.axis))
            bar.update()
    names, read = [path.name for path in paths], [x for x in scans if isinstance(x, Reading)]
    with blaming(folder):
        whole = stacked_in_place(scans, names) if options.keep_spoiled else stacked(read, names)
    notes = some_notes(whole.notes)
    if folders:
        notes.append(f"Left out the folders {list_some(folders)}.")
    if whole.signal_unit is None:
        with blaming(folder), np.errstate(over="ignore"):
            _check_scales(whole.values, names, any(scan.signal_unit for scan in read), notes)
    formats = ", ".join(dict.fromkeys(scan.format for scan in read))
    columns = [("file", pd.Series(names)), *_own_columns(scans, options)]
    return replace(whole, columns=columns, notes=notes, format=f"folder of {formats}")
