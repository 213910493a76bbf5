"""A folder with one spectrum in each file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.progress import progress_bar
from fdsel.io.formats.envi import data_path
from fdsel.io.grids import stacked
from fdsel.io.join import as_texts
from fdsel.io.options import ReadOptions, check_cells, option
from fdsel.io.readers import blaming, read_file
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import named_column
from fdsel.numerics.arrays import Array

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_MOST_NOTES = 12


def _files(folder: Path, reference: Path | None) -> tuple[list[Path], list[str]]:
    """The files to read, and the folders that are passed over."""
    visible = [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith((".", "~$")) and path.name.lower() not in _SYSTEM_FILES
    ]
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
    some = np.nan_to_num(values[:, :: max(1, values.shape[1] // 100)], posinf=0, neginf=0)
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


def _read_scan(path: Path, options: ReadOptions, hint: str) -> Reading:
    try:
        scan = read_file(path, options)
    except ValueError as error:
        raise ValueError(f"{error}{hint}") from error
    if len(scan.values) > 1:
        raise ValueError(
            f"{path}: It holds {len(scan.values)} spectra, but each file in a folder must hold "
            f"one. Move it out, or choose a column, as in {option('signal', 'NAME')}.{hint}"
        )
    return scan


def _own_columns(scans: list[Reading], options: ReadOptions) -> Columns:
    """The files' other columns, typed anew: 12 is a code if another file has 007."""
    rows = [{title or "sample": as_texts(x)[0] for title, x in scan.columns} for scan in scans]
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
    scans, hint = [], "" if reference else hint
    with progress_bar(progress, len(paths), "Reading") as bar:
        for path in paths:
            scans.append(_read_scan(path, options, hint))
            with blaming(path):
                check_cells(len(paths), len(scans[-1].axis))
            bar.update()
    names = [path.name for path in paths]
    with blaming(folder):
        whole = stacked(scans, names)
    notes = whole.notes
    if len(notes) > _MOST_NOTES:  # the last may be about the grid
        more = f"The files gave {len(notes) - _MOST_NOTES} more notes; inspect one to see its own."
        notes = [*notes[: _MOST_NOTES - 1], more, notes[-1]]
    if folders:
        notes.append(f"Left out the folders {list_some(folders)}.")
    if whole.signal_unit is None:
        with blaming(folder), np.errstate(over="ignore"):
            _check_scales(whole.values, names, any(scan.signal_unit for scan in scans), notes)
    formats = ", ".join(dict.fromkeys(scan.format for scan in scans))
    columns = [("file", pd.Series(names)), *_own_columns(scans, options)]
    return replace(whole, columns=columns, notes=notes, format=f"folder of {formats}")
