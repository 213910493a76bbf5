"""The table of readers. A file's content chooses among them; its name only breaks ties."""

import csv
import gzip
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fdsel.io.formats import asd, envi, jcamp, matlab, netcdf, opus, sed, sig, sp, spa, spc
from fdsel.io.grids import tidied
from fdsel.io.options import ReadOptions, check_bytes, option
from fdsel.io.reading import Reading
from fdsel.io.tables.read import read_table
from fdsel.io.tables.workbook import is_workbook

_HEAD_BYTES = 4096
_GZIP = b"\x1f\x8b\x08"


@dataclass(frozen=True)
class Reader:
    """`recognises` gets the first bytes of a file, and its path."""

    name: str
    recognises: Callable[[bytes, Path], bool]
    read: Callable[[Path, ReadOptions], Reading]


def _starts(pattern: bytes) -> Callable[[bytes, Path], bool]:
    match = re.compile(pattern).match
    return lambda head, _: match(head) is not None


OPUS = Reader("Bruker OPUS", _starts(opus.MAGIC), opus.read_opus)
ASD = Reader("ASD", _starts(asd.MAGIC), asd.read_asd)
NETCDF = Reader("NetCDF", _starts(netcdf.MAGIC), netcdf.read_netcdf)
WORKBOOK = Reader("workbook", is_workbook, read_table)
ENVI = Reader("ENVI", envi.is_envi, envi.read_envi)
TEXT = Reader("delimited text", lambda *_: True, read_table)
# Signatures come first. ENVI's data have none, and SPC's is a single byte.
READERS = (
    OPUS,
    ASD,
    NETCDF,
    WORKBOOK,
    Reader("Thermo OMNIC", _starts(spa.MAGIC), spa.read_spa),
    Reader("PerkinElmer SP", _starts(sp.MAGIC), sp.read_sp),
    Reader("MATLAB", matlab.is_matlab, matlab.read_matlab),
    Reader("JCAMP-DX", _starts(jcamp.MAGIC), jcamp.read_jcamp),
    Reader("Spectral Evolution SED", _starts(sed.MAGIC), sed.read_sed),
    Reader("SVC SIG", _starts(sig.MAGIC), sig.read_sig),
    ENVI,
    Reader("Galactic SPC", spc.is_spc, spc.read_spc),
    TEXT,
)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def reader_for(path: Path) -> Reader:
    """The first that recognises the file."""
    head = _head(path)
    return next(reader for reader in READERS if reader.recognises(head, path))


def files_of(path: Path) -> list[Path]:
    """All that reading `path` opens: a folder's files, or ENVI's header and data."""
    if path.is_dir():
        return list(path.iterdir())
    if path.is_file() and reader_for(path) is ENVI and (header := envi.header_path(path)):
        return [path, header, envi.data_path(header) or path]
    return [path]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Puts the file's name in front of any complaint about it."""
    try:
        yield
    except csv.Error as error:
        raise ValueError(f"{path}: It is not a table ({error}). Look for a stray quote.") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except MemoryError as error:
        raise MemoryError(f"{path}: It does not fit in memory.") from error


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of what gzip packed. Either is within the limit."""
    check_bytes(path.stat().st_size)
    if not _head(path).startswith(_GZIP):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.stem if path.suffix.lower() == ".gz" else path.name)
        try:
            with gzip.open(path) as source, copy.open("wb") as target:
                while chunk := source.read(2**22):
                    check_bytes(target.tell() + len(chunk), "It unpacks to at least")
                    target.write(chunk)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"It cannot be unpacked ({error}). Copy it again.") from error
        yield copy


def _within(reading: Reading, span: tuple[float, float] | None) -> Reading:
    if span is None:
        return reading
    if not (inside := (reading.axis >= min(span)) & (reading.axis <= max(span))).any():
        raise ValueError(f"No point lies in {option('span', span)}. Widen it.")
    return replace(reading, values=reading.values[:, inside], axis=reading.axis[inside])


def read_file(path: Path, options: ReadOptions) -> Reading:
    """The spectra in one file of any format, on an ascending axis."""
    with blaming(path), unpacked(path) as plain:
        reader = reader_for(plain)
        reading = options.drop.applied(reader.read(plain, options))
        others = [tidied(options.drop.applied(other)) for other in reading.others]
        reading = _within(tidied(reading, options.channels), options.span)
        return replace(reading, format=reader.name, others=others)
