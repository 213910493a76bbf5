"""Spectra with the table that came with them."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.convert import as_curves
from fdsel.curves.labelled import surely_curves
from fdsel.curves.labels import near_matches
from fdsel.curves.read import Curves, read_layout
from fdsel.io.cells import Row, typed_column
from fdsel.io.options import ReadOptions
from fdsel.io.reading import SPECTRUM, Columns, Reading
from fdsel.numerics.arrays import Array

if TYPE_CHECKING:
    from skfda import FDataGrid

NAME_WORD = re.compile(r"sample|name|code|^file$|(?<![a-z])id(?![a-z])", re.IGNORECASE)
_NAME_TITLE = re.compile(r"(?:sample[ _.]?)?(?:id|name|code)|sample|file", re.IGNORECASE)


class Spectra:
    """Curves and their other columns, row for row.

    Attributes:
        frames: Every curve by name, where several were read. The first is `frame`.
        table: Every column that is not part of the spectrum.
        notes: What the reader skipped or decided, in words.
        name_column: The column of `table` that names the samples, if any does.
        format: The format of the file, in words.
        orientation: Of a table, "rows", "columns" or "long": how its spectra lay.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        table: pd.DataFrame,
        notes: tuple[str, ...] = (),
        name_column: str | None = None,
        format: str | None = None,
        orientation: str | None = None,
        frames: Mapping[str, pd.DataFrame] | None = None,
    ) -> None:
        self.frames = dict(frames or {SPECTRUM: frame})
        self.table = table
        self.notes = notes
        self.name_column = name_column
        self.format = format
        self.orientation = orientation

    @property
    def frame(self) -> pd.DataFrame:
        """The curves as a DataFrame whose column labels are the ascending axis."""
        return next(iter(self.frames.values()))

    @frame.setter
    def frame(self, frame: pd.DataFrame) -> None:
        self.frames = self.frames | {next(iter(self.frames)): frame}

    def covariates(self, *columns: str) -> dict[Hashable, object]:
        """Every curve and these columns of `table`, by name, as `ForwardRegressor` takes them."""
        for name in columns:
            if name not in self.table:
                hint = near_matches(name, list(self.table))
                raise ValueError(f"There is no column {name!r}. {hint}")
        return side_by_side(self.frames, {name: self.table[name] for name in columns})

    @property
    def axis_unit(self) -> str | None:
        """Such as "nm", "um" or "cm-1"; None if the file does not say."""
        return self.frame.attrs.get("axis_unit")

    @property
    def signal_unit(self) -> str | None:
        """Such as "absorbance", "% transmittance" or "counts"; None if the file does not say."""
        return self.frame.attrs.get("signal_unit")

    @property
    def names(self) -> pd.Index:
        """Each sample's name as text; its number, from 1, if the samples have no names."""
        if self.name_column is None:
            return pd.Index([str(k + 1) for k in range(len(self.frame))])
        return pd.Index(["" if pd.isna(x) else str(x) for x in self.table[self.name_column]])

    @property
    def curves(self) -> "FDataGrid":
        """The curves as an `FDataGrid`. A missing value stays NaN, for you to drop or fill."""
        return as_curves(Curves(self.frame.to_numpy(), read_layout(self.frame)))

    def __repr__(self) -> str:
        axis = read_layout(self.frame).describe()
        axis = f"curves: {list(self.frames)}" if len(self.frames) > 1 else axis
        return f"Spectra({len(self.frame)} samples, {axis}, table: {list(self.table.columns)})"


def side_by_side(
    frames: Mapping[str, pd.DataFrame], columns: Mapping[str, pd.Series]
) -> dict[Hashable, object]:
    """Curves and other columns as mixed covariates."""
    if both := [name for name in columns if name in frames]:
        raise ValueError(f"A covariate cannot be called {both[0]!r}, as a curve is. Rename it.")
    curves = [(name, surely_curves(frame)) for name, frame in frames.items()]
    return dict([*curves, *columns.items()])


def table_of(columns: Columns, n: int) -> pd.DataFrame:
    """Unnamed columns get a name. A repeated name is refused."""
    names = [name for name, _ in columns]
    for k in (k for k, name in enumerate(names) if not name):
        names[k] = "sample" if k == 0 and "sample" not in names else f"column {k + 1}"
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Several columns are named {repeated[0]!r}. Give each its own name.")
    values = (column.reset_index(drop=True) for _, column in columns)
    return pd.DataFrame(dict(zip(names, values, strict=True)), index=pd.RangeIndex(n))


def named_column(
    title: str, cells: Array | Row, decimal: str, options: ReadOptions
) -> tuple[str, pd.Series]:
    """Typed by its cells; but names such as 1.1 and 1.10 stay as they are written."""
    names = title == options.names or _NAME_TITLE.fullmatch(title)
    column = typed_column(cells, decimal, options.thousands and not names)
    if names and column.dtype.kind == "f":
        column = pd.Series([cell or None for cell in cells])
    return title, column


def is_running(column: pd.Series) -> bool:
    """Whether a column merely numbers its rows, from 0 or 1."""
    if column.empty or str(column.iloc[0]) not in ("0", "1"):
        return False
    return bool((pd.to_numeric(column, errors="coerce").diff().iloc[1:] == 1).all())


def name_column(table: pd.DataFrame) -> str | None:
    """Of the columns called like names or holding unique text, the one that tells most apart."""
    candidates = [
        name
        for name, column in table.items()
        if column.dtype.kind != "f"
        and (
            NAME_WORD.search(name)
            or ((column.dtype.kind == "O" or name.endswith("id")) and column.is_unique)
        )
    ]
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    return max(candidates, key=lambda name: (table[name].nunique(), table[name].dtype.kind == "O"))


def has_names(columns: Columns, options: ReadOptions) -> bool:
    """Whether one of them names the samples."""
    table = table_of(columns, len(columns[0][1]))
    return options.names in table or name_column(table) is not None


def frame_of(reading: Reading) -> pd.DataFrame:
    """The values, labelled by the axis, with the units."""
    columns = pd.Index(reading.axis, name=reading.axis_name)
    frame = pd.DataFrame(reading.values, columns=columns, copy=False)
    units = {"axis_unit": reading.axis_unit, "signal_unit": reading.signal_unit}
    frame.attrs = {key: unit for key, unit in units.items() if unit}
    return frame


def _missing(values: Array) -> int:
    with np.errstate(all="ignore"):
        return 0 if np.isfinite(values.sum()) else int(np.count_nonzero(~np.isfinite(values)))


def assemble(reading: Reading) -> Spectra:
    """Spectra from a tidied reading."""
    curves, notes = [reading, *reading.others], tuple(reading.notes)
    table = table_of(reading.columns, len(reading.values))
    if missing := sum(_missing(curve.values) for curve in curves):
        notes = (*notes, f"The spectra lack {missing} value(s).")
    frames = {curve.name: frame_of(curve) for curve in curves}
    described = notes, name_column(table), reading.format, reading.orientation
    return Spectra(frames[reading.name], table, *described, frames)
