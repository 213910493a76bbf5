"""Parsing the rows under a header.

pandas takes the regular rows of a large file. Everything else is read here, cell by cell.
"""

from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np

from fdsel.io import cells
from fdsel.io.cells import Row
from fdsel.io.options import check_cells
from fdsel.io.tables.body import Body, Format
from fdsel.io.tables.bulk import read_bulk
from fdsel.io.tables.text import Text, holds_nul, split

_BLOCK = 2**16  # cells
_MOST_ODD_ROWS = 5000
_MOST_TEXTS = 2**25


def _check_text(rows: list[Row], first: int, sep: str, width: int) -> None:
    if "\0" not in (whole := "".join(chain.from_iterable(rows))) and "\n" not in whole:
        return
    for number, row in enumerate(rows, first):
        if any("\0" in cell for cell in row):
            raise holds_nul(number)
        if any(cell.count(sep) >= width - 1 for cell in row if "\n" in cell.strip()):
            raise ValueError(
                f"The rows do not form a table (a quote in row {number} takes in the next rows). "
                "Close or delete it."
            )


def _block(rows: list[Row], first: int, format: Format, as_text: Collection[int]) -> Body:
    numbers, words = format.split(as_text)
    width, sizes = len(format.header), np.fromiter(map(len, rows), int, len(rows))
    even, odd = list(rows), set[int]()
    for at in np.flatnonzero(sizes != width).tolist():
        even[at] = (rows[at] + [""] * width)[:width]
        odd |= {at} if "".join(rows[at][width:]).strip() else set()
    table = np.array(list(map(str.strip, chain.from_iterable(even))), object).reshape(
        len(rows), width
    )
    written = table[:, numbers].ravel().tolist()
    values, wrong = cells.to_numbers(written, format.decimal, format.thousands)
    odd |= {k // len(numbers) for k in wrong}
    parts = sizes, values.reshape(len(rows), len(numbers)), table[:, words]
    places = first + np.arange(len(rows))
    kept = {at: list(map(str.strip, rows[at])) for at in sorted(odd)}
    return Body(format, numbers, words, places, *parts, kept)


def _blocks(text: Text, format: Format, as_text: Collection[int], done: int) -> Iterator[Body]:
    """The rows after the `done` that pandas has read."""
    rows, width = split(islice(text.lines(format.skip), done, None), text.sep), len(format.header)
    while block := list(islice(rows, 1 + _BLOCK // width)):
        first, done = format.skip + done + 1, done + len(block)
        check_cells(done, width)
        check_cells(done, len(as_text), _MOST_TEXTS)
        _check_text(block, first, text.sep, width)
        yield _block(block, first, format, as_text)


def read_body(text: Text, format: Format, as_text: Collection[int]) -> Body:
    """All rows after the first `format.skip`. The columns not in `as_text` should hold numbers."""
    bulk, complete = read_bulk(text, format, as_text)
    parts, odd = [bulk or _block([], 0, format, as_text)], 0
    for part in () if complete else _blocks(text, format, as_text, len(parts[0].rows)):
        parts.append(part)
        if (odd := odd + len(part.odd)) > _MOST_ODD_ROWS:
            part.check(np.isin(np.arange(len(part.rows)), list(part.odd)))
    return Body.joined(parts)
