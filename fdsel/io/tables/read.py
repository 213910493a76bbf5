"""Spectra from a table in delimited text or in a workbook."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fdsel.io.cells import THOUSANDS
from fdsel.io.escaping import unescaped
from fdsel.io.grids import tidied
from fdsel.io.options import NO_HEADER, ReadOptions, option
from fdsel.io.reading import Reading
from fdsel.io.tables.blocks import read_blocks, scan_blocks
from fdsel.io.tables.columns import read_columns
from fdsel.io.tables.long import read_long
from fdsel.io.tables.rows import read_rows
from fdsel.io.tables.sheets import may_hold_spectra
from fdsel.io.tables.structure import Structure, find_structure
from fdsel.io.tables.text import Text, read_text
from fdsel.numerics.arrays import Array

_LAYOUTS = {"rows": read_rows, "columns": read_columns, "long": read_long}


def _refuse_dotted_thousands(values: Array, structure: Structure) -> None:
    """Counts written as 987 and 1.234 would be read as a spectrum that falls to almost nothing."""
    values = values[np.isfinite(values)]
    whole = values == values.round()
    if not (values[whole] >= 500).any() or whole.all() or np.abs(values).max() >= 1000:
        return
    dotted = [x for row in structure.rows[structure.format.skip :] for x in row[1:] if "." in x]
    grouped = [cell for cell in dotted if THOUSANDS.fullmatch(cell.replace(".", ","))]
    if len(grouped) > 0.8 * len(dotted) and 1 <= values[~whole].min() <= values[~whole].max() < 100:
        raise ValueError(
            f"The point in {grouped[0]!r} may mark decimals or thousands. Pass "
            f"{option('decimal', '.')} for decimals, or {option('decimal', ',')} for thousands."
        )


def _read_block(block: Text, options: ReadOptions) -> Reading:
    notes: list[str] = []
    return tidied(_read_layout(block, find_structure(block, options, notes), options, notes))


def _read_layout(
    text: Text, structure: Structure, options: ReadOptions, notes: list[str]
) -> Reading:
    if options.header == NO_HEADER and options.samples == "columns":
        values = read_rows(text, structure, replace(options, span=None), notes).values.T
        return Reading(values, 1.0 + np.arange(values.shape[1]), [], notes, orientation="columns")
    return _LAYOUTS[structure.orientation](text, structure, options, notes)


def read_table(path: Path, options: ReadOptions) -> Reading:
    """In whichever layout the evidence shows."""
    notes: list[str] = []
    with np.errstate(all="ignore"):  # the checks meet inf and 1e300 among the values
        text = read_text(path, options, notes, suits=partial(may_hold_spectra, options))
        structure = find_structure(text, options, attempt_notes := notes.copy())
        if blocks := scan_blocks(text, structure):
            reading = read_blocks(blocks, partial(_read_block, options=options), options, notes)
        else:
            reading = _read_layout(text, structure, options, attempt_notes)
        if options.decimal is None and structure.format.decimal == "." and text.sep != ",":
            _refuse_dotted_thousands(reading.values[:20], structure)
    reading.columns = unescaped(reading.columns)
    return reading
