"""Which labels of a table are the axis of its spectra."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from fdsel.curves.labels import Pattern, list_some, split_labels
from fdsel.io.cells import Row, is_number
from fdsel.io.channels import among, are_just, channel_series
from fdsel.io.options import NO_HEADER, READ_ALL, ReadOptions, option
from fdsel.numerics.arrays import Array, Mask

RIVAL_LABELS = 20  # this many of another pattern are a second spectrum
_ISOLATED = 20  # times the usual step


def no_axis(labels: Row) -> ValueError:
    """The error for a table in which nothing gives the positions."""
    return ValueError(
        f"No axis was found among the labels {list_some(labels)}. Label the points by their "
        f"position, like 850 or X850; name the row that does, as in {option('header', 2)}; or pass "
        f"{option('header', NO_HEADER)} to number them."
    )


def _pattern(labels: Row, patterns: list[Pattern | None], prefix: str | None) -> Pattern:
    by_count = Counter(patterns).most_common()
    counts = [(p, count) for p, count in by_count if p and prefix in (None, p[0])][:2]
    if not counts or counts[0][1] < 2:
        raise no_axis(labels)
    if len(counts) > 1 and counts[1][1] >= min(RIVAL_LABELS, counts[0][1]):
        first, second = (f"{count} like {start + '#' + end!r}" for (start, end), count in counts)
        raise ValueError(
            f"Two series of labels could be the spectrum: {first} and {second}. "
            f"Choose by the text before the number, as in {option('prefix', counts[0][0][0])}. "
            f"{READ_ALL}"
        )
    return counts[0][0]


def _refuse_isolated(labels: Row, positions: Array, channels: Sequence[float]) -> None:
    axis = np.unique(positions[~np.isnan(positions)])
    if len(axis) < 8:
        return
    steps = np.diff(axis)
    for end, gap, near, rest in (
        (0, steps[0], steps[1:6], axis[1:]),
        (-1, steps[-1], steps[-6:-1], axis[:-1]),
    ):
        if gap > _ISOLATED * near.max() and not among([axis[end]], channels)[0]:
            raise ValueError(
                f"{labels[np.argmax(positions == axis[end])]!r} is labelled like the spectrum but "
                f"lies far from it. Pass {option('span', (float(rest[0]), float(rest[-1])))} "
                "to keep it out, or a wider span to keep it in."
            )


def _refuse_mistyped(labels: Row, numbers: Array, positions: Array) -> None:
    """A label amid the spectrum that is not read as a point would silently leave a hole."""
    inside = np.flatnonzero(~np.isnan(positions))
    steps = np.diff(positions[inside])
    for at in np.flatnonzero(np.diff(inside) == 2).tolist():
        k, near = inside[at] + 1, np.delete(steps[max(at - 2, 0) : at + 3], min(at, 2))
        between = (numbers[k] - positions[k - 1]) * (positions[k + 1] - numbers[k]) > 0
        hole = len(near) > 1 and np.allclose(near, steps[at] / 2, rtol=0.1, atol=0)
        if hole or (between and numbers[k] not in positions):
            raise ValueError(
                f"{labels[k]!r} fits the axis between {labels[k - 1]!r} and {labels[k + 1]!r}, but "
                "is written differently. Write it like them, or move it out of the spectrum."
            )


def _refuse_lost_end(labels: Row, numbers: Array, positions: Array) -> None:
    """Labels of another pattern that carry the series on, as 1000 nm does after 996, 998."""
    inside = np.flatnonzero(~np.isnan(positions))
    for end, inner, outward in ((inside[0], inside[1:4], -1), (inside[-1], inside[-4:-1][::-1], 1)):
        if len(inner) == 3 and 0 <= (k := end + outward) < len(labels):
            steps = np.diff(np.r_[numbers[k], positions[end], positions[inner]])
            if abs(steps[1]) != 1 and np.allclose(steps, steps[1], rtol=0.01, atol=0):
                raise ValueError(
                    f"{labels[k]!r} fits the axis next to {labels[end]!r}, but is written "
                    "differently. Write it like the others, or rename it."
                )


def _positions(
    labels: Row, decimal: str, options: ReadOptions, notes: list[str]
) -> tuple[Array, Pattern]:
    patterns, numbers = split_labels(labels, decimal)
    known = None if options.prefix else channel_series(labels, decimal, options.channels)
    pattern = known[0] if known else _pattern(labels, patterns, options.prefix)
    positions = numbers.copy()
    if patterns.count(pattern) < np.count_nonzero(~np.isnan(numbers)):
        positions[[each != pattern for each in patterns]] = np.nan
    if (huge := np.abs(positions) > 1e100).any() or np.isnan(positions).all():
        raise no_axis([labels[huge.argmax()]])
    if options.span is None:
        _refuse_isolated(labels, positions, options.channels)
    else:
        positions[(positions < min(options.span)) | (positions > max(options.span))] = np.nan
    if np.isnan(positions).all():
        raise ValueError(f"No label lies in {option('span', options.span)}. Widen it.")
    if not (known and are_just(known[1], options.channels)):
        _refuse_mistyped(labels, numbers, positions)
        if options.span is None and options.prefix is None:
            _refuse_lost_end(labels, numbers, positions)
    last = labels[k := int(np.nanargmax(positions))]
    if is_number(last) and positions[k] > 500 * float(last.replace(",", ".")) > 0:
        notes.append(f"Read labels such as {last!r} as thousands: {positions[k]:g}.")
    return positions, pattern


def find_axis(
    labels: Row, gone: Mask, decimal: str, options: ReadOptions, notes: list[str]
) -> tuple[Array, Pattern]:
    """Each label's position, NaN outside the spectrum and where it is `gone`; and their pattern."""
    positions = np.full(len(labels), np.nan)
    kept = list(compress(labels, ~gone)) if gone.any() else labels
    positions[~gone], pattern = _positions(kept, decimal, options, notes)
    return positions, pattern
