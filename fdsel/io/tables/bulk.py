"""A large file of regular rows, in one call to pandas, which can use several cores."""

import warnings
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.io.options import MOST_VALUES
from fdsel.io.tables.body import Body, Format
from fdsel.io.tables.text import Text, records
from fdsel.numerics.arrays import Array

_TAIL, _CHUNK = 2**20, 2**18
_COMMON_MISSING = ["", "NA", "NaN", "nan", "#N/A"]
# Text among the numbers is dealt with below. Giving pandas the types would cost a third more time.
warnings.filterwarnings("ignore", category=pd.errors.DtypeWarning, module=__name__)


def _looks_regular(path: Path, sep: str, width: int) -> bool:
    """Whether it ends in a full row, has no NUL, and is within the limit on cells."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        if file.read().rstrip(b"\r\n").rpartition(b"\n")[2].count(sep.encode()) < width - 1:
            return False
    data, lines = np.asarray(np.memmap(path, np.uint8, "r")), 0
    for at in range(0, len(data), _CHUNK):
        chunk = data[at : at + _CHUNK]
        least = chunk.min()
        lines += int(np.count_nonzero(chunk == (ord("\n") if least <= ord("\n") else ord("\r"))))
        if not least or lines * width > MOST_VALUES:
            return False
    return True


def _sizes(text: Text, skip: int) -> Array:
    """pandas pads a short row, which would hide a lost cell and shift the others."""
    with text.open() as file:
        counts = [
            len(next(records([line], text.sep))) if '"' in line else line.count(text.sep) + 1
            for line in islice(file, skip, None)
        ]
    return np.array(counts)


def read_bulk(text: Text, format: Format, as_text: Collection[int]) -> Body | None:
    """None if anything about it is irregular."""
    width = len(format.header)
    numbers, words = [k for k in range(width) if k not in as_text], sorted(as_text)
    if text.path is None or text.sep in (" ", format.decimal) or not numbers:
        return None
    if f'{text.sep} "' in text.head[:_TAIL] or not _looks_regular(text.path, text.sep, width):
        return None
    # A sample may be named NA, so such words are missing only among the numbers. That is slower.
    spelled = any(text.sep + word in text.head[:_TAIL] for word in _COMMON_MISSING[1:])
    try:
        frame = pd.read_csv(
            text.path,
            encoding=text.encoding,
            compression=None,
            sep=text.sep,
            decimal=format.decimal,
            header=None,
            skiprows=format.skip,
            skip_blank_lines=False,
            converters=dict.fromkeys(words, str.strip),
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, _COMMON_MISSING) if spelled else [""],
        )
    except (ValueError, IndexError, OverflowError, pd.errors.DtypeWarning):
        return None
    if frame.shape[1] != width:
        return None
    together = numbers[-1] - numbers[0] + 1 == len(numbers)
    block = frame.iloc[:, slice(numbers[0], numbers[-1] + 1) if together else numbers]
    if not all(dtype.kind in "iuf" for dtype in set(block.dtypes)):
        return None
    values, texts = block.to_numpy(np.float64), frame.iloc[:, words].to_numpy(object, copy=True)
    texts[pd.isna(texts)] = ""
    if "\n" in "".join(texts.ravel().tolist()):  # two stray quotes may have joined rows
        return None
    values.flags.writeable = True  # the frame that it may be a view of is dropped here
    rows, sizes = format.skip + 1 + np.arange(len(frame)), np.full(len(frame), width)
    last = max(numbers[-1], *(k for k, label in enumerate(format.header) if label), 0)
    if not (
        np.isnan(values[:, -1]) if last == numbers[-1] else texts[:, words.index(last)] == ""
    ).any():
        return Body(format, numbers, words, rows, sizes, values, texts)
    if len(sizes := _sizes(text, format.skip)) != len(frame):
        return None
    used = (texts != "").any(axis=1) | ~np.isnan(values).all(axis=1)
    kept = slice(None) if used.all() else used
    return Body(format, numbers, words, rows[kept], sizes[kept], values[kept], texts[kept])
