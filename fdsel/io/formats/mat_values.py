"""MATLAB's arrays as text, as positions on an axis, and as columns of the samples' table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_position, label_positions, list_some
from fdsel.io.cells import whole_if_possible
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import named_column
from fdsel.numerics.arrays import Array


def holds_numbers(value: Array) -> bool:
    """Whether it is a numeric array that is not empty."""
    return value.dtype.kind in "iufb" and value.size > 0


def is_vector(value: Array) -> bool:
    """Whether it is one row or one column."""
    return value.size > 1 and value.size in value.shape


def _text(cell: Array) -> str:
    if not cell.size:
        return ""
    return cell.item().strip() if cell.dtype.kind == "U" else format_position(cell.item())


def texts_of(value: Array) -> list[str]:
    """The rows of a matrix of characters, or the cells of a cell array; none of anything else."""
    cells = [np.asarray(cell) for cell in value.ravel()] if value.dtype.kind in "UO" else []
    plain = all(cell.dtype.kind in "Uiuf" and cell.size <= 1 for cell in cells)
    return list(map(_text, cells)) if plain else []


def positions_of(value: Array) -> Array:
    """NaN for a label outside the commonest series, as "fat" is among wavelengths."""
    return value.ravel().astype(float) if holds_numbers(value) else label_positions(texts_of(value))


def is_mostly_placed(positions: Array) -> bool:
    """Whether most have a number."""
    return bool(2 * np.isfinite(positions).sum() > len(positions))


def _number_columns(titles: Sequence[str], table: Array) -> Columns:
    columns = zip(titles, table.astype(np.float64).T, strict=True)
    return [(title, pd.Series(whole_if_possible(column))) for title, column in columns]


def sample_columns(name: str, value: Array, n: int) -> Columns:
    """What a variable gives for each of `n` samples."""
    if len(texts := texts_of(value)) == n:
        return [named_column(name, texts, ".", ReadOptions())]
    if not holds_numbers(value) or value.ndim != 2 or n not in value.shape:
        return []
    table = value if len(value) == n else value.T
    if n == 1 and table.size > 1:
        return []
    width = table.shape[1]
    return _number_columns([f"{name}{k + 1}" for k in range(width)] if width > 1 else [name], table)


def numbered(values: Array) -> Reading:
    """For a matrix without an axis."""
    note = "It holds no axis, so the points are numbered from 1."
    return Reading(values, np.arange(1.0, values.shape[1] + 1), [], [note])


def on_axis(values: Array, positions: Array, labels: Sequence[str]) -> Reading:
    """A column without a position goes to the samples' table, under its label."""
    if (placed := np.isfinite(positions)).all():
        return Reading(values, positions)
    titles = [labels[k] for k in np.flatnonzero(~placed).tolist()]
    note = f"The columns {list_some(titles)} are not part of the spectrum."
    columns = _number_columns(titles, values[:, ~placed])
    return Reading(values[:, placed], positions[placed], columns, [note])
