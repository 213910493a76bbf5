"""Parsing the rows under a header.

pandas takes a large, regular file whole. Otherwise NumPy parses each block of regular rows, and
only the rows that it refuses are read cell by cell.
"""

from collections.abc import Collection, Iterator
from itertools import groupby, islice
from typing import TextIO

import numpy as np

from fdsel.io import cells
from fdsel.io.cells import Row
from fdsel.io.decoding import undecodable
from fdsel.io.options import MOST_VALUES, check_cells
from fdsel.io.tables.body import Body, Format
from fdsel.io.tables.bulk import read_bulk
from fdsel.io.tables.text import Text, holds_nul, records
from fdsel.numerics.arrays import Array

_BLOCK = 2**19  # characters
_WORTH_NUMPY = 400  # characters
_MOST_ODD_ROWS = 5000
_MOST_TEXTS = 2**25
_SWAP_MARKS = str.maketrans(",.", ".,")


def _swapped(texts: list[str]) -> list[str]:
    """Commas for points and points for commas, which a second call undoes."""
    return "\0".join(texts).translate(_SWAP_MARKS).split("\0")


def _blocks(file: TextIO) -> Iterator[tuple[list[str], bool]]:
    """Whole rows, and whether each is one line. A quoted cell may span several."""
    while lines := file.readlines(_BLOCK):
        unpaired = [line for line in lines if '"' in line and line.count('"') % 2]
        if len(unpaired) % 2:
            for line in islice(file, cells.PEEK):
                lines.append(line)
                if line.count('"') % 2:
                    break
        yield lines, not unpaired


class _Parser:
    def __init__(self, text: Text, format: Format, as_text: Collection[int]) -> None:
        self.sep, self.format, self.size = text.sep, format, text.size()
        self.width = len(format.header)
        self.is_text = np.isin(np.arange(self.width), list(as_text))
        self.numbers, self.words = (
            np.flatnonzero(x).tolist() for x in (~self.is_text, self.is_text)
        )
        self.runs = [(kind, len(list(run))) for kind, run in groupby(self.is_text.tolist())]
        self.values = np.empty((0, len(self.numbers)))
        self.texts = [np.empty((0, len(self.words)), object)]
        self.rows: list[Array] = []
        self.sizes: list[Array] = []
        self.odd: dict[int, Row] = {}
        self.count, self.row, self.seen = 0, format.skip, 0

    def room(self, count: int) -> Array:
        """For the values of `count` more rows. It is sized for the whole file, to save a copy."""
        end = self.count + count
        check_cells(end, self.width)
        check_cells(end, len(self.words), _MOST_TEXTS)
        if end > len(self.values):
            expected = max(1.1 * end * self.size / self.seen + 8, 1.3 * end)
            grown = np.empty((int(min(expected, MOST_VALUES // self.width)), len(self.numbers)))
            grown[: self.count] = self.values[: self.count]
            self.values = grown
        self.count = end
        return self.values[end - count : end]

    def fields(self, size: int) -> list[tuple[bool, int]]:
        """The runs of text and of numbers in a row of `size` cells."""
        *runs, (last_is_text, last) = self.runs
        spare = size - self.width
        if not last_is_text:
            return self.runs if spare == 0 else []
        return (
            [run for run in [*runs, (True, last + spare)] if run[1]] if -last <= spare <= 0 else []
        )

    def by_numpy(self, lines: list[str]) -> bool:
        """False, with nothing read, unless every line is a regular row."""
        swapped = self.format.decimal == "," and bool(self.numbers)
        size = len(next(records(lines[:1], self.sep), []))
        if not size or not (runs := self.fields(size)) or (swapped and self.sep == ","):
            return False
        try:
            table = np.loadtxt(
                _swapped(lines) if swapped else lines,
                [(str(k), object if text else float, (n,)) for k, (text, n) in enumerate(runs)],
                delimiter=None if self.sep == " " else self.sep,
                comments=None,
                quotechar='"',
                ndmin=1,
            )
        except ValueError:
            return False
        texts = np.full((len(table), len(self.words)), "", object)
        if parts := [table[str(k)] for k, (text, _) in enumerate(runs) if text]:
            found = np.hstack(parts)
            words = list(map(str.strip, found.ravel().tolist()))
            if '"' in "".join(words):  # NumPy does not see a quote after a blank
                return False
            words = _swapped(words) if swapped else words
            texts[:, : found.shape[1]] = np.array(words, object).reshape(found.shape)
        if len(table) != len(lines):  # it passes over blank lines
            return False
        values = self.room(len(table))
        if parts := [table[str(k)] for k, (text, _) in enumerate(runs) if not text]:
            np.concatenate(parts, axis=1, out=values)
        self.texts.append(texts)
        self.rows.append(self.row + 1 + np.arange(len(table)))
        self.sizes.append(np.full(len(table), size))
        self.row += len(table)
        return True

    def by_cell(self, lines: list[str]) -> None:
        texts, rows, sizes = [], [], []
        for row in records(lines, self.sep):
            self.row += 1
            if not any(row):
                continue
            if any(cell.count(self.sep) >= self.width - 1 for cell in row if "\n" in cell):
                raise ValueError(
                    f"The rows do not form a table (a quote in row {self.row} takes in the next "
                    "rows). Close or delete it."
                )
            padded = row + [""] * (self.width - len(row))
            self.room(1)[0], wrong = cells.to_numbers(
                [padded[k] for k in self.numbers], self.format.decimal, self.format.thousands
            )
            if wrong or any(row[self.width :]):
                self.odd[self.count - 1] = row
            texts.append([padded[k] for k in self.words])
            rows.append(self.row)
            sizes.append(len(row))
        self.texts.append(np.array(texts, object).reshape(len(rows), len(self.words)))
        self.rows.append(np.array(rows, int))
        self.sizes.append(np.array(sizes, int))

    def take(self, lines: list[str], one_line_each: bool) -> None:
        if "\0" in (block := "".join(lines)):
            raise holds_nul(self.row + block.count("\n", 0, block.index("\0")) + 1)
        self.seen += len(block)
        if not one_line_each:
            self.by_cell(lines)
            return
        end, usual = len(lines), self.kind(lines[0])
        while self.kind(lines[end - 1]) != usual:  # a footer would spoil the whole block
            end -= 1
        for _, run in groupby(lines[end:] if self.by_numpy(lines[:end]) else lines, self.kind):
            alike = list(run)
            worth = len(alike) < len(lines) and len(alike) * len(alike[0]) > _WORTH_NUMPY
            if not (worth and self.by_numpy(alike)):
                self.by_cell(alike)

    def kind(self, line: str) -> tuple[int, bool]:
        """Rows that NumPy can take together agree in their separators and in how they start."""
        return line.count(self.sep), line[0] > "9"

    def body(self) -> Body:
        rows, sizes = (np.concatenate([np.empty(0, int), *x]) for x in (self.rows, self.sizes))
        values, texts = self.values[: self.count], np.concatenate(self.texts)
        return Body(self.format, self.numbers, self.words, rows, sizes, values, texts, self.odd)


def read_body(text: Text, format: Format, as_text: Collection[int]) -> Body:
    """All rows after the first `format.skip`. The columns not in `as_text` should hold numbers."""
    parser = _Parser(text, format, as_text)
    try:
        if (body := read_bulk(text, format, as_text)) is not None:
            return body
        with text.open() as file:
            if text.path and not format.skip and file.read(1) != "\ufeff":
                file.seek(0)
            for _ in islice(records(iter(file.readline, ""), text.sep), format.skip):
                pass
            for lines, one_line_each in _blocks(file):
                lines[-1] = lines[-1].removesuffix("\x1a") or "\n"
                parser.take(lines, one_line_each)
                if len(parser.odd) > _MOST_ODD_ROWS:
                    parser.body().check(np.ones(parser.count, bool))
    except UnicodeError as error:
        raise undecodable(text.encoding) from error
    return parser.body()
