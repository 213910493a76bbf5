"""Reading bytes whose declared sizes may be wrong."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fdsel.io.options import check_cells
from fdsel.numerics.arrays import Array


def damaged(format: str, cause: str) -> ValueError:
    """The error for a file that breaks the rules of its format."""
    return ValueError(
        f"It cannot be read as {format}, so it may be damaged: {cause}. Export it again, or as CSV."
    )


def is_binary(head: bytes) -> bool:
    """Whether the first bytes of a file are not text."""
    return b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))


@dataclass(frozen=True)
class Binary:
    """The bytes of a file. Nothing is read or allocated for a place beyond their end."""

    data: bytes
    format: str
    order: str = "<"

    @classmethod
    def of(cls, path: Path, format: str) -> Self:
        """The whole file, with the least significant byte first."""
        return cls(path.read_bytes(), format)

    def damaged(self, cause: str) -> ValueError:
        """The error to raise."""
        return damaged(self.format, cause)

    def require(self, at: int, size: int) -> None:
        """Refuse a stretch that is not in the file."""
        if min(at, size) < 0 or at + size > len(self.data):
            raise self.damaged(
                f"it declares {size:,} bytes at byte {at:,}, but has {len(self.data):,} in all"
            )

    def fields(self, at: int, layout: str) -> tuple[Any, ...]:
        """The fields that `layout` describes, in the codes of `struct`."""
        self.require(at, struct.calcsize(self.order + layout))
        return struct.unpack_from(self.order + layout, self.data, at)

    def numbers(self, at: int, kind: str, count: int) -> Array:
        """`count` numbers of a NumPy type such as "f4", as float64."""
        dtype = np.dtype(self.order + kind)
        self.require(at, count * dtype.itemsize)
        if not count:
            raise self.damaged("it declares a spectrum without points")
        check_cells(1, count)
        with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
            return np.frombuffer(self.data, dtype, count, at).astype(np.float64)

    def text(self, at: int, size: int) -> str:
        """A field of text, up to its first NUL."""
        self.require(at, size)
        return self.data[at : at + size].partition(b"\0")[0].decode("latin-1").strip()


def even_axis(format: str, first: float, last: float, count: int) -> Array:
    """The axis that a header gives by its ends."""
    if not (abs(first) < 1e100 and abs(last) < 1e100) or (first == last and count > 1):
        raise damaged(format, f"its axis runs from {first:g} to {last:g}")
    return np.linspace(first, last, count)
