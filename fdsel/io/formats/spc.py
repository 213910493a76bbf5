"""Galactic (Thermo GRAMS) SPC, in the layouts that Galactic's SPC.H defines."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.io import units
from fdsel.io.formats.binary import Binary, even_axis, is_binary
from fdsel.io.grids import stacked, tidied
from fdsel.io.options import ReadOptions, check_cells
from fdsel.io.reading import Reading
from fdsel.numerics.arrays import Array

_NEW, _NEW_BIG_ENDIAN, _OLD = b"K", b"L", b"M"
_SHORT_Y, _MULTIPLE, _OWN_Z, _OWN_LABELS, _OWN_AXES, _LISTED_X = 1, 4, 8 | 16, 32, 64, 128
_FLOATS = -128  # in place of an exponent
_HEADER, _OLD_HEADER, _SUBHEADER = 512, 224, 32
_AXIS_UNITS = {1: "cm-1", 2: "um", 3: "nm", 4: "s", 5: "min", 6: "Hz", 10: "ppm", 13: "cm-1"}
_SIGNAL_UNITS = {
    2: "absorbance",
    3: "Kubelka-Munk",
    4: "counts",
    10: "absorbance",  # log(1/R)
    128: "transmittance",
    129: "reflectance",
}
_SHIMADZU = (b"\x00\x08", b"\x00\x10", b"\xd0\xcf")  # UVPC's two versions, and UVProbe's container


def is_spc(head: bytes, path: Path) -> bool:
    """By its version byte. Any other binary `.spc` comes here too, to be told what it is."""
    if path.suffix.lower() == ".spc":
        return is_binary(head)
    return head[1:2] in (_NEW, _NEW_BIG_ENDIAN, _OLD) and is_binary(head[:32])


def _new_values(file: Binary, at: int, count: int, exponent: int, short: bool) -> tuple[Array, int]:
    """A subfile's values, and where they end."""
    if exponent == _FLOATS:
        return file.numbers(at, "f4", count), at + 4 * count
    size = 2 if short else 4
    return file.numbers(at, f"i{size}", count) * 2.0 ** (exponent - 8 * size), at + size * count


def _with_z(reading: Reading, file: Binary, starts: list[int], flags: int) -> Reading:
    """Adds each subfile's time or place, where the subfiles give their own."""
    z = pd.Series([file.fields(at + 4, "f")[0] for at in starts])
    if flags & _OWN_Z and z.nunique() > 1:
        reading.columns.append(("z", z))
    return reading


def _read_new(file: Binary) -> Reading:
    flags, shared_exponent, points, first, last, count = file.fields(0, "B2xbI2dI")
    file.require(0, _HEADER)
    count, own_axes = max(count, 1) if flags & _MULTIPLE else 1, flags & _OWN_AXES
    file.require(_HEADER, count * (_SUBHEADER + (0 if own_axes else 2 * points)))
    at, axis = _HEADER, np.empty(0)
    if not own_axes:
        check_cells(count, points)
        if flags & _LISTED_X:
            axis, at = file.numbers(at, "f4", points), at + 4 * points
        else:
            axis = even_axis("SPC", first, last, points)
    starts, axes, rows = [], [], []
    for k in range(count):
        if own_axes and points:  # then `points` is the place of a directory of the subfiles
            (at,) = file.fields(points + 12 * k, "I")
        exponent, own_points = file.fields(at, "xb14xI")
        # Writers of floats often leave the subfiles' exponents at zero.
        if not flags & _MULTIPLE or (shared_exponent == _FLOATS and exponent == 0):
            exponent = shared_exponent
        starts.append(at)
        at += _SUBHEADER
        if own_axes:
            check_cells(count, own_points)
            axis, at = file.numbers(at, "f4", own_points), at + 4 * own_points
        values, at = _new_values(file, at, len(axis), exponent, bool(flags & _SHORT_Y))
        axes.append(axis)
        rows.append(values)
    if own_axes:
        parts = [tidied(Reading(y[None], x)) for x, y in zip(axes, rows, strict=True)]
        reading = stacked(parts, [f"subfile {k + 1}" for k in range(count)])
    else:
        reading = Reading(np.array(rows), axis)
        (log,) = file.fields(248, "I")
        spare = file.data[at : log if at <= log <= len(file.data) else None]
        if not log and len(spare.strip(b"\0")) > _SUBHEADER:
            reading.notes.append(f"Left out {len(spare):,} bytes after the declared spectra.")
    return _with_z(reading, file, starts, flags)


def _read_old(file: Binary) -> Reading:
    flags, shared_exponent, declared, first, last = file.fields(0, "Bxh3f")
    if not (1 <= declared <= len(file.data) and declared.is_integer()):
        raise file.damaged(f"it declares {declared:g} points")
    points, width = int(declared), 2 if flags & _SHORT_Y else 4
    size = _SUBHEADER + width * points
    count, rest = divmod(len(file.data) - _OLD_HEADER, size) if flags & _MULTIPLE else (1, 0)
    if count < 1 or (rest and file.data[-rest:].strip(b"\0\x1a")):
        raise file.damaged("its last subfile is cut short")
    check_cells(count, points)
    starts, rows = [_OLD_HEADER + k * size for k in range(count)], []
    for at in starts:
        exponent = file.fields(at, "xb")[0] if flags & _MULTIPLE else shared_exponent
        if abs(exponent) > 127:
            raise file.damaged(f"its exponent is {exponent}")
        words = file.numbers(at + _SUBHEADER, "i2", points * width // 2)
        # This layout puts the more significant word of each value first.
        whole = words if width == 2 else words[::2] * 2**16 + words[1::2] % 2**16
        rows.append(whole * 2.0 ** (exponent - 8 * width))
    reading = Reading(np.array(rows), even_axis("SPC", first, last, points))
    return _with_z(reading, file, starts, flags)


def read_spc(path: Path, options: ReadOptions) -> Reading:
    """Every subfile, in the file's order. The log block is not read."""
    file = Binary.of(path, "SPC")
    version = file.data[1:2]
    if file.data.startswith(_SHIMADZU):
        raise ValueError(
            "It is in Shimadzu's own format, which only shares the extension .spc with Galactic's. "
            "In UVProbe or LabSolutions, save it as a data print table (.txt) or as ASCII."
        )
    if version not in (_NEW, _NEW_BIG_ENDIAN, _OLD):
        raise ValueError(
            "It is not Galactic's SPC, but another maker's .spc (Shimadzu, Bruker EPR and EDAX "
            "have their own), or damaged. Export it as text from the instrument's software."
        )
    file = replace(file, order=">" if version == _NEW_BIG_ENDIAN else "<")
    reading = _read_old(file) if version == _OLD else _read_new(file)
    x_type, y_type = file.fields(16 if version == _OLD else 28, "2B")
    reading.axis_unit, reading.signal_unit = _AXIS_UNITS.get(x_type), _SIGNAL_UNITS.get(y_type)
    if file.data[0] & _OWN_LABELS:
        (labels,) = file.fields(194 if version == _OLD else 218, "30s")
        x_label, y_label, *_ = (labels + b"\0").decode("latin-1").split("\0")
        if x_label:
            reading.axis_unit = units.axis_unit(x_label)
        if y_label:
            reading.signal_unit = units.stated_signal_unit(y_label)
    return reading
