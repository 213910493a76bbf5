"""The regular rows of a large file, in one call to pandas, which can use several cores."""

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

_SAMPLE = 2**20  # characters at either end
_COMMON_MISSING = ["", "NA", "NaN", "nan", "#N/A"]
# Text among the numbers is dealt with below. Giving pandas the types would cost a third more time.
warnings.filterwarnings("ignore", category=pd.errors.DtypeWarning, module=__name__)


def _footer(path: Path, sep: str, width: int) -> int:
    """How many lines follow the last full row, unless all of them are blank."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _SAMPLE, 0))
        lines = file.read().splitlines()[::-1]
    mark = None if sep == " " else sep.encode()
    count = next((k for k, line in enumerate(lines) if len(line.split(mark)) >= width), len(lines))
    return count if any(line.strip(b"\0") for line in lines[:count]) else 0


def read_frame(
    text: Text, format: Format, as_text: Collection[int], *, strip: bool
) -> tuple[pd.DataFrame | None, bool]:
    """The rows above any footer, or None if they are irregular; and whether that is all.

    To `strip` the text here is quickest where it is a small part of the table.
    """
    width, numbers, sample = len(format.header), format.split(as_text)[0], text.head[:_SAMPLE]
    if text.path is None or text.sep == format.decimal or text.length * width > MOST_VALUES:
        return None, False
    footer = _footer(text.path, text.sep, width)
    # A sample may be named NA, so such words are missing only among the numbers. That is slower.
    spelled = any(text.sep + word in sample for word in _COMMON_MISSING[1:])
    try:
        frame = pd.read_csv(
            text.path,
            encoding=text.encoding,
            compression=None,
            sep=r"\s+" if text.sep == " " else text.sep,
            skipinitialspace=text.sep != " " and f"{text.sep} " in sample,
            decimal=format.decimal,
            header=None,
            skiprows=format.skip,
            nrows=text.length - format.skip - footer if footer else None,
            skip_blank_lines=False,
            converters=dict.fromkeys(as_text, str.strip) if strip else None,
            dtype=None if strip else dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, _COMMON_MISSING) if spelled else [""],
        )
    except (ValueError, IndexError, OverflowError, pd.errors.DtypeWarning):
        return None, False
    if frame.shape[1] != width or any(x.kind not in "iuf" for x in set(frame.dtypes[numbers])):
        return None, False
    return frame, not footer


def _sizes(text: Text, skip: int, count: int) -> Array:
    """pandas pads a short row, which would hide a lost cell and shift the others."""
    sizes = [
        len(next(records([line], text.sep)))
        if '"' in line or text.sep == " " or line.isspace()
        else line.count(text.sep) + 1
        for line in islice(text.lines(skip), count)
    ]
    return np.array(sizes)


def read_bulk(text: Text, format: Format, as_text: Collection[int]) -> tuple[Body | None, bool]:
    """As `read_frame`."""
    frame, complete = read_frame(text, format, as_text, strip=True)
    if frame is None:
        return None, False
    numbers, words = format.split(as_text)
    texts = frame.iloc[:, words].to_numpy(object, copy=True)
    if pd.api.types.infer_dtype(texts.ravel("K"), skipna=False) != "string":
        texts[pd.isna(texts)] = ""
    every_line = complete and len(frame) >= text.length - format.skip
    if not every_line and "\n" in "".join(texts.ravel().tolist()):
        return None, False  # two stray quotes may have joined rows
    together = numbers and numbers[-1] - numbers[0] + 1 == len(numbers)
    values = frame.iloc[:, slice(numbers[0], numbers[-1] + 1) if together else numbers]
    values = values.to_numpy(np.float64)
    values.flags.writeable = True  # the frame that it may be a view of is dropped here
    last = max([*numbers, *(k for k, label in enumerate(format.header) if label)], default=0)
    padded = np.isnan(values[:, -1]) if last in numbers else texts[:, words.index(last)] == ""
    count, width = len(frame), len(format.header)
    sizes = _sizes(text, format.skip, count) if padded.any() else np.full(count, width)
    rows = format.skip + 1 + np.arange(count)
    return Body(format, numbers, words, rows, sizes, values, texts), complete
