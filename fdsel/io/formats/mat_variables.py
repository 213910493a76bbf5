"""The variables of a MAT-file, as plain arrays and DataSet objects."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fdsel.io.formats.binary import Binary, damaged
from fdsel.io.options import MOST_BYTES, check_bytes
from fdsel.numerics.arrays import Array

_HEADER = 128
_DIMENSIONS, _MATRIX, _COMPRESSED = 5, 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CHAR, _SPARSE, _LAST_NUMERIC, _OPAQUE = 4, 5, 15, 17
_COMPLEX = 0x800
_DEEPEST = 30
_VERSIONS = {b"\0\1IM": "5", b"\1\0MI": "5", b"\0\2IM": "7.3", b"\2\0MI": "7.3"}


def mat_version(head: bytes) -> str:
    """By the header's last four bytes; the text before them is free. Version 4 has no header."""
    return _VERSIONS.get(head[124:_HEADER], "4")


def _elements(file: Binary, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The type, start and size of each element, by MathWorks' "MAT-File Format", chapter 1."""
    while at + 8 <= end:
        kind, size = file.fields(at, "2I")
        if small := kind >> 16:  # up to four bytes, packed into the tag
            yield kind & 0xFFFF, at + 4, small
            at += 8
            continue
        if at + 8 + size > end:
            raise file.damaged(f"an element of {size:,} bytes does not fit in its place")
        yield kind, at + 8, size
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_matrix(file: Binary, at: int, size: int, depth: int = 0) -> None:
    """SciPy trusts types and sizes, and a wrong one can end the process."""
    parts = list(_elements(file, at, at + size))
    if not parts:
        return
    (flags,) = file.fields(parts[0][1], "I")
    kind = flags & 0xFF
    if depth > _DEEPEST or len(parts) < 3 or parts[0][2] != 8 or not 1 <= kind <= _OPAQUE:
        raise file.damaged("an array lacks its class, shape or name")
    if kind != _OPAQUE:
        shape = file.fields(parts[1][1], f"{min(parts[1][2] // 4, 32)}i")
        if len(shape) < 2 or min(shape) < 0 or (kind != _SPARSE and math.prod(shape) > size):
            raise file.damaged(f"an array of {size:,} bytes declares the shape {shape}")
    holds_numbers = _CHAR <= kind <= _LAST_NUMERIC
    if holds_numbers and len(parts) < 4 + 2 * (kind == _SPARSE) + bool(flags & _COMPLEX):
        raise file.damaged("an array lacks its values")
    for element, start, length in parts:
        if element == _MATRIX and not holds_numbers:
            _check_matrix(file, start, length, depth + 1)
        elif element not in _PLAIN_TYPES:
            raise file.damaged(f"an element has the unknown type {element}")


def _check_sizes(file: Binary) -> None:
    total = 0
    for kind, at, size in _elements(file, _HEADER, len(file.data)):
        if kind != _COMPRESSED:
            _check_matrix(file, at, size)
            continue
        packed = file.data[at : at + size]
        try:
            tag = replace(file, data=zlib.decompressobj().decompress(packed, 8))
            size = tag.fields(4, "I")[0]
            check_bytes(total := total + size, "It unpacks to")
            inner = zlib.decompressobj().decompress(packed, min(8 + size, MOST_BYTES))
        except zlib.error as error:
            raise file.damaged("a variable cannot be unpacked") from error
        _check_matrix(replace(file, data=inner), 8, size)


def is_dataset(value: Array) -> bool:
    """Whether it is an Eigenvector DataSet object, or a structure made from one."""
    return {"data", "axisscale"} <= set(value.dtype.names or ()) and value.size == 1


def _flattened(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1 and not is_dataset(value):
        for field in value.dtype.names:
            yield from _flattened(f"{name}.{field}", value[field].item())
    else:
        yield name, value


def _from_hdf5(path: Path) -> dict[str, Array]:
    """Version 7.3 stores each array transposed."""
    import h5py

    def text(item: h5py.Dataset) -> Array:
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(item[()].T)])

    datasets: dict[str, h5py.Dataset] = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: datasets.update(
                {name: item} if isinstance(item, h5py.Dataset) else {}
            )
        )
        check_bytes(sum(item.nbytes for item in datasets.values()), "It unpacks to")
        variables = {}
        for name, item in datasets.items():
            kind, label = item.attrs.get("MATLAB_class"), name.replace("/", ".")
            if name.startswith("#") or item.attrs.get("MATLAB_empty") or item.is_virtual:
                continue
            if kind == b"char":
                variables[label] = text(item)
            elif kind == b"cell":
                cells = [file[reference] for reference in item[()].ravel()]
                if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                    variables[label] = np.array([text(cell)[0] for cell in cells])
            elif not item.attrs.get("MATLAB_object_decode"):
                variables[label] = item[()].T
        return variables


def read_variables(path: Path) -> dict[str, Array]:
    """By name. The fields of a structure are named as in "data.X"."""
    from scipy.io import loadmat

    file = Binary.of(path, "MATLAB")
    if (version := mat_version(file.data)) == "5":
        _check_sizes(replace(file, order=">" if file.data[126:128] == b"MI" else "<"))
    elif version == "4":  # a type, then the shape of the first array
        file.require(20, math.prod(file.fields(4, "2i")))
    try:
        loaded = _from_hdf5(path) if version == "7.3" else loadmat(path, appendmat=False)
    except Exception as error:  # the libraries raise errors of many types
        raise damaged("MATLAB", str(error).rstrip(".")) from error
    named = ((name, value) for name, value in loaded.items() if not name.startswith("__"))
    return dict(item for name, value in named for item in _flattened(name, value))
