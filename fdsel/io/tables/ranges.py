"""Labels that are ranges, such as the size classes 0.5-7.2 and 7.2-10."""

import re

import numpy as np

from fdsel.curves.labels import format_position, is_sorted, written_number
from fdsel.io.cells import Row

_NUMBER = r"(\d+(?:[.,]\d+)?)"
_RANGE = re.compile(
    rf"(\D{{0,50}}?){_NUMBER} ?(?:[-\u2013\u2014_ ]|to) ?{_NUMBER}(\D*(?:-1)?[)\]]?)"
)


def midpoints(labels: Row, decimal: str) -> Row:
    """With its midpoint for each range, if they follow one another. Otherwise the same list."""
    if not any(map(_RANGE.fullmatch, labels[:: 1 + len(labels) // 50])):
        return labels
    matches = {k: match for k, label in enumerate(labels) if (match := _RANGE.fullmatch(label))}
    ends = np.array([[written_number(x[2]), written_number(x[3])] for x in matches.values()])
    lows, highs = np.unique(np.sort(ends), axis=0).T
    adjacent = (np.abs(lows[1:] - highs[:-1]) <= (highs - lows)[1:]).all()
    if len(lows) < 4 or not (adjacent and is_sorted(lows) and is_sorted(highs)):
        return labels
    middles = list(labels)
    for (k, match), middle in zip(matches.items(), ends.mean(axis=1), strict=True):
        middles[k] = match[1] + format_position(middle).replace(".", decimal) + match[4]
    return middles


def at_midpoints(labels: Row, decimal: str, notes: list[str]) -> Row:
    """The same, with a note."""
    if (middles := midpoints(labels, decimal)) is not labels:
        first = next(x for x, y in zip(labels, middles, strict=True) if x != y)
        notes.append(f"Placed ranges such as {first!r} at their midpoints.")
    return middles
