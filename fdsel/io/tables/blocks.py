"""Scans that are stacked in one file, each under its own title block."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from fdsel.curves.labels import written_number
from fdsel.io.cells import Row, is_numeric
from fdsel.io.grids import stacked, stacked_in_place
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Reading, some_notes
from fdsel.io.spectra import NAME_WORD, named_column
from fdsel.io.tables.evidence import is_subject_name
from fdsel.io.tables.structure import Structure
from fdsel.io.tables.text import Text, records

_SHORTEST_SCAN = 8  # rows; a title block has fewer in a row that start with a number
_NUMBERS = re.compile(rf'(?:\n[ "]*[-+]?\d[^\n]*){{{_SHORTEST_SCAN}}}')
_TITLE = re.compile(r'\n"?[^-+.\d\s",;|]')


class ScanBlock(NamedTuple):
    """One scan, which starts at this `row` of the file."""

    text: Text
    row: int
    titles: list[Row]


def _may_be_stacked(text: Text, structure: Structure) -> bool:
    """A quick look, as most files are not: numbers, then text, and then room for more numbers."""
    if structure.orientation == "rows":
        return False
    top = structure.rows[structure.format.skip :][:_SHORTEST_SCAN]
    keyed = any(len(set(column)) == 1 and column[0] for column in zip(*top, strict=False))
    if structure.orientation == "long" and (
        keyed or any(map(is_subject_name, structure.format.header))
    ):
        return False
    title = (first := _NUMBERS.search(text.head)) and _TITLE.search(text.head, first.end())
    return bool(title and _NUMBERS.search(text.head, title.start()))


def scan_blocks(text: Text, structure: Structure) -> list[ScanBlock]:
    """Empty unless the axis starts again under a second block of titles."""
    if not _may_be_stacked(text, structure):
        return []
    lines = list(text.lines())
    rows = [next(records([line], text.sep), []) for line in lines]
    runs, at = list[range](), 0
    for numeric, run in groupby(bool(row) and is_numeric(row[0]) for row in rows):
        size = len(list(run))
        at += size
        # The last scan may be cut short.
        if numeric and (
            size >= _SHORTEST_SCAN or (runs and rows[at - size][0] == rows[runs[0][0]][0])
        ):
            runs.append(range(at - size, at))
    ends = [[written_number(rows[run[k]][0]) for k in (0, -1)] for run in runs]
    again = [abs(start - first) < abs(start - last) for (first, last), (start, _) in pairwise(ends)]
    if not any(again):
        return []
    scans = [run for run, starts in zip(runs, [True, *again], strict=True) if starts]
    stops = [run.stop for run, last in zip(runs, [*again, True], strict=True) if last]
    blocks = []
    for top, scan, stop in zip([0, *stops], scans, stops, strict=False):
        block = Text.of("".join(lines[top:stop]), text.sep)
        blocks.append(
            ScanBlock(block, top + 1, [row for row in rows[top : scan.start] if any(row)])
        )
    return blocks


def _names(blocks: list[ScanBlock]) -> Row:
    """From the line of titles that is called a name, or else the first that differs."""
    lines = list(zip(*(block.titles[::-1] for block in blocks), strict=False))[::-1]
    differing = [line for line in lines if any(row != line[0] for row in line)]
    if not differing:
        return []
    called = (x for x in differing if all(NAME_WORD.search(row[0]) for row in x))
    line = next(called, differing[0])
    width = max(map(len, line))
    columns = zip(*(row + [""] * (width - len(row)) for row in line), strict=True)
    names = next((x for x in columns if len(set(x)) > 1), ())
    keys = {name.partition(":")[0] for name in names}
    keyed = len(keys) == 1 and not any(map(str.isdigit, keys.pop()))
    return [name.partition(":")[2].strip() if keyed else name for name in names]


def read_blocks(
    blocks: list[ScanBlock], read: Callable[[Text], Reading], options: ReadOptions, notes: list[str]
) -> Reading:
    """Each is `read` as a table. Only the first one's notes count the rows as the file does."""
    scans, places = list[Reading | ValueError](), [f"the scan from row {x.row}" for x in blocks]
    for block, place in zip(blocks, places, strict=True):
        try:
            scan = read(block.text)
            scans.append(replace(scan, notes=[]) if scans else scan)
        except ValueError as error:
            scans.append(failure := ValueError(f"In {place}, and counting from there: {error}"))
            if not options.keep_spoiled:
                raise failure from error
    sound = [scan for scan in scans if isinstance(scan, Reading)]
    whole = stacked_in_place(scans, places) if options.keep_spoiled else stacked(sound, places)
    names = []
    for name, each in zip(_names(blocks), scans, strict=False):
        count = len(each.values) if isinstance(each, Reading) else 1
        names += [name] if count == 1 else [f"{name} ({k + 1})" for k in range(count)]
    table = [named_column("sample", names, ".", options)] if names else []
    notes = [*notes, *some_notes(whole.notes), f"Read {len(scans)} scans, each under its titles."]
    return replace(whole, columns=table, notes=notes, orientation="columns")
