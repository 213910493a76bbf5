"""The apostrophe that keeps a spreadsheet from running a CSV's text as a formula."""

import re

import numpy as np
import pandas as pd

from fdsel.io.reading import Columns

# Text that has such an apostrophe already gets another, so that reading can always take one off.
_FORMULA = re.compile(r"'* *[=+\-@\t\r\n]")


def escaped(cell: object) -> object:
    """With a leading apostrophe, if it is text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _is_escaped(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) is not None


def _unescaped(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O" or "'" not in "".join(map(str, np.asarray(column).tolist())):
        return column
    plain = {text: text[1:] for text in filter(_is_escaped, column.unique())}
    return column.mask(column.isin(plain), column.map(plain)) if plain else column


def unescaped(columns: Columns) -> Columns:
    """Titles and text as they were before they were `escaped`."""
    return [(title[1:] if _is_escaped(title) else title, _unescaped(x)) for title, x in columns]
