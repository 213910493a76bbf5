"""Spectra with the table that came with them."""

import re
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.convert import as_curves
from fdsel.curves.layout import sorted_layout
from fdsel.curves.read import Curves, read_layout
from fdsel.numerics.arrays import Array

if TYPE_CHECKING:
    from skfda import FDataGrid

NAME_WORD = re.compile(r"sample|name|code|^file$|(?<![a-z])id(?![a-z])", re.IGNORECASE)


class Spectra:
    """Curves and their other columns, row for row.

    Attributes:
        frame: The curves as a DataFrame whose column labels are the ascending axis.
        table: Every column that is not part of the spectrum.
        notes: What the reader skipped or decided, in words.
        name_column: The column of `table` that names the samples, if any does.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        table: pd.DataFrame,
        notes: tuple[str, ...] = (),
        name_column: str | None = None,
    ) -> None:
        self.frame = frame
        self.table = table
        self.notes = notes
        self.name_column = name_column

    @property
    def names(self) -> pd.Index:
        """Each sample's name as text; its number, from 1, if the samples have no names."""
        if self.name_column is None:
            return pd.Index([str(k + 1) for k in range(len(self.frame))])
        return pd.Index(["" if pd.isna(x) else str(x) for x in self.table[self.name_column]])

    @cached_property
    def curves(self) -> "FDataGrid":
        """The curves as an `FDataGrid`. A missing value stays NaN, for you to drop or fill."""
        return as_curves(Curves(self.frame.to_numpy(), read_layout(self.frame)))

    def __repr__(self) -> str:
        axis = read_layout(self.frame).describe()
        return f"Spectra({len(self.frame)} samples, {axis}, table: {list(self.table.columns)})"


def table_of(columns: list[tuple[str, pd.Series]], n: int) -> pd.DataFrame:
    """Unnamed columns get a name. A repeated name is refused."""
    names = [name for name, _ in columns]
    for k in (k for k, name in enumerate(names) if not name):
        names[k] = "sample" if k == 0 and "sample" not in names else f"column {k + 1}"
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Several columns are named {repeated[0]!r}. Give each its own name.")
    values = (column.reset_index(drop=True) for _, column in columns)
    return pd.DataFrame(dict(zip(names, values, strict=True)), index=pd.RangeIndex(n))


def _name_column(table: pd.DataFrame) -> str | None:
    """Of the columns called like names or holding unique text, the one that tells most apart."""
    distinct = {
        name: column.nunique()
        for name, column in table.items()
        if column.dtype.kind != "f"
        and (
            NAME_WORD.search(name)
            or (column.is_unique and (column.dtype.kind == "O" or name.endswith("id")))
        )
    }
    return max(
        distinct, key=lambda name: (distinct[name], table[name].dtype.kind == "O"), default=None
    )


def assemble(
    values: Array,
    positions: Array,
    columns: list[tuple[str, pd.Series]],
    notes: list[str],
    axis_name: str | None = None,
) -> Spectra:
    """Spectra on an ascending axis, from values in the file's order."""
    if not values.size:
        raise ValueError("It holds labels but no spectra.")
    layout, table = sorted_layout(np.asarray(positions, np.float64)), table_of(columns, len(values))
    values = layout.to_ascending(values.astype(np.float64, copy=False))
    if missing := int(np.count_nonzero(~np.isfinite(values))):
        notes = [*notes, f"The spectra lack {missing} value(s)."]
    frame = pd.DataFrame(values, columns=pd.Index(layout.axis, name=axis_name), copy=False)
    return Spectra(frame, table, tuple(notes), _name_column(table))
