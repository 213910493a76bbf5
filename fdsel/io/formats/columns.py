"""The columns of numbers that end an instrument's text file."""

import numpy as np

from fdsel.io.cells import is_number
from fdsel.io.formats.binary import damaged
from fdsel.numerics.arrays import Array


def number_columns(format: str, text: str, start: int) -> Array:
    """The rows from `text[start]` on. Blanks separate the cells, so any comma is a decimal mark."""
    lines = text[start:].replace(",", ".").split("\n")
    if not any(map(str.strip, lines)):
        raise damaged(format, "it holds no data")
    try:
        return np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError as error:
        rows = [(k, line.split()) for k, line in enumerate(lines) if line.strip()]
        odd = (k for k, row in rows if len(row) != len(rows[0][1]) or not all(map(is_number, row)))
        line = text.count("\n", 0, start) + next(odd, 0) + 1
        raise damaged(format, f"line {line} is not a full row of numbers") from error
