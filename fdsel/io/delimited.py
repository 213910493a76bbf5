"""Spectra from delimited text, with the samples in rows or in columns."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some, near_matches
from fdsel.io import cells, strays
from fdsel.io.axis import find_axis
from fdsel.io.options import ReadOptions, option
from fdsel.io.spectra import Spectra, assemble
from fdsel.io.structure import Structure, find_structure, is_axis_name
from fdsel.numerics.arrays import Array

_SPECTRUM_WORD = re.compile(r"absorbance|reflectance|transmittance", re.IGNORECASE)
_DETECTOR_WORD = re.compile(r"reference|signal|dark|intensity|counts", re.IGNORECASE)


@dataclass
class _Source:
    text: cells.Text
    decimal: str
    structure: Structure
    options: ReadOptions
    notes: list[str]

    def body(self, as_text: list[int]) -> pd.DataFrame:
        layout = self.structure
        return cells.parse_body(self.text, self.decimal, layout.skip, len(layout.header), as_text)

    def numbers(self, block: pd.DataFrame) -> Array:
        """The values of the spectra. Text among them is refused, unless a row holds no number."""
        plain = np.array([dtype.kind in "iuf" for dtype in block.dtypes], bool)
        if plain.all():
            return block.to_numpy(np.float64)
        values, rest = np.empty(block.shape), block.loc[:, ~plain].to_numpy(object)
        values[:, plain] = block.loc[:, plain].to_numpy(np.float64)
        values[:, ~plain], wrong = cells.to_numbers(rest, self.decimal, self.options.decimal == ".")
        # A few words on an otherwise empty row are a remark.
        wrong[np.isnan(values).all(axis=1) & (wrong.sum(axis=1) <= values.shape[1] / 2)] = False
        if wrong.any():
            row, k = np.unravel_index(wrong.argmax(), wrong.shape)
            column, cell = block.columns[~plain][k], str(rest[row, k])
            mark = f", or pass {option('decimal', '.')}" * bool(cells.THOUSANDS.match(cell))
            raise ValueError(
                f"Row {block.index[row]}, column {column + 1} ({self.structure.header[column]!r}) "
                f"holds {cell[:40]!r}, which is not a number with the decimal mark "
                f"{self.decimal!r}. Correct or empty that cell{mark}."
            )
        return values

    def refuse_short_rows(self, body: pd.DataFrame, live: Array) -> None:
        """The parser pads a short row, which would hide a lost cell and shift the others."""
        last = max(
            (k for k, label in enumerate(self.structure.header) if label), default=body.shape[1] - 1
        )
        suspect = set(body.index[live & (body[last].isna() | (body[last] == "")).to_numpy()])
        if not suspect:
            return
        sep, lines = self.text.sep, self.text.lines()
        if '"' in self.text.head or sep == " ":
            sizes = map(len, cells.records(lines, sep))
        else:
            sizes = (line.count(sep) + 1 for line in lines)  # type: ignore[assignment]
        for number, size in enumerate(sizes, 1):
            if size <= last and number in suspect:
                raise ValueError(
                    f"Row {number} has {size} cells where {last + 1} are expected. "
                    "The file may be cut short; complete or delete that row."
                )

    def leave_out(self, rows: pd.Index, why: str) -> None:
        if len(rows):
            self.notes.append(f"Left out row {list_some(rows.tolist())}: {why}.")


def _in_rows(source: _Source) -> Spectra:
    header, top = source.structure.header, source.structure.skip
    positions = find_axis(header, source.decimal, source.options)
    spectral, axis = ~np.isnan(positions), positions[~np.isnan(positions)]
    body = source.body(np.flatnonzero(~spectral).tolist())
    values, others = source.numbers(body.loc[:, spectral]), body.loc[:, ~spectral]
    measured, written = ~np.isnan(values[:, 0]), (others != "").sum(axis=1).to_numpy()
    measured[~measured] = ~np.isnan(values[~measured]).all(axis=1)
    if not measured.any():
        raise ValueError(f"No spectrum follows the labels in row {top}.")
    source.refuse_short_rows(body, measured)
    keep = measured | (written > 1)
    source.leave_out(body.index[~keep & (written > 0)], "text without a spectrum")
    again = values[:, 0] == axis[0]
    again[again] = (values[again] == axis).all(axis=1)
    source.leave_out(body.index[again], "the labels again")
    rows = np.flatnonzero(keep & ~again)
    if source.options.header is None and all(
        cells.is_number(header[k]) for k in np.flatnonzero(spectral)
    ):
        named = any(
            header[k] and cells.is_number(str(others[k].iloc[rows[0]])) for k in others if len(rows)
        )
        if not named:
            strays.check_header(axis, values[rows[:200]], top)
    if len(rows) and strays.is_second_axis(axis, values[rows[:200]], body.index[rows[0]]):
        source.leave_out(body.index[rows[:1]], "the axis in other units")
        rows = rows[1:]
    values = values if len(rows) == len(values) else values[rows]
    labels = others.iloc[rows, 0].tolist() if others.shape[1] else [""] * len(rows)
    end = len(rows) - strays.summary_rows(values, labels)
    source.leave_out(body.index[rows[end:]], "a summary of the other rows")
    columns = [(header[k], others[k].to_numpy()[rows[:end]]) for k in others]
    table = [(name, cells.typed_column(x, source.decimal)) for name, x in columns if name or any(x)]
    return assemble(values[:end], axis, table, source.notes)


def _signal_columns(names: list[str], source: _Source) -> list[int]:
    """Every column; or one, where the columns are the detector's signals for a single scan."""
    if (asked := source.options.signal) is not None:
        if asked not in names:
            raise ValueError(f"There is no column {asked!r}. {near_matches(asked, names)}")
        return [names.index(asked)]
    spectra = [k for k, name in enumerate(names) if _SPECTRUM_WORD.search(name)]
    raw = [k for k, name in enumerate(names) if _DETECTOR_WORD.search(name) and k not in spectra]
    if not raw or not spectra or len(raw) + len(spectra) < len(names):
        return list(range(len(names)))
    if len(spectra) > 1:
        raise ValueError(
            f"The columns {list_some(names)} are different signals. "
            f"Choose one, as in {option('signal', names[spectra[0]])}."
        )
    source.notes.append(f"Read {names[spectra[0]]!r} and left out the detector's signals.")
    return spectra


def _in_columns(source: _Source, column: int) -> Spectra:
    header, body = source.structure.header, source.body([column])
    block = body.drop(columns=column)
    if column and (np.diff(pd.to_numeric(block[0], errors="coerce").dropna()) == 1).all():
        block = block.drop(columns=0)  # a row counter
    block = block.loc[:, [bool(header[k]) or block[k].notna().any() for k in block]]
    blank = block.isna().all(axis=1).to_numpy()
    labels = body[column].to_numpy(object)
    remark = blank & np.array([not cells.is_number(label) for label in labels], bool)
    source.leave_out(body.index[remark & (labels != "")], "text without values")
    source.refuse_short_rows(body, ~blank & np.array([cells.is_number(x) for x in labels], bool))
    block, labels = block[~remark], labels[~remark]
    positions = find_axis(labels.tolist(), source.decimal, source.options)
    spectral = ~np.isnan(positions)
    for k in [k for k in block if is_axis_name(header[k])]:
        if not strays.same_axis(positions[spectral], source.numbers(block[[k]][spectral])[:, 0]):
            raise ValueError(
                f"Column {k + 1} ({header[k]!r}) is another axis than column {column + 1}. "
                "Export all spectra on one grid, or rename that column if it is a sample."
            )
        source.notes.append(f"Left out column {k + 1}: the axis again.")
        block = block.drop(columns=k)
    names = [header[k] for k in block]
    chosen = _signal_columns(names, source)
    block = block.iloc[:, chosen]
    rows = zip(labels[~spectral], block[~spectral].to_numpy(object), strict=True)
    table = [
        (name, cells.typed_column(row, source.decimal))
        for name, row in rows
        if name not in cells.MISSING
    ]
    if len(chosen) > 1 and any(names):
        table.insert(0, ("", pd.Series(names)))
    if len(chosen) > 1:
        source.notes.append(f"Each column is a spectrum, and column {column + 1} is the axis.")
    return assemble(source.numbers(block[spectral]).T, positions[spectral], table, source.notes)


def parse_spectra(text: cells.Text, options: ReadOptions, notes: list[str]) -> Spectra:
    """The spectra and the other columns in `text`."""
    rows = cells.first_rows(text.head, text.sep)
    structure = find_structure(rows, options)
    if structure.titles:
        notes.append(f"Skipped {structure.titles} title row(s).")
    decimal = options.decimal or cells.find_decimal(rows[structure.skip :])
    notes += ["Commas mark decimals."] * (decimal == ",")
    source = _Source(text, decimal, structure, options, notes)
    column = structure.axis_column
    return _in_rows(source) if column is None else _in_columns(source, column)
