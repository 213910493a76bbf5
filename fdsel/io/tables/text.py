"""A text file or a worksheet as rows of cells."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from fdsel.curves.labels import list_some
from fdsel.io.cells import PEEK, Row, is_numeric
from fdsel.io.decoding import decode
from fdsel.io.options import ReadOptions, SeveralCurves, option
from fdsel.io.tables.workbook import is_workbook, sheet_texts

_HEAD_BYTES, _CHUNK = 2**22, 2**18
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ONLY_NUMBERS = re.compile(r"\s*[+-]?\d[-+\d\s.,;|eE]*")
_ENOUGH_NUMBERS = 24  # rows in a run; no title has so many
_PADDING = re.compile(r"(?<=[ -~])\0+[,;\t]*(?:\n|$)")


def split(lines: Iterable[str], sep: str) -> Iterator[Row]:
    """The cells of each row."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=True)


def records(lines: Iterable[str], sep: str) -> Iterator[Row]:
    """The same, stripped."""
    return (list(map(str.strip, row)) for row in split(lines, sep))


def first_lines(text: str, least: int = 0) -> list[str]:
    """Enough to see the structure: fewer if they are long, or are plainly the data."""
    lines: list[str] = []
    size = used = run = 0
    for match in _LINE.finditer(text):
        lines.append(line := match[0].replace("\0", ""))
        size, used = size + len(line), used + bool(line.strip(" \t\n,;|"))
        run = run + 1 if _ONLY_NUMBERS.fullmatch(line, 0, 200) else 0
        plainly_data = run >= max(_ENOUGH_NUMBERS, len(lines) / 2) and len(lines) >= least
        if len(lines) == PEEK or (size > 100_000 and used >= 20) or plainly_data:
            break
    return lines


def _longest_run(row: Row) -> int:
    runs = (len(list(run)) for numeric, run in groupby(row[:PEEK], is_numeric) if numeric)
    return max(runs, default=0)


def find_separator(lines: list[str]) -> str:
    """The one that gives the longest runs of numbers, or else the most rows of one width."""

    def merit(sep: str) -> tuple[int, int]:
        try:
            split_lines = (x for x in lines if sep in x and (sep != " " or "\t" not in x.strip()))
            rows = [row for row in records(split_lines, sep) if len(row) > 1]
        except csv.Error:  # a wrong separator makes a whole line one overlong cell
            return 0, 0
        runs = sum(run for run in map(_longest_run, rows) if run > 1)
        return runs, max(Counter(map(len, rows)).values(), default=0)

    merits = {sep: merit(sep) for sep in "\t;,|"}
    best = max(merits, key=merits.__getitem__)
    # Spaces also occur inside names and titles, so they must win clearly.
    return " " if merit(" ")[0] > 2 * merits[best][0] + 4 else best


@dataclass(frozen=True)
class Text:
    """Delimited text of `length` lines. Of a large file, `head` is only the start of `path`."""

    head: str
    sep: str
    length: int
    path: Path | None = None
    encoding: str = "utf-8"

    @classmethod
    def of(cls, whole: str, sep: str) -> "Text":
        """Held in memory."""
        return cls(whole, sep, whole.count("\n"))

    def first_rows(self, least: int = 0) -> list[Row]:
        """See `first_lines`."""
        return list(records(first_lines(self.head, least), self.sep))

    def lines(self, skip: int = 0) -> Iterator[str]:
        """All that follow the first `skip` rows."""
        with (
            self.path.open(encoding=self.encoding) if self.path else io.StringIO(self.head) as file
        ):
            lines = (line.strip("\ufeff\x1a") for line in file) if self.path else file
            deque(islice(records(lines, self.sep), skip), 0)
            yield from lines


Suits = Callable[[Text], bool] | None


def holds_nul(row: int) -> ValueError:
    """The error for a file that is not text from this row on."""
    return ValueError(
        f"Row {row} holds a NUL character, so it is damaged, or not text and of no format that "
        f"fdsel reads. Export it as CSV, or pass its encoding, as in "
        f"{option('encoding', 'utf-16-le')}."
    )


def _ascii_lines(path: Path, line_end: str) -> int:
    """The count of lines, or 0 unless the file is plain ASCII."""
    buffer, lines = bytearray(_CHUNK), 0
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            chunk = np.frombuffer(buffer, np.int8, size)
            if chunk.min() <= 0:
                return 0
            lines += int(np.count_nonzero(chunk == ord(line_end)))
    return lines


def _read_delimited(path: Path, start: bytes, options: ReadOptions, notes: list[str]) -> Text:
    large = path.stat().st_size > len(start)
    # ASCII is the same in every encoding, so the rest of such a file need not be decoded.
    lines = _ascii_lines(path, "\n" if b"\n" in start else "\r") if large else 0
    head, encoding = decode(path.read_bytes() if large and not lines else start, options.encoding)
    if encoding != "utf-8" and not options.encoding:
        notes.append(f"Decoded as {encoding}; {option('encoding', 'NAME')} overrides that.")
    # Some instruments pad a field of the title with NULs.
    if (at := head.find("\0")) >= 0 and not _PADDING.match(head, at):
        raise holds_nul(head.count("\n", 0, at) + 1)
    sep = options.sep or find_separator(first_lines(head))
    if not large or at >= 0:
        return Text.of(head, sep)
    top = head[: head.rfind("\n", 0, _HEAD_BYTES) + 1] or head
    return Text(top, sep, lines or head.count("\n"), path, encoding)


def _read_sheet(
    path: Path, options: ReadOptions, notes: list[str], asked_by: str, suits: Suits
) -> Text:
    texts, count = sheet_texts(path, options.sheet)
    sheets = {name: Text.of(text, "\t") for name, text in texts.items()}
    names = [x for x in sheets if len(sheets) > 1 and suits and suits(sheets[x])] or list(sheets)
    # With `curves`, the sheets without any are joined to the others.
    if len(names) > 1 or (len(sheets) > 1 and suits and options.curves is not None):
        message = (
            f"The sheets {list_some(names)} all hold tables. "
            f"Choose one, as in {option(asked_by, names[0])}."
        )
        raise SeveralCurves(message, "sheet", list(sheets)) if suits else ValueError(message)
    if names and count > 1:
        others = list_some([name for name in sheets if name != names[0]])
        notes.append(f"Read the sheet {names[0]!r}." + (others and f" No spectra are in {others}."))
    return sheets[names[0]] if names else Text.of("", "\t")


def read_text(
    path: Path, options: ReadOptions, notes: list[str], asked_by: str = "sheet", suits: Suits = None
) -> Text:
    """The text, with plain line feeds, and its separator.

    `asked_by` is the option for a sheet, and `suits` tells those that may hold spectra.
    """
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if is_workbook(start, path):
        text = _read_sheet(path, options, notes, asked_by, suits)
    else:
        text = _read_delimited(path, start, options, notes)
    if not text.head or text.head.isspace():
        raise ValueError("It is empty.")
    return text
