"""What a reader finds in one file, before it becomes `Spectra`."""

from dataclasses import dataclass, field

import pandas as pd

from fdsel.numerics.arrays import Array

Columns = list[tuple[str, pd.Series]]
SPECTRUM = "spectrum"  # the name of a curve that has no other
_MOST_NOTES = 12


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
    name: str = SPECTRUM
    samples: str | None = None  # the dimension that they lie along, where a format has such
    others: list["Reading"] = field(default_factory=list)  # further curves in the same rows


def some_notes(notes: list[str]) -> list[str]:
    """Few enough to read. The last stays, as it may be about the whole."""
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[: _MOST_NOTES - 1], f"({len(notes) - _MOST_NOTES} more notes.)", notes[-1]]
