"""The columns of a long table, and which of them is the axis where no title says so."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdsel.curves.labels import commonest_series
from fdsel.io import cells
from fdsel.io.options import option
from fdsel.io.tables.axis import no_axis
from fdsel.io.tables.evidence import is_counter, is_subject_name, spacing
from fdsel.numerics.arrays import Array, Indices

TIME_WORD = re.compile(
    r"(?<![a-z])(?:time|t|age|(?:year|month|week|day|hour|minute|visit)s?)(?![a-z])", re.IGNORECASE
)


def first_rows(codes: Indices) -> Indices:
    """The row in which each code first appears."""
    firsts = np.zeros(codes.max(initial=-1) + 1, np.intp)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    return firsts


def all_differ(codes: Indices) -> bool:
    """Whether no code comes twice."""
    if codes.max() > 4 * len(codes):
        return bool(pd.Index(codes).is_unique)
    return bool(np.count_nonzero(np.bincount(codes)) == len(codes))


@dataclass(frozen=True)
class LongColumn:
    """Its distinct cells in the order in which they appear, and each row's among them.

    A column of measurements may be `parsed` instead: then `distinct` has each row's number.
    """

    place: int
    title: str
    codes: Indices
    distinct: Array

    @property
    def parsed(self) -> bool:
        """Whether it holds floats, and not text."""
        return bool(self.distinct.dtype.kind == "f")

    @property
    def is_numeric(self) -> bool:
        """For the most part."""
        if self.parsed:
            return True
        some = [cell for cell in self.distinct[: cells.PEEK] if cell not in cells.MISSING]
        return sum(map(cells.is_numeric, some)) > len(some) / 2

    @property
    def names_samples(self) -> bool:
        """By its title."""
        return is_subject_name(self.title)

    def varies_within(self, samples: Indices) -> bool:
        """Whether any sample has two different cells."""
        by_sample = np.zeros(samples.max() + 1, self.codes.dtype)
        by_sample[samples] = self.codes
        return bool((self.codes != by_sample[samples]).any())

    def tells_apart(self, samples: Indices) -> bool:
        """Whether no sample has one of its cells twice."""
        return all_differ(samples * len(self.distinct) + self.codes) and self.varies_within(samples)


def _visit_times(columns: list[LongColumn], names: list[LongColumn]) -> LongColumn | None:
    """Visits fall on days of their own, so only its title shows their column, if none is a grid."""
    for name in names:
        apart = [column for column in columns if column.tells_apart(name.codes)]
        times = [column for column in apart if TIME_WORD.search(column.title)]
        grids = [x for x in apart if len(x.distinct) * len(name.distinct) == len(x.codes)]
        if len(times) == 1 and not grids:
            return times[0]
    return None


def untitled_axis(columns: list[LongColumn], decimal: str, asked: str | None) -> int:
    """The column that is most like an axis: evenly spaced, changing fastest, and longest."""
    names = [column for column in columns if column.names_samples or column.title == asked]
    positions = {
        column.place: commonest_series(column.distinct, decimal)[1]
        for column in columns[:-1]
        if len(column.distinct) > 1 and not any(column is name for name in names)
    }
    if visits := _visit_times([x for x in columns if x.place in positions and x.is_numeric], names):
        return visits.place
    candidates = [x for x in columns if np.isfinite(positions.get(x.place, [np.nan])).all()]
    candidates = [
        x for x in candidates if any(x.varies_within(name.codes) for name in names)
    ] or candidates
    candidates = [x for x in candidates if len(x.distinct) <= 0.6 * len(x.codes)] or candidates[:1]
    if not candidates:
        raise no_axis([column.title for column in columns])
    fastest = max(candidates, key=lambda column: np.count_nonzero(np.diff(column.codes)))
    longest = max([fastest, *candidates], key=lambda column: len(column.distinct))

    def points(column: LongColumn) -> int:
        column_positions = positions[column.place]
        names_rows = 2 * (column_positions[0] == 0 or is_counter(column_positions))
        return (
            spacing(column_positions) - names_rows + (column is fastest) + 2 * (column is longest)
        )

    best, *rivals = sorted(candidates, key=points, reverse=True)
    if rivals and points(best) - points(rivals[0]) < 2:
        raise ValueError(
            f"It has a row for each sample and point, but column {best.place + 1} or "
            f"{rivals[0].place + 1} could be the axis. Title that column 'wavelength' or "
            f"'argvals', or pass its title, as in {option('axis', best.title or 'TITLE')}."
        )
    return best.place
