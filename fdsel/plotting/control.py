"""The control chart of a check."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fdsel.curves.options import check_choice
from fdsel.maintenance.outcome import CheckResult
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.plotting.style import ACCENT, INK, MUTED, plain, prepare

WARNING, ACTION = 2, 3
_MEMORY = 0.2  # the weight of the newest error in the running mean
_TICKS, _LONGEST_LABEL = 4, 16


def _time_label(time: object) -> str:
    if isinstance(time, pd.Timestamp):
        return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return plain((f"{time:.10g}" if isinstance(time, float) else str(time))[:_LONGEST_LABEL])


def _points(ax: Axes, values: Array, beyond: Array) -> None:
    size = 3.5 if len(values) <= 500 else 1.5
    for rows, color, marker in ((~beyond, INK, "o"), (beyond, ACCENT, "D")):
        ax.plot(np.flatnonzero(rows), values[rows], marker, color=color, markersize=size)


def _errors(ax: Axes, deviations: pd.Series) -> None:
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for limit, color, name in ((WARNING, MUTED, "warning"), (ACTION, ACCENT, "action")):
        for side, label in ((1, name), (-1, None)):
            ax.axhline(side * limit, color=color, linewidth=0.8, linestyle="--", label=label)
    _points(ax, deviations.to_numpy(), deviations.abs().to_numpy() > ACTION)
    running = pd.Series([0.0, *deviations]).ewm(alpha=_MEMORY, adjust=False).mean()[1:]
    ax.plot(running.to_numpy(), color="black", linewidth=1.2, label="running mean")


def plot_control(
    result: CheckResult,
    response: str | None = None,
    *,
    spectra: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Each scan's error over the expected one, in the order of time, with limits at 2 and 3.

    With `spectra`, or without numeric references, it is each scan's distance from the calibration
    set instead. Of several responses, the first with references is the default.
    """
    chart = result.chart
    if response is None:
        response = chart["response"].iloc[chart["deviation"].notna().argmax()]
    check_choice("response", response, chart["response"].unique().tolist())
    chart = chart[chart["response"] == response]
    timed = not np.array_equal(chart["time"], chart.index + 1)
    if spectra or chart["deviation"].isna().all():
        ax = prepare(ax, "time" if timed else "scan", "distance from the calibration / limit")
        ax.axhline(1, color=ACCENT, linewidth=0.8, linestyle="--", label="limit")
        _points(ax, chart["distance"].to_numpy(), chart["distance"].to_numpy() > 1)
        if chart["distance"].max() > 20:
            ax.set_yscale("log")
        else:
            ax.set_ylim(bottom=0)
    else:
        chart = chart.dropna(subset="deviation")
        ax = prepare(ax, "time" if timed else "scan", f"error of {response} / expected")
        _errors(ax, chart["deviation"])
    ticks = spread_rows(len(chart), _TICKS)
    labels = [_time_label(time) for time in chart["time"].iloc[ticks]]
    ax.set_xticks(ticks, labels, fontsize="small")
    ax.legend(fontsize="small", ncols=3, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return ax
