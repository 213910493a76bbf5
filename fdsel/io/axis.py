"""Which labels of a table are the axis of its spectra."""

from collections import Counter

import numpy as np

from fdsel.curves.labels import list_some, split_label
from fdsel.io.cells import THOUSANDS, Row
from fdsel.io.options import ReadOptions, option
from fdsel.numerics.arrays import Array

_RIVAL_LABELS = 20  # this many of another pattern are a second spectrum
_ISOLATED = 20  # times the usual step


def _pattern(
    parts: list[tuple[tuple[str, str], float] | None], prefix: str | None
) -> tuple[str, str]:
    counts = Counter(p[0] for p in parts if p and prefix in (None, p[0][0])).most_common(2)
    if not counts or counts[0][1] < 2:
        raise LookupError
    if len(counts) > 1 and counts[1][1] >= min(_RIVAL_LABELS, counts[0][1]):
        first, second = (f"{count} like {start + '#' + end!r}" for (start, end), count in counts)
        raise ValueError(
            f"Two series of labels could be the spectrum: {first} and {second}. "
            f"Choose by the text before the number, as in {option('prefix', counts[0][0][0])}."
        )
    return counts[0][0]


def _refuse_isolated(labels: Row, positions: Array) -> None:
    axis = np.unique(positions[~np.isnan(positions)])
    if len(axis) < 8:
        return
    steps = np.diff(axis)
    for end, gap, near, rest in (
        (0, steps[0], steps[1:6], axis[1:]),
        (-1, steps[-1], steps[-6:-1], axis[:-1]),
    ):
        if gap > _ISOLATED * near.max():
            raise ValueError(
                f"{labels[np.argmax(positions == axis[end])]!r} is labelled like the spectrum but "
                f"lies far from it. Pass {option('span', (float(rest[0]), float(rest[-1])))} "
                "to keep it out, or a wider span to keep it in."
            )


def find_axis(labels: Row, decimal: str, options: ReadOptions) -> Array:
    """The position of each label, and NaN for those that are not part of the spectrum."""
    with_commas = [label for label in labels if "," in label and label[0].isdigit()]
    if decimal == "." and with_commas and all(map(THOUSANDS.fullmatch, with_commas)):
        labels = [label.replace(",", "") for label in labels]
    parts = [split_label(label) for label in labels]
    try:
        pattern = _pattern(parts, options.prefix)
    except LookupError:
        raise ValueError(
            f"No axis was found among the labels {list_some(labels)}. Label the points by their "
            f"position, like 850 or X850, or name the row that does: {option('header', 2)}."
        ) from None
    numbers = np.array([part[1] if part else np.nan for part in parts])
    positions = np.where([bool(part and part[0] == pattern) for part in parts], numbers, np.nan)
    if options.span is None:
        _refuse_isolated(labels, positions)
    else:
        positions[(positions < min(options.span)) | (positions > max(options.span))] = np.nan
    if not len(inside := np.flatnonzero(~np.isnan(positions))):
        raise ValueError(f"No label lies in span={options.span}. Widen it.")
    for k in np.setdiff1d(np.arange(inside[0] + 1, inside[-1]), inside):
        if (numbers[k] - positions[k - 1]) * (positions[k + 1] - numbers[k]) > 0 and numbers[
            k
        ] not in positions:
            raise ValueError(
                f"{labels[k]!r} fits the axis between {labels[k - 1]!r} and {labels[k + 1]!r}, but "
                "is written differently. Write it like them, or move it out of the spectrum."
            )
    return positions
