"""Delimited text as cells: its separator, its decimal mark and its numbers."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.io.options import check_cells, option
from fdsel.numerics.arrays import Array

Row = list[str]

MISSING = {
    *("", "-", "--", ".", "?", "NA", "N/A", "n/a", "n.a.", "na", "NaN", "nan", "NAN"),
    *("NULL", "null", "None", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NV"),
}
_COMMON_MISSING = ["", "NA", "NaN", "nan"]
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+")
PEEK = 300  # rows and columns that decide the structure
_CODE = re.compile(r"0\d|\d{16}")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return NUMBER.fullmatch(cell) is not None


def records(lines: Iterable[str], sep: str) -> Iterator[Row]:
    """The stripped cells of each row."""
    lines = (line.strip() + "\n" for line in lines) if sep == " " else lines
    for row in csv.reader(lines, delimiter=sep, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def first_rows(text: str, sep: str) -> list[Row]:
    """Enough rows to see the structure: fewer if they are long."""
    rows, size = [], 0
    for row in islice(records((match[0] for match in _LINE.finditer(text)), sep), PEEK):
        rows.append(row)
        size += sum(map(len, row))
        if size > 100_000 and sum(map(any, rows)) >= 20:
            break
    return rows


def _longest_run(row: Row) -> int:
    runs = (len(list(run)) for numeric, run in groupby(row[:PEEK], is_number) if numeric)
    return max(runs, default=0)


def find_separator(text: str) -> str:
    """The one that gives the longest runs of numbers, or else the most rows of one width."""

    def merit(sep: str) -> tuple[int, int]:
        try:
            rows = first_rows(text, sep)
        except csv.Error:  # a wrong separator makes a whole line one overlong cell
            return 0, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        runs = sum(run for run in map(_longest_run, rows) if run > 1)
        return runs, max(widths.values(), default=0)

    merits = {sep: merit(sep) for sep in "\t;,|"}
    best = max(merits, key=merits.__getitem__)
    # Spaces also occur inside names and titles, so they must win clearly.
    return " " if merit(" ")[0] > 2 * merits[best][0] + 4 else best


def find_decimal(rows: list[Row]) -> str:
    """The mark that most numbers have. Commas that may all be thousands are refused."""
    numbers = [cell for row in rows for cell in row[:PEEK] if is_number(cell)]
    commas = [cell for cell in numbers if "," in cell]
    if len(commas) <= sum("." in cell for cell in numbers):
        return "."
    if all(map(THOUSANDS.fullmatch, commas)):
        raise ValueError(
            f"The comma in {commas[0]!r} may mark decimals or thousands. Pass "
            f"{option('decimal', ',')} for decimals, or {option('decimal', '.')} for thousands."
        )
    return ","


@dataclass(frozen=True)
class Text:
    """Delimited text. Of a large file, `head` is only the start, and the rest stays at `path`."""

    head: str
    sep: str
    path: Path | None = None
    encoding: str = "utf-8"

    def lines(self) -> Iterator[str]:
        """Every line."""
        with (
            self.path.open(encoding=self.encoding) if self.path else io.StringIO(self.head) as file
        ):
            yield from file

    def count_lines(self) -> int:
        """About how many there are."""
        if self.path is None:
            return self.head.count("\n")
        with self.path.open("rb") as file:
            chunks = (
                np.frombuffer(data, np.uint8) for data in iter(partial(file.read, 2**18), b"")
            )
            return sum(int(np.count_nonzero(chunk == ord("\n"))) for chunk in chunks)


def parse_body(
    text: Text, decimal: str | None, skip: int, width: int, as_text: Collection[int]
) -> pd.DataFrame:
    """All rows after the first `skip`, indexed by their row number in the file."""
    check_cells(text.count_lines() - skip, width)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            body = pd.read_csv(
                text.path or io.BytesIO(text.head.encode()),
                encoding=text.encoding,
                compression=None,
                sep=r"\s+" if text.sep == " " else text.sep,
                decimal=decimal or ".",
                header=None,
                names=range(width),
                skiprows=skip,
                skip_blank_lines=False,
                skipinitialspace=text.sep != "\t" and f"{text.sep} " in text.head,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,  # a sample may be named NA
                na_values={k: _COMMON_MISSING for k in range(width) if k not in as_text},
            )
        if not isinstance(body.index, pd.RangeIndex):  # pandas' reading of a long first row
            raise pd.errors.ParserError(f"row {skip + 1} has more cells than the header")
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise ValueError(
            f"The rows do not form a table ({cause}). Look there for a stray quote or separator."
        ) from error
    except UnicodeDecodeError as error:
        raise ValueError(
            f"It starts as {text.encoding} but does not stay so. "
            f"Name its encoding, as in {option('encoding', 'cp1252')}."
        ) from error
    for k in as_text:
        body[k] = np.array(
            [cell.strip() if isinstance(cell, str) else "" for cell in body[k]], object
        )
    return body.set_axis(np.arange(len(body)) + skip + 1)


def to_numbers(cells: Array, decimal: str, thousands: bool = False) -> tuple[Array, Array]:
    """The cells as floats, NaN where missing; and which of them are other text."""
    flat = pd.Series(cells.ravel(), dtype=object)
    written = np.array([isinstance(cell, str | bool) for cell in flat], bool)
    texts = [str(cell).strip().replace("\u2212", "-") for cell in flat[written]]
    foreign = {".": ",", ",": "."}[decimal]

    def read(text: str) -> float:
        text = text.replace(",", "") if thousands and THOUSANDS.match(text) else text
        return float(text.replace(",", ".")) if foreign not in text and is_number(text) else np.nan

    values, wrong = np.array(flat.where(~written), np.float64), np.zeros(len(flat), bool)
    values[written] = [read(text) for text in texts]
    wrong[written] = np.isnan(values[written]) & np.array([t not in MISSING for t in texts], bool)
    return values.reshape(cells.shape), wrong.reshape(cells.shape)


def typed_column(cells: Array, decimal: str) -> pd.Series:
    """Numbers if every cell is one or is missing. Otherwise text, as are codes like 007."""
    texts = ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
    numeric = all(text in MISSING or is_number(text.replace("\u2212", "-")) for text in texts)
    if numeric and not any(map(_CODE.match, texts)):
        for mark in (decimal, *(".," if not any(map(THOUSANDS.fullmatch, texts)) else "")):
            values, wrong = to_numbers(np.array(texts, object), mark)
            if not wrong.any():
                whole = ((values == values.round()) & (np.abs(values) < 2**53)).all()
                return pd.Series(values.astype(np.int64) if whole else values)
    return pd.Series([text or None for text in texts])
