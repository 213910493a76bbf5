"""A text file or a worksheet as delimited text, so that one parser serves both."""

import csv
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from fdsel.curves.labels import list_some, near_matches
from fdsel.io.cells import Text, find_separator
from fdsel.io.options import ReadOptions, check_cells, option

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_HEAD_BYTES = 2**22
_MOST_UNPACKED = 2**29
_MOST_SHEET_CELLS = 20_000_000
_FAR_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["'][^>/]*>""")


def _check_workbook(path: Path) -> None:
    """A sheet is loaded as a full grid, so a tiny file with one far cell could exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > _MOST_UNPACKED:
            raise ValueError(
                f"It unpacks to {size / 2**20:,.0f} MiB, and the limit for a workbook is "
                f"{_MOST_UNPACKED // 2**20} MiB. Save the sheet as CSV."
            )
        for part in archive.infolist():
            rows, columns, tail = 0, 0, b""
            with archive.open(part) as stream:
                while chunk := stream.read(2**22):
                    if found := _FAR_CELL.findall(tail + chunk):
                        letters, numbers = map(set, zip(*found, strict=True))
                        last = max(letters, key=lambda name: (len(name), name.upper()))[:9].upper()
                        columns = max(
                            columns, sum((c - 64) * 26**k for k, c in enumerate(last[::-1]))
                        )
                        rows = max(rows, *(int(number[:12]) for number in numbers))
                        check_cells(rows, columns, _MOST_SHEET_CELLS)
                    tail = chunk[-200:]


def _cell(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _sheet_text(path: Path, sheet: str | None) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(
                f"There is no sheet {sheet!r}. {near_matches(sheet, book.sheet_names, 'sheets')}"
            )
        with warnings.catch_warnings():  # about a default for merged cells, which are not used
            warnings.simplefilter("ignore", DeprecationWarning)
            sheets = map(book.get_sheet_by_name, [sheet] if sheet else book.sheet_names)
            used = [found for found in sheets if found.height > 1 and found.width > 1]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"It cannot be opened as a workbook ({error}). Save it again.") from error
    if len(used) > 1:
        raise ValueError(
            f"The sheets {list_some([found.name for found in used])} all hold tables. "
            f"Choose one, as in {option('sheet', used[0].name)}."
        )
    out = io.StringIO()
    rows = used[0].to_python(skip_empty_area=False) if used else []
    first = used[0].start[1] if used and used[0].start else 0
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(
        map(_cell, row[first:]) for row in rows
    )
    return out.getvalue()


def read_text(path: Path, options: ReadOptions, notes: list[str]) -> Text:
    """The text, with plain line feeds, and its separator."""
    rest: tuple[Any, ...] = ()
    if sheet := path.suffix.lower() in WORKBOOKS:
        text = _sheet_text(path, options.sheet)
    else:
        from bs4.dammit import UnicodeDammit

        given = [options.encoding] if options.encoding else []
        with path.open("rb") as file:
            data, large = file.read(_HEAD_BYTES), bool(file.read(1))
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"))] if large else data
        decoded = UnicodeDammit(data, given, user_encodings=["utf-8", "windows-1252"])
        text, rest = (
            decoded.unicode_markup or "",
            (path, decoded.original_encoding) if large else (),
        )
        if decoded.original_encoding not in ("utf-8", None):
            notes.append(f"Decoded as {decoded.original_encoding}; `encoding` overrides that.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise ValueError("It is empty.")
    if (at := text.find("\0")) >= 0:
        row = text.count("\n", 0, at) + 1
        raise ValueError(
            f"Row {row} holds a NUL character, so it is damaged or not text. Export it as CSV, "
            f"or pass its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return Text(text, "\t" if sheet else options.sep or find_separator(text), *rest)
