"""Where a scale starts and ends on the page, and its labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.plotting.chart import ChartAxis

_MARGIN = 0.04
_MOST_TICKS = 7
_LOG_FLOOR = 1e-3
_FLAT = 1e-12  # a spread this small, beside the values, is rounding


@dataclass(frozen=True)
class Ruler:
    """A scale from `low` to `high`, which are logarithms if it is `log`."""

    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def shares(self, values: Array | float) -> Array:
        """How far along the values lie."""
        values = np.log10(np.maximum(values, _LOG_FLOOR)) if self.log else np.asarray(values, float)
        return np.asarray((values - self.low) / (self.high - self.low))


def _number(value: float, step: float, largest: float) -> str:
    last = math.floor(math.log10(step) + 1e-9)
    if last >= -4 and largest < 1e7:
        text = f"{round(value, -last) + 0.0:.{max(0, -last)}f}"
    else:
        digits = math.floor(math.log10(largest) + 1e-9) - last + 1
        text = f"{value:.{max(1, digits)}g}".replace("e+", "e").replace("e0", "e")
    return text.replace("e-0", "e-").replace("-", "\N{MINUS SIGN}")


def _steps(span: float, whole: bool) -> Iterator[float]:
    """1, 2 and 5 times a power of ten, from the finest that could do."""
    first = math.floor(math.log10(span / _MOST_TICKS))
    return (
        k * 10.0**power for power in count(max(first, 0) if whole else first) for k in (1, 2, 5)
    )


def _round_ticks(low: float, high: float, whole: bool, room: float) -> dict[float, str]:
    """As many as fit in `room` digits. If no round step does, only the outer two of a finer one."""
    finer: dict[float, str] = {}
    for step in _steps(high - low, whole):
        places = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
        ticks = {at: _number(at, step, max(-low, high, step)) for at in places}
        if len(ticks) < 2:
            break
        width = max(map(len, ticks.values())) + 1.5
        if len(ticks) <= _MOST_TICKS and width <= room * (step / (high - low)):
            return ticks
        if width <= room * ((places[-1] - places[0]) / (high - low)):
            finer = {at: ticks[at] for at in (places[0], places[-1])}
        elif not finer:
            finer = {(at := places[len(places) // 2]): ticks[at]}
    return finer or ticks


def ruler(scale: ChartAxis, values: Array, room: float = math.inf) -> Ruler:
    """For marks at `values`. Labels across the page have only so much `room`, in digits."""
    if scale.names:
        return Ruler(len(scale.names) - 0.5, -0.5, {})
    values = values[np.isfinite(values)]
    values = np.log10(np.maximum(values, _LOG_FLOOR)) if scale.log else values
    values = np.append(values, [end for end in (scale.low, scale.high) if end is not None])
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = _MARGIN * (high - low)
    if high - low <= _FLAT * max(-low, high):
        margin = 1.0 if scale.whole or not high else abs(high) / 10
    low = low - margin if scale.low is None else scale.low
    high = high + margin if scale.high is None else scale.high
    if scale.ticks is not None:
        return Ruler(low, high, dict(scale.ticks))
    if scale.log:  # a power's label is about twice as long as its exponent
        powers = _round_ticks(low, high, True, room / 2)
        ticks = {10.0**k: f"{10.0**k:g}" if k < 4 else f"1e{k:g}" for k in powers}
    else:
        ticks = _round_ticks(low, high, scale.whole, room)
    return Ruler(low, high, ticks, scale.log)
