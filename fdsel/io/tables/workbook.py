"""A worksheet as delimited text, so that one parser serves both."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fdsel.curves.labels import near_matches
from fdsel.io.options import check_cells

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_UNPACKED = 2**29
_MOST_SHEET_CELLS = 20_000_000
_FAR_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["'][^>/]*>""")


def is_workbook(head: bytes, path: Path) -> bool:
    """Shimadzu's .spc uses the container of .xls too."""
    return head.startswith(_ZIP) or (head.startswith(_COMPOUND) and path.suffix.lower() != ".spc")


def _check_workbook(path: Path) -> None:
    """A sheet is loaded as a full grid, so a tiny file with one far cell could exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise ValueError(
                "It is compressed, and is no Excel workbook. Unpack it, or save it as XLSX or CSV."
            )
        if (size := sum(part.file_size for part in archive.infolist())) > _MOST_UNPACKED:
            raise ValueError(
                f"It unpacks to {size / 2**20:,.0f} MiB, and the limit for a workbook is "
                f"{_MOST_UNPACKED // 2**20} MiB. Save the sheet as CSV."
            )
        for part in archive.infolist():
            rows, columns, tail = 0, 0, b""
            with archive.open(part) as stream:
                while chunk := stream.read(2**22):
                    if far_cells := _FAR_CELL.findall(tail + chunk):
                        letters, numbers = map(set, zip(*far_cells, strict=True))
                        last = max(letters, key=lambda name: (len(name), name.upper()))[:9].upper()
                        columns = max(
                            columns, sum((c - 64) * 26**k for k, c in enumerate(last[::-1]))
                        )
                        rows = max(rows, *(int(number[:12]) for number in numbers))
                        check_cells(rows, columns, _MOST_SHEET_CELLS)
                    tail = chunk[-200:]


@contextmanager
def _opened(path: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except (
        CalamineError,
        zipfile.BadZipFile,
        UnicodeError,
        zlib.error,
        RuntimeError,
        EOFError,
        OSError,
    ) as error:
        raise ValueError(f"It cannot be opened as a workbook ({error}). Save it again.") from error


def sheet_names(path: Path) -> list[str]:
    """Of all sheets, empty ones too."""
    with _opened(path) as book:
        return book.sheet_names


def _cell(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unmerged(sheet: "CalamineSheet") -> list[list[object]]:
    """A merged cell's value goes to each of its rows; a number, to each of its columns too."""
    rows: list[list[object]] = list(map(list, sheet.to_python(skip_empty_area=False)))
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if top < len(rows) and left < len(rows[top]):
            value = rows[top][left]
            end = min(right + 1, len(rows[top])) if isinstance(value, float | int) else left + 1
            for row in rows[top : bottom + 1]:
                row[left:end] = [value] * (end - left)
    return rows


def _text(sheet: "CalamineSheet") -> str:
    out, first = io.StringIO(), sheet.start[1] if sheet.start else 0
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(
        map(_cell, row[first:]) for row in _unmerged(sheet)
    )
    return out.getvalue()


def sheet_texts(path: Path, sheet: str | None) -> tuple[dict[str, str], int]:
    """The named sheet, or each with a table, with tabs between the cells; and the count of all."""
    with _opened(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(
                f"There is no sheet {sheet!r}. {near_matches(sheet, book.sheet_names, 'sheets')}"
            )
        names = [sheet] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        used = {x.name: _text(x) for x in sheets if x.height > 1 and x.width > 1}
    return used, len(book.sheet_names)
