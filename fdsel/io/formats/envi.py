"""ENVI images and spectral libraries: a text header beside a file of raw numbers."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.extras import import_extra
from fdsel.curves.labels import label_positions, list_some
from fdsel.io import units
from fdsel.io.decoding import decode
from fdsel.io.formats.binary import damaged, is_binary
from fdsel.io.grids import ascending_points
from fdsel.io.options import ReadOptions, check_cells
from fdsel.io.reading import Columns, Reading
from fdsel.numerics.arrays import Array, Indices

Header = dict[str, str | list[str]]

_MAGIC = re.compile(rb"(?:\xef\xbb\xbf)?ENVI[ \t]*(?:[\r\n]|description)")
_KEY = re.compile(r"(\{[^}]*)|^[^=\n{]*=", re.MULTILINE)  # or a list, which stays as it is
_DATA_SUFFIXES = ("", ".img", ".sli", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".hyspex")
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_ORDERS = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}  # of (line, sample, band)
_MOST_HEADER_BYTES = 2**24
_SIX_DIGITS = 5e-6  # the ignore value may have passed through float32, or through C's %g


def _is_header(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MAGIC.match(file.read(32)) is not None


def header_path(path: Path) -> Path | None:
    """The header that is `path`, or that lies beside it."""
    stems = (path.name, path.stem)
    beside = (path.with_name(stem + suffix) for stem in stems for suffix in (".hdr", ".HDR"))
    return next(filter(_is_header, [path, *beside]), None)


def data_path(header: Path) -> Path | None:
    """The data that a header describes."""
    suffixes = (*_DATA_SUFFIXES, *map(str.upper, _DATA_SUFFIXES))
    beside = (header.with_name(header.stem + suffix) for suffix in suffixes)
    return next((path for path in beside if path != header and path.is_file()), None)


def is_envi(head: bytes, path: Path) -> bool:
    """A header; or data with a header beside them."""
    if _MAGIC.match(head):
        return True
    suffix = path.suffix.lower()
    raw = suffix in _DATA_SUFFIXES or (is_binary(head) and suffix != ".spc")
    return raw and header_path(path) is not None


def _parse_header(path: Path, encoding: str | None) -> Header:
    envi = import_extra("spectral.io.envi", "instruments")
    if path.stat().st_size > _MOST_HEADER_BYTES:
        raise damaged("ENVI", f"its header is over {_MOST_HEADER_BYTES // 2**20} MiB")
    text, _ = decode(path.read_bytes(), encoding)
    # The library reads only the locale's encoding, and warns of capitals in keys.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "plain.hdr")
        copy.write_text(
            "ENVI\n" + _KEY.sub(lambda key: key[1] or key[0].lower(), text[4:]), errors="replace"
        )
        try:
            return dict(envi.read_envi_header(copy))
        except envi.EnviException as error:
            raise damaged("ENVI", "a { in its header is not closed") from error


def _listed(header: Header, key: str) -> list[str]:
    value = header.get(key, [])
    items = [value] if isinstance(value, str) else value
    return items[:-1] if items[-1:] == [""] else items


def _numbers(header: Header, key: str, count: int, default: float | None = None) -> Array:
    if not (items := _listed(header, key)) and default is not None:
        return np.full(count, default, np.float64)
    try:
        return np.array(items, np.float64).reshape(count)
    except ValueError:
        cause = f"{key!r} should give {count} number(s), but has {list_some(items, 3) or 'none'}"
        raise damaged("ENVI", cause) from None


def _whole(header: Header, key: str, least: int, default: int | None = None) -> int:
    (number,) = _numbers(header, key, 1, default)
    if not (number >= least and number.is_integer()):
        raise damaged("ENVI", f"{key!r} is {number:g}")
    return int(number)


@dataclass(frozen=True)
class Image:
    """Where the numbers lie. `bands`, `gains`, `offsets` and `axis` have an entry per kept band."""

    header: Header
    path: Path
    dtype: str
    start: int
    shape: tuple[int, int, int]  # lines, samples, bands
    order: tuple[int, int, int]
    bands: Indices
    gains: Array
    offsets: Array
    ignored: float
    axis: Array
    notes: list[str]

    @property
    def is_library(self) -> bool:
        """Whether each line is a named spectrum."""
        return _is_library(self.header)

    @property
    def axis_unit(self) -> str | None:
        """As the header gives it, beside the wavelengths or in the names of the bands."""
        key = "wavelength units" if "wavelength" in self.header else "band names"
        return units.axis_unit(" ".join(_listed(self.header, key)[:1]))

    def signal_unit(self) -> str | None:
        """From the title of the plot's axis, or from a factor that gives reflectance."""
        unit = units.signal_unit(" ".join(_listed(self.header, "z plot titles")[1:]))
        scaled = _numbers(self.header, "reflectance scale factor", 1, 1)[0] != 1
        if unit := "reflectance" if scaled else unit:
            sample = self.read(*(slice(0, size, 1 + size // 7) for size in self.shape[:2]))
            unit = units.scaled_unit(unit, sample.reshape(-1, len(self.axis)))
        return unit

    def read(self, lines: slice, samples: slice) -> Array:
        """Part of the image as (line, sample, band), with NaN for no data."""
        stored = tuple(self.shape[k] for k in self.order)
        mapped = np.memmap(self.path, self.dtype, "r", self.start, stored)
        raw = np.asarray(mapped).transpose(np.argsort(self.order))[lines, samples][..., self.bands]
        with np.errstate(all="ignore"):
            values = np.multiply(raw, self.gains, dtype=np.float64, order="C")
            values += self.offsets
            if not np.isnan(self.ignored):
                rounding = _SIX_DIGITS if raw.dtype.kind == "f" else 0
                values[np.isclose(raw, np.float64(self.ignored), rounding, 0)] = np.nan
        return values


def _is_library(header: Header) -> bool:
    return "library" in str(header.get("file type")).lower()


def _positions(header: Header, count: int, notes: list[str]) -> Array:
    if _listed(header, "wavelength"):
        return _numbers(header, "wavelength", count)
    names = _listed(header, "band names")
    if len(names) == count and np.isfinite(positions := label_positions(names)).all():
        notes.append("Its header lists no wavelengths, so the bands' names give the axis.")
        return positions
    notes.append("Its header lists no wavelengths, so the bands are numbered from 1.")
    return np.arange(1.0, count + 1)


def _layout(header: Header, data: Path) -> tuple[str, int, tuple[int, int, int]]:
    """The type, start and shape of the numbers, checked against the size of their file."""
    lines, samples, bands = (_whole(header, key, 1) for key in ("lines", "samples", "bands"))
    code, start = _whole(header, "data type", 1), _whole(header, "header offset", 0, 0)
    if code not in _TYPES:
        raise damaged("ENVI", f"its data type, {code}, is not one of real numbers")
    for key in ("file compression", "major frame offsets", "minor frame offsets"):
        if set(_listed(header, key)) - {"0"}:
            raise ValueError(f"Its header sets {key!r}. Save it again as a plain ENVI file.")
    dtype = (">" if _whole(header, "byte order", 0, 0) else "<") + _TYPES[code]
    size, has = start + lines * samples * bands * int(dtype[2]), data.stat().st_size
    if has < size or has - size >= (size - start) / max(lines, samples, bands):
        raise damaged("ENVI", f"its header describes {size:,} bytes, but {data.name} has {has:,}")
    if _is_library(header) and bands == 1:
        return dtype, start, (lines, 1, samples)
    return dtype, start, (lines, samples, bands)


def open_image(path: Path, options: ReadOptions) -> Image:
    """From the header or the data file. No pixel is read."""
    described = header_path(path) or path
    data = data_path(described) if described == path else path
    if data is None:
        raise ValueError(
            f"It is an ENVI header, but no data file such as {path.stem}.img lies beside it. "
            "Copy that too, or pass the data file."
        )
    header = _parse_header(described, options.encoding)
    dtype, start, shape = _layout(header, data)
    flat = _is_library(header) and shape[1] == 1
    interleave = "bip" if flat else str(header.get("interleave", "")).lower()
    if interleave not in _ORDERS:
        raise damaged("ENVI", f"its interleave is {interleave!r}, not bsq, bil or bip")
    count, notes = shape[2], list[str]()
    check_cells(1, count)
    positions, good = _positions(header, count, notes), _numbers(header, "bbl", count, 1) != 0
    if not good.any():
        raise ValueError("Its header marks every band as bad. Correct the list 'bbl'.")
    if not good.all():
        notes.append(f"Left out {np.sum(~good)} band(s) that its header marks as bad.")
    bands = np.flatnonzero(good)[ascending_points(positions[good], notes)]
    (scale,) = _numbers(header, "reflectance scale factor", 1, 1)
    if not 1e-30 < scale < 1e30:
        raise damaged("ENVI", f"its reflectance scale factor is {scale:g}")
    gains = _numbers(header, "data gain values", count, 1)[bands] / scale
    offsets = _numbers(header, "data offset values", count, 0)[bands] / scale
    if (gains != 1).any() or offsets.any():
        notes.append("Scaled the values by the factors in its header.")
    ignored = float(_numbers(header, "data ignore value", 1, np.nan)[0])
    place = (data.resolve(), dtype, start, shape, _ORDERS[interleave])
    return Image(header, *place, bands, gains, offsets, ignored, positions[bands], notes)


def pixel_columns(lines: int, samples: int) -> Columns:
    """The place of each pixel of an image that is read row by row."""
    rows, columns = np.divmod(np.arange(lines * samples), samples)
    return [("row", pd.Series(rows)), ("column", pd.Series(columns))]


def read_envi(path: Path, options: ReadOptions) -> Reading:
    """A library's spectra, or an image's pixels row by row."""
    image = open_image(path, options)
    lines, samples, bands = image.shape
    check_cells(lines * samples, bands)
    values = image.read(slice(None), slice(None)).reshape(lines * samples, -1)
    names, notes = _listed(image.header, "spectra names"), image.notes
    columns = [] if image.is_library else pixel_columns(lines, samples)
    if len(names) == len(values):
        columns.insert(0, ("name", pd.Series(names)))
    elif names:
        notes.append(f"Left out its {len(names)} names, as it holds {len(values)} spectra.")
    return Reading(values, image.axis, columns, notes, image.axis_unit, image.signal_unit())
