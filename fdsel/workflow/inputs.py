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

Tell = Callable[[str], None]  # passes a remark on to the user
_MOST_CODES = 10
_NO_CLASS = MISSING - {"-", "--", "None", "null", "NULL"}  # those can name a class


@dataclass
class Dataset:
    """Spectra and their other columns, both labelled by sample."""

    path: Path
    spectra: pd.DataFrame
    table: pd.DataFrame
    notes: list[str]
    tell: Tell

    @classmethod
    def of(cls, path: Path, read: Spectra, tell: Tell) -> "Dataset":
        """Label the rows."""
        names = read.names
        return cls(path, read.frame.set_axis(names), read.table.set_axis(names), [], tell)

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

    def responses(self, targets: Sequence[str], task: str | None) -> pd.DataFrame:
        """The targets. Rows that lack one are dropped from this data set, and counted."""
        numeric = None if task is None else task == "regression"
        y = pd.DataFrame(
            {name: self.values(name, numeric).to_numpy() for name in targets}, self.table.index
        )
        known = y.notna().all(axis=1).to_numpy()
        if not known.any():
            raise ValueError(f"{self.path} has no row with a value for {list_some(targets)}.")
        if not known.all():
            self.note(
                f"Left out {(~known).sum()} of {len(y)} rows of {self.path.name} "
                "without a reference value."
            )
            self.spectra, self.table = self.spectra[known], self.table[known]
        return y[known]

    def groups(self, name: str | None) -> pd.Series | None:
        """The replicate labels."""
        return None if name is None else self.column(name)


def load(path: Path, reading: dict[str, Any], tell: Tell) -> Dataset:
    """Read a file or folder, and pass on the reader's notes."""
    data = Dataset.of(path, read := read_spectra(path, **reading), tell)
    for text in read.notes:
        data.note(f"{path.name}: {text}")
    return data


def as_classes(y: pd.DataFrame) -> pd.DataFrame:
    """Labels as text; whole numbers without a decimal point."""
    return y.map(lambda x: f"{x:.15g}" if isinstance(x, float) else str(x))


def _is_classification(data: Dataset, y: pd.DataFrame, task: str | None) -> bool:
    """Whether to classify: text, two values, or a few repeated codes from 0 or 1 are classes."""
    name, column = y.columns[0], y.iloc[:, 0]
    levels, text = np.sort(column.unique()), [k for k in y if y[k].dtype.kind not in "iuf"]
    if y.shape[1] > 1:
        if text or task == "classification":
            raise ValueError("Several targets must all be numbers. Fit classes on their own.")
        data.note(f"Regression on {y.shape[1]} responses.")
        return False
    few = len(levels) <= min(_MOST_CODES, len(y) / 4)
    codes = (
        not text
        and few
        and (len(levels) == 2 or (levels[0] in (0, 1) and (np.diff(levels) == 1).all()))
    )
    if not (task == "classification" if task else text or codes):
        data.note(f"Regression: {name} is a number, from {levels[0]:g} to {levels[-1]:g}.")
        return False
    if len(levels) > len(y) / 2:
        raise ValueError(
            f"{name!r} has {len(levels)} different values in {len(y)} rows, so it looks like "
            "names and not like classes. Choose another --target."
        )
    other = "" if text or task else " For numbers, pass --task regression."
    data.note(f"Classification: {name} has {len(levels)} classes ({list_some(levels)}).{other}")
    return True


def read_targets(
    data: Dataset, targets: Sequence[str], task: str | None
) -> tuple[pd.DataFrame, bool]:
    """The responses of a calibration set, and whether they are classes."""
    y = data.responses(targets, task)
    classify = _is_classification(data, y, task)
    data.check_complete()
    return as_classes(y) if classify else y, classify
