"""The order that a column of numbers, or of dates as people type them, stands for."""

import re

import numpy as np
import pandas as pd

from fdsel.io.cells import as_numbers, is_number, is_numeric
from fdsel.numerics.arrays import Array

_DIGITS = re.compile(r"(?<![\d:.])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_NO_YEAR = re.compile(r"\d{1,2}[-/.]\d{1,2}\.?(\s.*)?")
_ORDERS = ("dmy", "mdy", "ymd")
_REMEDY = "Write dates as 2024-03-31, or give numbers."


def _as_iso(cell: str, order: str) -> str | None:
    """A date such as 3/4/21 with its fields taken in `order`; None if nobody writes it so."""
    if not (digits := _DIGITS.search(cell)):
        return None if _NO_YEAR.fullmatch(cell) or is_number(cell) else cell
    if (order == "mdy" and digits[2] == ".") or (order == "ymd" and len(digits[4]) == 4):
        return None
    fields = dict(zip(order, digits.group(1, 3, 4), strict=True))
    year, month, day = (int(fields[key]) for key in "ymd")
    if year < 100:
        year += 2000 if year < 69 else 1900
    if month > 12:  # pandas would quietly take it for the day
        return None
    return f"{cell[: digits.start()]}{year}-{month:02}-{day:02}{cell[digits.end() :]}"


def _dates(cells: pd.Series, order: str) -> pd.Series:
    written = pd.Series([_as_iso(cell, order) for cell in cells], dtype=object)
    dates = pd.to_datetime(written, format="mixed", errors="coerce", utc=True)
    return dates.where(dates.dt.year > 1)  # "Jan 5" has no year, so it has no place


def holds_dates(column: pd.Series) -> bool:
    """Whether every cell that is filled is a date or a time. Labels such as 1a are not."""
    if column.dtype.kind != "O":
        return column.dtype.kind in "Mm"
    cells = column.dropna().astype(str).drop_duplicates()
    if not cells.str.contains(r"\d\D+\d").all():
        return False
    return any(_dates(cells, order).notna().all() for order in _ORDERS)


def read_times(column: pd.Series) -> Array:
    """Numbers in the order of a complete column. Dates that allow two orders are refused."""
    if column.dtype.kind in "iufMm":
        return np.asarray(column)
    cells = column.astype(str).str.strip()
    if all(map(is_numeric, cells)):
        return np.asarray(as_numbers(cells))
    readings = [_dates(cells, order) for order in _ORDERS]
    ranks = [dates.rank(method="dense").to_numpy() for dates in readings if dates.notna().all()]
    if not ranks:
        row = min(readings, key=lambda dates: dates.isna().sum()).isna().argmax()
        raise ValueError(
            f"column {column.name!r} has {cells.iloc[row]!r} for sample {cells.index[row]!r}, "
            f"which is not a date like the others. {_REMEDY}"
        )
    for other in ranks[1:]:
        if (differs := other != ranks[0]).any():
            raise ValueError(
                f"the dates in column {column.name!r} are ambiguous: the place of "
                f"{cells.iloc[differs.argmax()]!r} depends on whether the day, the month or the "
                f"year comes first. {_REMEDY}"
            )
    return np.asarray(ranks[0])
