"""Which columns and channels `drop` names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fdsel.curves.labels import format_position, near_matches, split_label, split_labels
from fdsel.io.reading import Reading
from fdsel.numerics.arrays import Array, Mask


def _position(name: str) -> float:
    """1450, X1450 and 1450 nm stand for a channel; batch2 does not."""
    parts = split_label(name)
    return parts[1] if parts and parts[0][0].lower() in ("", "x") else np.nan


class Drop:
    """The names to leave out of one read, and which of them it has met so far."""

    def __init__(self, names: str | Iterable[str | float] = ()) -> None:
        names = [names] if isinstance(names, str) else names
        self.positions = {str(name): _position(str(name)) for name in names}
        self.dropped: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.positions)

    def without(self, names: Iterable[str]) -> "Drop":
        """One that spares these names, and counts what it meets for this one too."""
        fewer = Drop([name for name in self.positions if name not in names])
        fewer.dropped = self.dropped
        return fewer

    def points(self, axis: Array) -> Mask:
        """Which positions go."""
        gone = np.zeros(len(axis), bool)
        for name, position in self.positions.items():
            if (exact := np.isclose(axis, position, rtol=1e-9, atol=0)).any():
                gone |= exact
                self.dropped.add(name)
        return gone

    def titles(self, titles: Sequence[str], numbers: bool = True) -> Mask:
        """Which go by their exact text. Without `numbers`, names of channels do not count."""
        names = {name for name, x in self.positions.items() if numbers or np.isnan(x)}
        self.dropped |= names.intersection(titles)
        return np.array([title in names for title in titles], bool)

    def labels(self, labels: Sequence[str], decimal: str | None) -> Mask:
        """Which go by their text, or by the number in a label of the commonest pattern."""
        if not self:
            return np.zeros(len(labels), bool)
        patterns, numbers = split_labels(labels, decimal)
        usual = max(dict.fromkeys(filter(None, patterns)), key=patterns.count, default=None)
        numbers = np.where([pattern == usual for pattern in patterns], numbers, np.nan)
        return self.titles(labels) | self.points(numbers)

    def applied(self, reading: Reading) -> Reading:
        """Without the channels and columns that its reader has not left out already."""
        if not self:
            return reading
        if (gone := self.points(reading.axis)).any():
            check_left(gone)
            reading = replace(reading, values=reading.values[:, ~gone], axis=reading.axis[~gone])
        unwanted = self.titles([title for title, _ in reading.columns])
        return replace(reading, columns=[reading.columns[k] for k in np.flatnonzero(~unwanted)])

    def notes(self) -> list[str]:
        """One for each name that was met."""
        return [f"Left out the column {name!r}." for name in self.positions if name in self.dropped]

    def check_found(self, titles: Iterable[str], axis: Array) -> None:
        """Refuse a name that nothing had. The remaining `titles` and `axis` give a hint."""
        for name in (name for name in self.positions if name not in self.dropped):
            hint = near_matches(name, [*titles, *map(format_position, axis)])
            if split_label(name):
                hint += " A channel goes by its number alone."
            raise ValueError(f"It has no column {name!r} to drop. {hint}")


def check_left(gone: Mask) -> None:
    """Refuse to drop everything."""
    if gone.all():
        raise ValueError("Nothing of the spectra is left after drop (--drop). Drop fewer columns.")
