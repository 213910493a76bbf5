"""From axes as files have them to one ascending axis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np

from fdsel.curves.cover import interpolation
from fdsel.curves.labels import list_some
from fdsel.curves.layout import describe_axis, differing_positions, sorted_layout
from fdsel.io.channels import are_just
from fdsel.io.options import check_cells
from fdsel.io.reading import Reading
from fdsel.io.units import scaled_unit
from fdsel.numerics.arrays import Array

_SHORTEST_DETECTOR = 5  # points; shorter runs mean that the labels are merely out of order
_MOST_SHIFT = 3  # steps by which the ends of two axes may differ


def _outside_overlaps(axis: Array, notes: list[str]) -> Array:
    """Which points to keep if the axis turns back: each detector's up to the overlap's middle."""
    keep, sign = np.ones(len(axis), bool), np.sign(np.median(np.diff(axis)))
    rising = sign * axis
    runs = np.split(np.arange(len(axis)), np.flatnonzero(np.diff(rising) < 0) + 1)
    if min(map(len, runs)) < _SHORTEST_DETECTOR:
        return keep
    for before, after in pairwise(runs):
        first, second = rising[before], rising[after]
        low, high = max(first[0], second[0]), min(first[-1], second[-1])
        both = np.sort(np.r_[first, second])
        shared = both[(both >= low) & (both <= high)]
        step = min(np.median(np.diff(first[-5:])), np.median(np.diff(second[:5])))
        if len(shared) < 2 or np.diff(shared).min() > 0.7 * step:
            continue  # the runs fill each other's gaps, as labels sorted like text do
        if second[1] <= first[2] or second[-3] <= first[-1]:
            raise ValueError(
                f"The axis starts again at {axis[after[0]]:g}, after {axis[before[-1]]:g}, so it "
                "holds several scans. Give each its own row, column or file, or name its sample."
            )
        middle = (low + high) / 2
        keep[before[first > middle]] = keep[after[second <= middle]] = False
        notes.append(
            f"The axis turns back from {axis[before[-1]]:g} to {axis[after[0]]:g}, as where "
            f"detectors overlap. Spliced them at {sign * middle:g}."
        )
    return keep


def ascending_points(
    axis: Array, notes: list[str], channels: Sequence[float] = ()
) -> Array | slice:
    """The index that puts the points in ascending order, without those of an overlap."""
    if not np.isfinite(axis).all() or np.abs(axis).max() > 1e100:
        raise ValueError("Its axis holds a position that is not a number. Export it again.")
    steps = np.diff(axis)
    if (steps > 0).all():
        return slice(None)
    if (steps < 0).all():
        return slice(None, None, -1)
    if are_just(axis, channels):  # they may come in any order
        return sorted_layout(axis).order
    kept = np.flatnonzero(_outside_overlaps(axis, notes))
    return kept[sorted_layout(axis[kept]).order]


def tidied(reading: Reading, channels: Sequence[float] = ()) -> Reading:
    """As float64 on an ascending axis, with the unit that its values bear out."""
    if not reading.values.size:
        raise ValueError("It holds labels but no spectra.")
    notes = list(reading.notes)
    with np.errstate(invalid="ignore"):  # a signalling NaN warns when it is widened
        axis, values = np.asarray(reading.axis, np.float64), np.asarray(reading.values, np.float64)
    points = ascending_points(axis, notes, channels)
    unit = scaled_unit(reading.signal_unit, values)
    return replace(
        reading, values=values[:, points], axis=axis[points], notes=notes, signal_unit=unit
    )


def _agreed(kinds: Sequence[str | None], names: Sequence[str]) -> str | None:
    """The unit that all have; None if some do not say. A mixture is refused."""
    known = Counter(filter(None, kinds)).most_common()
    if len(known) > 1:
        usual, other = known[0][0], " or ".join(kind for kind, _ in known[1:])
        odd = [name for name, kind in zip(names, kinds, strict=True) if kind not in (usual, None)]
        raise ValueError(
            f"The spectra are not of one kind: {list_some(odd, 10)} in {other}, "
            f"and {known[0][1]} in {usual}. Export them alike, or keep them apart."
        )
    return kinds[0] if all(kinds) else None


def is_near(axis: Array, grid: Array) -> bool:
    """Whether the two have about the same ends, and the same spacing and gaps throughout."""
    if min(len(axis), len(grid)) < 4:
        return False
    ranks = np.interp(axis, grid, np.arange(len(grid)))
    inner = ranks[(axis >= grid[0]) & (axis <= grid[-1])]
    most = max(_MOST_SHIFT, 0.01 * len(grid))
    ends = np.abs(axis[[0, -1]] - grid[[0, -1]]) / np.diff(grid)[[0, -1]]
    alike = abs(len(axis) - len(grid)) <= 2 * most and (ends <= most).all()
    return bool(alike and len(inner) > 1 and np.diff(inner).max() < 1.9)


def _on_one_grid(parts: Sequence[Reading], names: Sequence[str]) -> tuple[Array, Array, list[str]]:
    keys = [part.axis.tobytes() for part in parts]
    model = keys.index(Counter(keys).most_common(1)[0][0])
    grid = parts[model].axis
    check_cells(sum(len(part.values) for part in parts), len(grid))
    moved = {
        k: part
        for k, part in enumerate(parts)
        if keys[k] != keys[model]
        and (len(part.axis) != len(grid) or len(differing_positions(grid, part.axis)))
    }
    if far := [k for k, part in moved.items() if not is_near(part.axis, grid)]:
        raise ValueError(
            f"The axis of {list_some([names[k] for k in far])} "
            f"({describe_axis(parts[far[0]].axis)}) is not that of {names[model]!r} "
            f"({describe_axis(grid)}). Export all spectra on one grid."
        )
    covered, rows = np.ones(len(grid), bool), [part.values for part in parts]
    for k, part in moved.items():
        # Each scan goes on as a line for one step, of which half is used.
        with np.errstate(invalid="ignore", over="ignore"):
            scans = np.pad(part.values.T, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        longer = np.pad(part.axis, 1, "reflect", reflect_type="odd")
        rows[k] = (interpolation(longer, grid)[0] @ scans).T
        covered &= (grid >= longer[:2].mean()) & (grid <= longer[-2:].mean())
    values = np.concatenate(rows)
    if not moved:
        return values, grid, []
    if covered.sum() < 2:
        raise ValueError("The axes of the spectra hardly overlap. Export them on one grid.")
    note = (
        f"The axes differ slightly. Interpolated {list_some([names[k] for k in moved])} onto that "
        f"of {names[model]!r}, and kept {describe_axis(grid[covered])}."
    )
    return values[:, covered], grid[covered], [note]


def stacked(parts: Sequence[Reading], names: Sequence[str]) -> Reading:
    """Tidied readings as one, without their other columns. `names` are for messages."""
    block = _agreed([part.block for part in parts], names)
    axis_unit = _agreed([part.axis_unit for part in parts], names)
    signal_unit = _agreed([part.signal_unit for part in parts], names)
    values, grid, moved = _on_one_grid(parts, names)
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return Reading(values, grid, [], notes + moved, axis_unit, signal_unit, block=block)


def _is_cut(axis: Array, grid: Array) -> bool:
    ends = grid[: len(axis)], grid[-len(axis) :]
    return len(axis) < len(grid) and any(np.array_equal(axis, end) for end in ends)


def stacked_in_place(scans: Sequence[Reading | ValueError], names: Sequence[str]) -> Reading:
    """As `stacked`, but a scan that is unread, cut short or on another axis keeps a row of NaN."""
    if not (read := {k: x for k, x in enumerate(scans) if isinstance(x, Reading)}):
        raise cast(ValueError, scans[0])
    counts = Counter(scan.axis.tobytes() for scan in read.values())
    grid = np.frombuffer(max(counts, key=lambda key: (counts[key], len(key))))
    faults = {k: str(x) for k, x in enumerate(scans) if k not in read}
    for k, scan in read.items():
        axis = scan.axis
        if _is_cut(axis, grid) or not (np.array_equal(axis, grid) or is_near(axis, grid)):
            faults[k] = (
                f"{names[k]}: Its axis ({describe_axis(axis)}) is not that of the others "
                f"({describe_axis(grid)}). It may be cut short; export it again."
            )
    sound = [k for k in read if k not in faults]
    whole = stacked([read[k] for k in sound], [names[k] for k in sound])
    sizes = [len(read[k].values) if k in read else 1 for k in range(len(scans))]
    values = np.full((sum(sizes), len(whole.axis)), np.nan)
    values[np.repeat(np.isin(np.arange(len(scans)), sound), sizes)] = whole.values
    return replace(whole, values=values, notes=[faults[k] for k in sorted(faults)] + whole.notes)
