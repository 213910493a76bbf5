"""What a reader finds in one file, before it becomes `Spectra`."""

from dataclasses import dataclass, field

import pandas as pd

from fdsel.numerics.arrays import Array

Columns = list[tuple[str, pd.Series]]


@dataclass
class Reading:
    """`values` has one row per spectrum and one column per entry of `axis`, in the file's order."""

    values: Array
    axis: Array
    columns: Columns = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    axis_unit: str | None = None
    signal_unit: str | None = None
    axis_name: str | None = None
    block: str | None = None  # the kind of result, where a format has kinds without a unit
    format: str = ""
    orientation: str | None = None
