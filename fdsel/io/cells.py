"""The cells of a table as numbers, missing values or text."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fdsel.curves.labels import EITHER, GROUPED, plain_digits, written_number
from fdsel.io.options import option
from fdsel.numerics.arrays import Array

Row = list[str]

MISSING = {
    *("", "-", "--", ".", "?", "NA", "N/A", "n/a", "n.a.", "na", "NaN", "nan", "NAN"),
    *("NULL", "null", "None", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NV"),
}
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+")
PEEK = 300  # rows and columns that decide the structure
_ANY_NUMBER = re.compile(f"{NUMBER.pattern}|{GROUPED.pattern}")
_NOT_FINITE = re.compile(r"[+-]?(?:inf|infinity|nan)", re.IGNORECASE)
_CODE = re.compile(r"0\d|\d{16}")
_MISSING_AS_NAN = dict.fromkeys(MISSING, "nan")
_BEYOND_DIGITS = str.maketrans("", "", "0123456789+-eEna")


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return NUMBER.fullmatch(cell) is not None


def is_numeric(cell: str) -> bool:
    """Also as it is typeset: with its thousands apart, a long minus or full-width digits."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit():  # most are, and this is quicker
        return True
    return _ANY_NUMBER.fullmatch(plain_digits(cell)) is not None


def filled(row: Row) -> int:
    """The number of cells that are not empty."""
    return len(row) - row.count("")


def _mark(number: str) -> str:
    last = number[max(number.rfind("."), number.rfind(","), 0)]
    return last if number.count(last) == 1 else ""


def find_decimal(rows: Iterable[Row]) -> str | None:
    """The mark that most numbers have, if any has one. Commas that may be thousands are refused."""
    plain = (plain_digits(cell) for row in rows for cell in row[:PEEK])
    marked = [cell for cell in plain if "." in cell or "," in cell]
    if not any("," in cell for cell in marked):
        return "." if any(map(is_numeric, marked)) else None
    numbers = list(filter(is_numeric, marked))
    commas, points = ([cell for cell in numbers if _mark(cell) == mark] for mark in ",.")
    if len(commas) <= len(points):
        return "." if points else None
    if all(map(THOUSANDS.fullmatch, commas)):
        raise ValueError(
            f"The comma in {commas[0]!r} may mark decimals or thousands. Pass "
            f"{option('decimal', ',')} for decimals, or {option('decimal', '.')} for thousands."
        )
    return ","


def _number(cell: str, decimal: str, thousands: bool) -> float | None:
    cell, foreign = plain_digits(cell), "," if decimal == "." else "."
    if cell in MISSING:
        return np.nan
    if GROUPED.fullmatch(cell):
        return written_number(cell)
    if foreign in cell:
        return float(cell.replace(foreign, "")) if thousands and EITHER.fullmatch(cell) else None
    return float(cell.replace(",", ".")) if is_number(cell) or _NOT_FINITE.fullmatch(cell) else None


def to_numbers(cells: Row, decimal: str, thousands: bool = False) -> tuple[Array, list[int]]:
    """The cells as floats, NaN where missing; and which of them are other text.

    With `thousands`, the mark that is not `decimal` may set thousands apart.
    """
    plain = list(map(_MISSING_AS_NAN.get, cells, cells))
    if not "".join(plain).translate(_BEYOND_DIGITS).replace(decimal, ""):
        try:
            plain = plain if decimal == "." else [cell.replace(",", ".") for cell in plain]
            return np.array(plain, np.float64), []
        except ValueError:
            pass
    numbers = [_number(cell, decimal, thousands) for cell in cells]
    return np.array(numbers, np.float64), [k for k, x in enumerate(numbers) if x is None]


def whole_if_possible(values: Array) -> Array:
    """As integers, if that changes none of them."""
    whole = (np.abs(values) < 2**53).all() and (values == values.round()).all()
    return values.astype(np.int64) if whole else values


def _texts(cells: Array) -> Array:
    texts = cells.copy()
    texts[cells == ""] = None
    return texts


def _doubtful(texts: Row, mark: str) -> Row:
    """The cells with this mark, if in each of them it may set thousands apart."""
    marked = [text for text in texts if mark in text]
    return marked if all(EITHER.fullmatch(x) or GROUPED.fullmatch(x) for x in marked) else []


def _falls_at_a_thousand(texts: Row, mark: str) -> bool:
    """As 987 and 1.014 would, if the mark were decimal."""
    small = [written_number(x) < 100 for x in _doubtful(texts, mark) if EITHER.fullmatch(x)]
    return bool(small) and all(small) and any(len(x) == 3 and x.isdecimal() for x in texts)


def _column_numbers(texts: Row, decimal: str, thousands: bool) -> Array | None:
    """A column may have the other decimal mark than its file, where its own cells show that."""
    values, wrong = to_numbers(texts, decimal, thousands)
    if not wrong:
        return values if thousands or not _falls_at_a_thousand(texts, decimal) else None
    other = "," if decimal == "." else "."
    values, wrong = to_numbers(texts, other)
    return None if wrong or _doubtful(texts, other) else values


def typed_column(cells: Array | Row, decimal: str, thousands: bool = False) -> pd.Series:
    """Numbers if every cell is surely one or is missing. Otherwise text, as are codes like 007."""
    cells = np.asarray(cells, object)
    if not all(cell in MISSING or is_numeric(cell) for cell in cells[:PEEK]):
        return pd.Series(_texts(cells))
    codes, distinct = pd.factorize(cells)
    texts = list(map(plain_digits, distinct.tolist()))
    plain = all(x in MISSING or (is_numeric(x) and not _CODE.match(x)) for x in texts)
    if plain and (values := _column_numbers(texts, decimal, thousands)) is not None:
        return pd.Series(whole_if_possible(values)[codes])
    return pd.Series(_texts(cells))


def as_numbers(column: pd.Series) -> pd.Series:
    """Numbers that `typed_column` left as text. A mark that may be of either kind is refused."""
    texts = column.dropna().astype(str).map(plain_digits).tolist()
    for cell in filter(EITHER.fullmatch, _doubtful(texts, ".") + _doubtful(texts, ",")):
        raise ValueError(
            f"In column {column.name!r}, the {cell[-4]!r} in {cell!r} may mark decimals or "
            "thousands. Write the column with the file's decimal mark and no other; or name that "
            f"mark, as in {option('decimal', '.')}, so that the other counts as thousands."
        )
    numbers = np.full(len(column), np.nan)
    numbers[column.notna()] = list(map(written_number, texts))
    return pd.Series(numbers, column.index, name=column.name)
