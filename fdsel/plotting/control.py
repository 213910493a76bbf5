"""The control chart of a check."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.options import check_choice
from fdsel.maintenance.control_rules import ACTION, WARNING
from fdsel.maintenance.outcome import CheckResult
from fdsel.numerics.arrays import Array, Mask, spread_rows
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, BLACK, INK, MUTED, Chart, ChartAxis, Dots, Line, Mark, Rule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEMORY = 0.2  # the weight of the newest error in the running mean
_TICKS, _LONGEST_LABEL = 3, 24
_TINY, _HUGE = 0.1, 20  # times the limit


def time_label(time: object) -> str:
    """A date, a number or a name, in short."""
    if isinstance(time, pd.Timestamp):
        return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return f"{time:.10g}" if isinstance(time, float) else str(time)


def sample_dots(x: Array, y: Array, beyond: Mask, names: Array, label: str = "") -> list[Dots]:
    """Those `beyond` a limit stand out, and carry their names."""
    size = 3.5 if len(x) <= 500 else 2
    return [
        Dots(x[~beyond], y[~beyond], INK, size=size),
        Dots(x[beyond], y[beyond], ACCENT, label, "D", size, [*map(str, names[beyond])]),
    ]


def limit_scale(label: str, ratios: Array) -> ChartAxis:
    """For multiples of a limit. It is logarithmic if a few are huge, or most are tiny."""
    far = bool((ratios > _HUGE).any() or np.mean(ratios < _TINY) > 0.5)
    return ChartAxis(f"{label}, over its limit", None if far else 0, log=far)


def control_chart(result: CheckResult, response: str | None, spectra: bool = False) -> Chart:
    """See `plot_control`."""
    table = result.chart
    if response is None:
        response = table["response"].iloc[table["deviation"].notna().argmax()]
    check_choice("response", response, table["response"].unique().tolist())
    table = table[table["response"] == response]
    timed = not np.array_equal(table["time"], table.index + 1)
    if not (spectra := spectra or table["deviation"].isna().all()):
        table = table.dropna(subset="deviation")
    x, names = np.arange(len(table)), table["sample"].to_numpy()
    marks: list[Mark | Rule]
    if spectra:
        y = table["distance"].to_numpy()
        scale = limit_scale("distance from the calibration", y)
        marks = [Rule(1, ACCENT, "limit", dashed=True), *sample_dots(x, y, y > 1, names)]
    else:
        y, marks = table["deviation"].to_numpy(), [Rule(0)]
        scale = ChartAxis(f"error of {response}, over the expected")
        for limit, colour, name in ((WARNING, MUTED, "warning"), (ACTION, ACCENT, "action")):
            marks += [Rule(limit, colour, name, dashed=True), Rule(-limit, colour, dashed=True)]
        running = pd.Series([0.0, *y]).ewm(alpha=_MEMORY, adjust=False).mean().to_numpy()[1:]
        marks += sample_dots(x, y, table["alarm"].to_numpy() != "", names)
        marks.append(Line(x, running, BLACK, "running mean", 1.2))
    times = table["time"].iloc[at := spread_rows(len(table), _TICKS)]
    ticks = {k: time_label(time)[:_LONGEST_LABEL] for k, time in zip(at, times, strict=True)}
    return Chart(ChartAxis("time" if timed else "scan", ticks=ticks), scale, marks)


def plot_control(
    result: CheckResult,
    response: str | None = None,
    *,
    spectra: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each scan's error over the expected one, in the order of time, with limits at 2 and 3.

    A scan that breaks one of the chart's rules stands out.
    With `spectra`, or without numeric references, it is each scan's distance from the calibration
    set instead. Of several responses, the first with references is the default.
    """
    return draw(control_chart(result, response, spectra), ax)
