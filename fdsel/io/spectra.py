"""Spectra with the table that came with them."""

from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from fdsel.curves.convert import as_curves
from fdsel.curves.read import Curves, read_layout

if TYPE_CHECKING:
    from skfda import FDataGrid


class Spectra:
    """Curves and their other columns, row for row.

    Attributes:
        frame: The curves as a DataFrame whose column labels are the ascending axis.
        table: Every column that is not part of the spectrum.
        notes: What the reader skipped or decided, in words.
    """

    def __init__(
        self, frame: pd.DataFrame, table: pd.DataFrame, notes: tuple[str, ...] = ()
    ) -> None:
        self.frame = frame
        self.table = table
        self.notes = notes

    @cached_property
    def curves(self) -> "FDataGrid":
        """The curves as an `FDataGrid`. A missing value stays NaN, for you to drop or fill."""
        return as_curves(Curves(self.frame.to_numpy(), read_layout(self.frame)))

    def __repr__(self) -> str:
        axis = read_layout(self.frame).describe()
        return f"Spectra({len(self.frame)} samples, {axis}, table: {list(self.table.columns)})"
