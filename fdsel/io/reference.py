"""A table of reference values, as text."""

from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.io.cells import filled, find_decimal, is_numeric, typed_column
from fdsel.io.escaping import unescaped
from fdsel.io.options import ReadOptions
from fdsel.io.readers import WORKBOOK, reader_for, unpacked
from fdsel.io.spectra import Spectra, name_column, table_of
from fdsel.io.tables.body import Format
from fdsel.io.tables.parse import read_body
from fdsel.io.tables.structure import aligned_header
from fdsel.io.tables.text import read_text
from fdsel.io.tables.workbook import sheet_names


def reference_sheet_for(
    path: Path, source: Path, spectra: Spectra, sheet: str | None
) -> str | None:
    """`sheet` is the reference's too, unless it can only be meant for the spectra."""
    if sheet is None or reader_for(path) is not WORKBOOK:
        return None
    if WORKBOOK.name not in (spectra.format or ""):
        return sheet
    names = sheet_names(path)
    if path.samefile(source):
        others = [name for name in names if name != sheet]
        return others[0] if len(others) == 1 else None
    return sheet if sheet in names else None


def decimal_of(cells: pd.DataFrame, options: ReadOptions) -> str:
    """The mark of what `read_reference` gave."""
    return options.decimal or find_decimal(cells.to_numpy().tolist()) or "."


def read_reference(path: Path, options: ReadOptions) -> pd.DataFrame:
    """The cells under the header: the first row that is as full as most, and is no title."""
    with unpacked(path) as plain:
        text = read_text(plain, options, [], "reference_sheet")
        rows = text.first_rows()
        usual = Counter(size for size in map(filled, rows) if size > 1).most_common(1)
        if not usual:
            raise ValueError("It needs a column of sample names and a column of values.")
        full = [k for k, row in enumerate(rows) if filled(row) >= max(2, usual[0][0] - 1)]
        # A title such as "Operator:, Kim" is as full as a narrow table's header.
        while len(full) > 1 and not any(map(is_numeric, rows[full[1]])):
            first, second = rows[full[0]], rows[full[1]]
            narrower = first[0] and filled(first) < filled(second) and len(first) != len(second) - 1
            if not (first[0].endswith(":") or narrower):
                break
            del full[0]
        top = full[0]
        header = aligned_header(rows[top], [row for row in rows[top + 1 :] if filled(row) > 1])
        body = read_body(text, Format(header, top + 1, "."), range(len(header)))
    body.check(np.isin(np.arange(len(body.rows)), list(body.odd)))
    again = (body.texts == np.array(header, object)).all(axis=1)
    texts = body.texts[(body.texts != "").any(axis=1) & ~again]
    columns = compress(zip(header, texts.T, strict=True), ~options.drop.titles(header))
    nonempty = [(x, pd.Series(y, dtype=object)) for x, y in columns if x or any(y)]
    if not nonempty:
        raise ValueError("None of its columns is left after drop (--drop). Drop fewer.")
    return table_of(unescaped(nonempty), len(texts))


def read_covariates(path: Path, options: ReadOptions) -> Spectra:
    """A table that need hold no curve, with its columns as numbers or labels."""
    if (cells := read_reference(path, options)).empty:
        raise ValueError("It has a header, but no rows. Add a row for each sample.")
    decimal = decimal_of(cells, options)
    table = pd.DataFrame(
        {
            title: typed_column(x.to_numpy(), decimal, options.thousands)
            for title, x in cells.items()
        }
    )
    return Spectra(pd.DataFrame(index=table.index), table, (), options.names or name_column(table))
