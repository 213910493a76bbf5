"""From a file to the spectra, responses and covariates that a command works on."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some, near_matches
from fdsel.curves.read import check_finite
from fdsel.curves.types import Data
from fdsel.io.cells import MISSING, is_number
from fdsel.io.read import read_spectra
from fdsel.io.spectra import Spectra
from fdsel.numerics.arrays import Array

Reading = dict[str, Any]  # the keywords of `read_spectra`
Tell = Callable[[str], None]  # passes a remark on to the user
_NO_CLASS = MISSING - {"-", "--", "None", "null", "NULL"}  # those can name a class


@dataclass
class Dataset:
    """Spectra and their other columns, both labelled by sample.

    `scans` counts the spectra of the file from 1. Unless they are `named`, those are their labels.
    """

    path: Path
    spectra: pd.DataFrame
    table: pd.DataFrame
    notes: list[str]
    tell: Tell
    scans: Array
    named: bool

    @classmethod
    def of(cls, path: Path, read: Spectra, tell: Tell) -> "Dataset":
        """Label the rows."""
        frame, table = read.frame.set_axis(read.names), read.table.set_axis(read.names)
        scans = np.arange(len(frame)) + 1
        return cls(path, frame, table, [], tell, scans, read.name_column is not None)

    @property
    def names(self) -> Array | None:
        """The samples' names, if the file gives any."""
        return self.spectra.index.to_numpy() if self.named else None

    def note(self, text: str) -> None:
        """Tell the user now, and keep it for the report."""
        self.notes.append(text)
        self.tell(text)

    def column(self, name: str) -> pd.Series:
        """One of the other columns."""
        if name not in self.table:
            hint = near_matches(name, list(self.table), "other columns")
            if self.table.shape[1] < 2:
                hint += " Join a table of reference values with --reference."
            raise ValueError(f"{self.path} has no column {name!r}. {hint}")
        return self.table[name]

    def values(self, name: str, numeric: bool | None) -> pd.Series:
        """Numbers or labels. Unless `numeric` is False, stray text among numbers is refused."""
        column = self.column(name)
        if column.dtype.kind in "iuf":
            return column
        column = column.where(~column.isin(_NO_CLASS))
        present = column.dropna().astype(str)
        stray = present[[not is_number(cell) for cell in present]]
        if len(stray) and (numeric or (numeric is None and len(stray) < len(present) / 2)):
            raise ValueError(
                f"{self.path}: column {name!r} should hold numbers, but has {stray.iloc[0]!r} for "
                f"sample {stray.index[0]!r}. Correct or empty that cell; or, if the target holds "
                "classes, pass --task classification."
            )
        return column.str.replace(",", ".").astype(float) if numeric else column

    def check_complete(self) -> None:
        """Refuse spectra with holes."""
        try:
            check_finite(
                self.spectra.to_numpy(), self.spectra.columns.to_numpy(), self.spectra.index
            )
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from error

    def predictors(self, covariates: Sequence[str]) -> Data:
        """What the model takes."""
        others: dict[Hashable, object] = {name: self.values(name, None) for name in covariates}
        if "spectrum" in others:
            raise ValueError("A covariate cannot be called 'spectrum'. Rename that column.")
        mixed: dict[Hashable, object] = {"spectrum": self.spectra, **others}
        return mixed if others else self.spectra

    def responses(
        self, targets: Sequence[str], task: str | None, gaps: bool = False
    ) -> pd.DataFrame:
        """The targets. Rows that lack one, or with `gaps` all, are dropped and counted."""
        numeric = None if task is None else task == "regression"
        y = pd.DataFrame(
            {name: self.values(name, numeric).to_numpy() for name in targets}, self.table.index
        )
        known = (y.notna().any(axis=1) if gaps else y.notna().all(axis=1)).to_numpy()
        if empty := [name for name in y if y[name].isna().all()] or (
            [] if known.any() else targets
        ):
            raise ValueError(f"{self.path} has no row with a value for {list_some(empty)}.")
        if not known.all():
            self.note(
                f"Left out {(~known).sum()} of {len(y)} rows of {self.path.name} "
                "without a reference value."
            )
            self.spectra, self.table = self.spectra[known], self.table[known]
            self.scans = self.scans[known]
        return y[known]


def load(
    path: Path,
    reading: Reading,
    tell: Tell,
    drop: Sequence[str] = (),
    *,
    must_drop: bool = True,
    known: Sequence[float] = (),
) -> Dataset:
    """Read a file or folder without the columns in `drop`, and pass on the reader's notes."""
    read = read_spectra(path, **reading, drop=drop, must_drop=must_drop, channels=known)
    data = Dataset.of(path, read, tell)
    for text in read.notes:
        data.note(f"{path.name}: {text}")
    return data
