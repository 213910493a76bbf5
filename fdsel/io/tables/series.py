"""The series of labels in a header that holds several curves, such as temp_1.. and wind_1.."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdsel.curves.labels import Pattern, split_label, split_labels
from fdsel.io.cells import NUMBER, Row
from fdsel.io.options import ReadOptions
from fdsel.io.reading import SPECTRUM
from fdsel.io.tables.axis import RIVAL_LABELS, find_axis
from fdsel.numerics.arrays import Array, Mask

SHORTEST_CURVE = 8  # labels; fewer are columns such as dose1, dose2, unless they are asked for
# Takes what `split_label` cannot: a digit in the name, as in no2_1, and a sign, as in cd4_-6.
_NAMED = re.compile(rf"(\d*[^\W\d].{{0,200}}?[_ :])({NUMBER.pattern})")
_SEPARATORS = " _.:-"


@dataclass(frozen=True)
class Series:
    """One curve's position for each label of the header, with NaN for the other labels."""

    name: str
    positions: Array
    pattern: Pattern


def readable(labels: Row) -> Row:
    """With plain names where the name would hide that a label is a position."""
    named = (None if split_label(label) else _NAMED.fullmatch(label) for label in labels)
    return [f"curve_{x[2].lstrip('+-')}" if x else y for x, y in zip(named, labels, strict=True)]


def _members(labels: Sequence[str]) -> dict[Pattern, list[int]]:
    by_pattern = defaultdict(list)
    for k, pattern in enumerate(split_labels(labels)[0]):
        if named := _NAMED.fullmatch(labels[k]):
            by_pattern[named[1].strip(), ""].append(k)
        elif pattern:
            by_pattern[pattern].append(k)
    return {pattern: places for pattern, places in by_pattern.items() if len(places) > 1}


def has_series(labels: Sequence[str]) -> bool:
    """Whether some labels can only be positions."""
    members = _members(labels)
    bare = len(members.get(("", ""), ())) > 2
    return bare or any(len(places) >= SHORTEST_CURVE for places in members.values())


def _names(patterns: Sequence[Pattern]) -> dict[Pattern, str]:
    """By the text before the number; where that is shared, by the text after it too."""
    starts = [start.strip(_SEPARATORS) for start, _ in patterns]
    names = {}
    for pattern, start in zip(patterns, starts, strict=True):
        end = pattern[1].strip(_SEPARATORS) if not start or starts.count(start) > 1 else ""
        names[pattern] = "_".join(filter(None, (start, end))) or SPECTRUM
    return names


def _curves(
    members: dict[Pattern, list[int]], names: dict[Pattern, str], asked: Sequence[str]
) -> list[Pattern]:
    """A short series beside one long one may well be other analytes, so it must be asked for."""
    longest = max(map(len, members.values()), default=0)
    rivals = [x for x, places in members.items() if len(places) >= min(RIVAL_LABELS, longest)]
    least = min(SHORTEST_CURVE, longest) if len(rivals) > 1 else longest
    return [x for x, places in members.items() if len(places) >= least or names[x] in asked]


def find_series(
    labels: Row, gone: Mask, decimal: str, options: ReadOptions, notes: list[str]
) -> list[Series]:
    """The spectrum; or, if `curves` allows it, every curve in the order of the header."""
    members = {}
    if options.curves is not None and options.prefix is None:
        members = _members(["" if out else x for x, out in zip(labels, gone, strict=True)])
    names = _names(list(members))
    curves = _curves(members, names, options.curves or ())
    for pattern, places in members.items():
        if pattern not in curves and len(places) >= SHORTEST_CURVE and not options.curves:
            notes.append(
                f"The {len(places)} columns like {labels[places[0]]!r} stay in the table. "
                f"If they are a curve, name {names[pattern]!r} and the other curves with curves= "
                "(--curve)."
            )
    if not curves or (len(curves) == 1 and all(split_label(labels[k]) for k in members[curves[0]])):
        name = names[curves[0]] if curves else SPECTRUM
        return [Series(name, *find_axis(labels, gone, decimal, options, notes))]
    detected, plain = [], replace(options, channels=())
    for pattern in curves:
        bare, others = list(labels), gone.copy()
        others[[k for other in members if other != pattern for k in members[other]]] = True
        for k in members[pattern]:
            bare[k] = named[2] if (named := _NAMED.fullmatch(labels[k])) else labels[k]
        positions = find_axis(bare, others, decimal, plain, notes)[0]
        detected.append(Series(names[pattern], positions, pattern))
    if len({series.name for series in detected}) < len(detected):
        firsts = ", ".join(repr(labels[members[pattern][0]]) for pattern in curves)
        raise ValueError(f"Two of the series {firsts} have one name. Label each curve one way.")
    return detected


def merged(several: Sequence[Series]) -> Array:
    """Each label's position in whichever curve it belongs to."""
    return np.asarray(np.fmax.reduce([series.positions for series in several]))
