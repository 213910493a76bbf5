"""From a file to the spectra, responses and covariates that a command works on."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.labelled import surely_curves
from fdsel.curves.labels import list_some, near_matches
from fdsel.curves.types import Data
from fdsel.io.cells import MISSING, as_numbers, is_numeric
from fdsel.io.read import read_spectra
from fdsel.io.readers import blaming
from fdsel.io.reading import SPECTRUM
from fdsel.io.sources import Files, MissingCurve, answers_to, paths_of, title_of
from fdsel.io.spectra import Spectra, side_by_side
from fdsel.numerics.arrays import Array, Indices, Mask

ReadKeywords = dict[str, Any]  # the keywords of `read_spectra`
Tell = Callable[[str], None]  # passes a remark on to the user
_NO_CLASS = MISSING - {"-", "--", "None", "null", "NULL"}  # those can name a class


@dataclass
class Dataset:
    """Curves by name and their other columns, all labelled by sample.

    `scans` counts the spectra of the file from 1. Unless they are `named`, those are their labels.
    """

    path: Path
    curves: dict[str, pd.DataFrame]
    table: pd.DataFrame
    notes: list[str]
    tell: Tell
    scans: Indices
    name_column: str | None
    left_out: dict[str, list[object]] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path, read: Spectra, tell: Tell) -> "Dataset":
        """Label the rows."""
        names = read.names
        curves = {name: frame.set_axis(names) for name, frame in read.frames.items()}
        scans = np.arange(len(names)) + 1
        return cls(path, curves, read.table.set_axis(names), [], tell, scans, read.name_column)

    @property
    def spectra(self) -> pd.DataFrame:
        """The first curve, or the only one."""
        return next(iter(self.curves.values()))

    @property
    def named(self) -> bool:
        """Whether a column names the samples."""
        return self.name_column is not None

    def keep(self, rows: Mask, why: str) -> None:
        """Only the marked rows. The report lists the others, and `why`."""
        self.left_out[f"{why} in {self.path.name}"] = self.spectra.index[~np.asarray(rows)].tolist()
        self.curves = {name: frame[rows] for name, frame in self.curves.items()}
        self.table, self.scans = self.table[rows], self.scans[rows]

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
        stray = present[[not is_numeric(cell) for cell in present]]
        if len(stray) and (numeric or (numeric is None and len(stray) < len(present) / 2)):
            raise ValueError(
                f"{self.path}: column {name!r} should hold numbers, but has {stray.iloc[0]!r} for "
                f"sample {stray.index[0]!r}. Correct or empty that cell; or, if the target holds "
                "classes, pass --task classification."
            )
        measured = stray.empty and present.str.contains("[.,]").any()  # unlike codes such as 007
        if not (measured if numeric is None else numeric):
            return column
        with blaming(self.path):
            return as_numbers(column)

    def check_one_curve(self, reader: str, remedy: str = "") -> None:
        """Refuse several."""
        if len(names := list(self.curves)) > 1:
            raise ValueError(
                f"{self.path}: There are {len(names)} curves ({list_some(names)}), and {reader} "
                f"reads one. Choose it, as in --curve {names[0]}{remedy}."
            )

    def predictors(self, covariates: Sequence[str], *, mixed: bool, fill: bool) -> Data:
        """What the model takes: the spectra; or, if it is for `mixed` covariates, all by name."""
        if not mixed:
            return surely_curves(self.spectra) if fill else self.spectra
        return side_by_side(self.curves, {name: self.values(name, None) for name in covariates})

    def responses(
        self, targets: Sequence[str], task: str | None, gaps: bool = False
    ) -> pd.DataFrame:
        """The targets. Rows that lack one, or with `gaps` all, are dropped and counted."""
        numeric = None if task is None else task == "regression"
        y = pd.DataFrame(
            {name: self.values(name, numeric).to_numpy() for name in targets}, self.table.index
        )
        known = (y.notna().any(axis=1) if gaps else y.notna().all(axis=1)).to_numpy()
        if (empty := [name for name in y if y[name].isna().all()]) or not known.any():
            names = list_some(empty or targets)
            raise ValueError(f"{self.path} has no row with a value for {names}.")
        if not known.all():
            self.note(
                f"Left out {(~known).sum()} of {len(y)} rows of {self.path.name} "
                "without a reference value."
            )
            self.keep(known, "no reference value")
        return y[known]


def load(
    files: Files,
    reading: ReadKeywords,
    tell: Tell,
    drop: Sequence[str] = (),
    *,
    must_drop: bool = True,
    known: Sequence[float] = (),
) -> Dataset:
    """Read files or folders without the columns in `drop`, and pass on the reader's notes."""
    read = read_spectra(files, **reading, drop=drop, must_drop=must_drop, channels=known)
    data = Dataset.of(path := title_of(files), read, tell)
    for text in read.notes:
        data.note(text if len(paths_of(files)) > 1 else f"{path.name}: {text}")
    return data


def with_every_curve(reading: ReadKeywords) -> ReadKeywords:
    """Unless the options choose some."""
    return reading | {"curves": reading.get("curves") or "all"}


def load_named(
    load_with: Callable[[ReadKeywords], Dataset],
    reading: ReadKeywords,
    names: Sequence[str],
    others: Collection[str] = (),
) -> Dataset:
    """The curves that a model knows by these `names`.

    If it knows one, any lone curve stands for that, unless it is called like one of the `others`.
    """
    asked, lone = reading.get("curves") if len(names) == 1 else None, len(names) == 1
    try:
        data = load_with(reading | {"curves": asked or names})
    except ValueError as error:
        origins = error.available if isinstance(error, MissingCurve) else ()
        if list(names) == [SPECTRUM] and not asked:
            data = load_with(reading)
        elif (
            lone
            and not asked
            and len(origins) == 1
            and not any(answers_to(origins[0], x) for x in others)
        ):
            data = load_with(with_every_curve(reading))
            data.note(f"Took the curve in {data.path.name} for {names[0]!r}.")
        else:
            raise
    if lone:
        data.check_one_curve("the model")
    data.curves = dict(zip(names, data.curves.values(), strict=True))
    return data
