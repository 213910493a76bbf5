"""Thermo Nicolet OMNIC: single spectra (.spa) and groups (.spg)."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from fdsel.io.formats.binary import Binary, even_axis
from fdsel.io.grids import stacked, tidied
from fdsel.io.options import ReadOptions, check_cells
from fdsel.io.reading import Reading

MAGIC = b"Spectral Data File"
_COUNT_AT, _DIRECTORY_AT, _ENTRY = 294, 304, 16
_DESCRIPTION, _VALUES, _TITLE = 2, 3, 107
_AXIS_UNITS = {1: "cm-1", 3: "nm", 4: "um", 32: "cm-1"}
_SIGNAL_UNITS = {
    11: "% reflectance",
    12: "absorbance",  # log(1/R)
    16: "% transmittance",
    17: "absorbance",
    20: "Kubelka-Munk",
}


def _spectrum(file: Binary, description: int, at: int, size: int) -> Reading:
    count, x_type, y_type, first, last = file.fields(description, "4xIB3xB3x2f")
    if size != 4 * count:
        raise file.damaged(f"it declares {count:,} points, but holds {size // 4:,}")
    values = file.numbers(at, "f4", count)[None]
    axis = even_axis("OMNIC", first, last, count)
    unit = _SIGNAL_UNITS.get(y_type)
    block = unit or f"OMNIC's unit {y_type}"
    return tidied(Reading(values, axis, [], [], _AXIS_UNITS.get(x_type), unit, block=block))


def read_spa(path: Path, options: ReadOptions) -> Reading:
    """The result spectra. Interferograms and backgrounds are other blocks, and are not read."""
    file, blocks = Binary.of(path, "OMNIC"), defaultdict(list)
    for k in range(file.fields(_COUNT_AT, "H")[0]):
        key, at, size = file.fields(_DIRECTORY_AT + _ENTRY * k, "BxII")
        blocks[key].append((at, size))
    described, stored = blocks[_DESCRIPTION], blocks[_VALUES]
    if not stored or len(described) != len(stored):
        raise file.damaged(f"it describes {len(described)} spectra, and holds {len(stored)}")
    file.require(0, sum(size for _, size in stored))
    check_cells(len(stored), stored[0][1] // 4)
    parts = [_spectrum(file, at, *place) for (at, _), place in zip(described, stored, strict=True)]
    if len(parts) == 1:
        return parts[0]
    titles = [file.text(at, min(size, 256)) for at, size in blocks[_TITLE]]
    if len(titles) != len(parts):
        return stacked(parts, [f"spectrum {k + 1}" for k in range(len(parts))])
    group = stacked(parts, titles)
    group.columns.append(("name", pd.Series(titles)))
    return group
