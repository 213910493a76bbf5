"""Finding a model's channels among labels, however few or scattered they are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fdsel.curves.labels import Pattern, split_labels
from fdsel.numerics.arrays import Array, Mask

_ROUNDING = 1e-4  # relative; labels are often written with five digits
_SERIES = 8  # labels; so many are an axis, and not a few titles with a digit


def among(positions: Array | Sequence[float], others: Array | Sequence[float]) -> Mask:
    """Which of `positions` are among the `others`."""
    ours, known = np.asarray(positions, float), np.sort(np.asarray(others, float))
    if not len(known := known[np.isfinite(known)]):
        return np.zeros(len(ours), bool)
    after = np.searchsorted(known, ours).clip(max=len(known) - 1)
    gaps = np.minimum(np.abs(ours - known[after]), np.abs(ours - known[after - 1]))
    return gaps <= _ROUNDING * np.abs(ours)


def holds(positions: Array, channels: Sequence[float]) -> bool:
    """Whether there are channels, and all are among the positions."""
    return bool(channels) and bool(among(channels, positions).all())


def are_just(positions: Array, channels: Sequence[float]) -> bool:
    """Whether the positions are the channels, in any order, and no others."""
    return len(positions) == len(channels) and holds(positions, channels)


def channel_series(
    labels: Sequence[str], decimal: str | None, channels: Sequence[float]
) -> tuple[Pattern, Array] | None:
    """The one pattern whose labels hold every channel, and their positions."""
    if not channels:
        return None
    patterns, numbers = split_labels(labels, decimal)
    counts = Counter(filter(None, patterns))
    longest = max(counts.values(), default=0)
    series = (
        (pattern, numbers[[each == pattern for each in patterns]])
        for pattern, count in counts.items()
        if count >= len(channels) and (count == longest or longest < _SERIES)
    )
    matching = [(pattern, positions) for pattern, positions in series if holds(positions, channels)]
    return matching[0] if len(matching) == 1 else None


def lists_channels(labels: Sequence[str], decimal: str | None, channels: Sequence[float]) -> bool:
    """Whether a row of labels has the channels, and no other position."""
    series = channel_series(labels, decimal, channels)
    return series is not None and are_just(series[1], channels)
