"""A table of reference values, joined to spectra by sample name."""

import unicodedata
from collections import Counter
from functools import partial
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io import cells
from fdsel.io.options import ReadOptions, option
from fdsel.io.spectra import Spectra, table_of
from fdsel.io.structure import aligned_header, filled
from fdsel.io.text import read_text


def read_reference(path: Path, options: ReadOptions) -> pd.DataFrame:
    """The cells as text, under the first row that is as full as most."""
    text = read_text(path, options, [])
    rows = cells.first_rows(text.head, text.sep)
    usual = Counter(size for size in map(filled, rows) if size > 1).most_common(1)
    if not usual:
        raise ValueError("It needs a column of sample names and a column of values.")
    top = next(k for k, row in enumerate(rows) if filled(row) >= max(2, usual[0][0] - 1))
    header = aligned_header(rows[top], [row for row in rows[top + 1 :] if filled(row) > 1])
    body = cells.parse_body(text, None, top + 1, len(header), range(len(header)))
    body = body[(body != "").any(axis=1)]
    return table_of(
        [(name, body[k]) for k, name in enumerate(header) if name or any(body[k])], len(body)
    )


def _matches(names: list[str], keys: pd.Series) -> np.ndarray:
    """The row of each name, with or without its file extension; -1 if there is none."""
    plain = partial(unicodedata.normalize, "NFC")  # macOS spells accents in file names otherwise
    row = {plain(key): k for k, key in enumerate(keys) if key}
    return np.array([row.get(name, row.get(PurePath(name).stem, -1)) for name in map(plain, names)])


def join_reference(spectra: Spectra, table: pd.DataFrame, options: ReadOptions) -> Spectra:
    """Spectra without a row in `table` get missing values."""
    names = spectra.names.tolist()
    candidates = [options.names] if options.names in table else list(table)
    found = {key: _matches(names, table[key]) for key in candidates}
    key = max(found, key=lambda key: (found[key] >= 0).sum())
    rows, matched = found[key], found[key] >= 0
    if not matched.any():
        raise ValueError(
            f"None of its columns holds the sample names, such as {list_some(names, 3)}."
        )
    if rivals := [
        k for k in found if (found[k] >= 0).sum() == matched.sum() and (found[k] != rows).any()
    ]:
        raise ValueError(
            f"Both {key!r} and {rivals[0]!r} could hold the sample names. "
            f"Choose one, as in {option('names', key)}."
        )
    repeated = table[key][table[key].duplicated() & table[key].isin(table[key].iloc[rows[matched]])]
    if len(repeated):
        raise ValueError(
            f"It has several rows for {list_some(repeated.unique().tolist())}. Keep one of each."
        )
    decimal = options.decimal or cells.find_decimal(table.to_numpy().tolist())
    joined = spectra.table.copy()
    for name in table:
        column = cells.typed_column(
            np.where(matched, table[name].to_numpy(object)[rows], ""), decimal
        )
        if name not in joined:
            joined[name] = column
        elif name != key:
            raise ValueError(f"The spectra have a column {name!r} too. Rename one of them.")
    notes = [*spectra.notes, f"Joined the reference table by its column {key!r}."]
    if lost := [name for name, known in zip(names, matched, strict=True) if not known]:
        notes.append(f"No reference row for {len(lost)} spectra: {list_some(lost)}.")
    if unused := table[key].drop(table.index[rows[matched]]).tolist():
        notes.append(f"No spectrum for {len(unused)} reference row(s): {list_some(unused)}.")
    return Spectra(spectra.frame, joined, tuple(notes), spectra.name_column)
