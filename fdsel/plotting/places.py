"""Plots of how sure a place is, and of what each region is worth."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.numerics.arrays import Array
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import (
    ACCENT,
    BLACK,
    INK,
    MUTED,
    PALETTE,
    Chart,
    ChartAxis,
    Dots,
    Line,
    Mark,
    Rule,
    Whiskers,
)
from fdsel.plotting.style import named_axis
from fdsel.validation.importances import Importance
from fdsel.validation.region_verdicts import VERDICTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLORS = dict(zip(VERDICTS, (ACCENT, INK, PALETTE[3], MUTED), strict=True))


def _bars(start: Array, end: Array, height: Array, color: str, label: str) -> Line:
    """A level stroke for each, as one broken line."""
    x = np.column_stack([start, end, np.full(len(start), np.nan)]).ravel()
    return Line(x, np.outer(height, [1, 1, np.nan]).ravel(), color, label)


def interval_marks(step: BaseEstimator) -> list[Mark]:
    """A bar through each point on its curve of distance correlation, if it has `intervals_`."""
    if not len(getattr(step, "intervals_", ())):
        return []
    low, high = step.intervals_[["low", "high"]].to_numpy().T
    return [_bars(low, high, step.dcor_[step.positions_], ACCENT, "95% interval")]


def importance_chart(result: Importance, points: ArrayLike = ()) -> Chart:
    """See `plot_importance`."""
    marks: list[Mark | Rule] = [Rule(0)]
    for verdict, color in reversed(_COLORS.items()):
        table = result.regions[result.regions["verdict"] == verdict]
        start, end, loss, low, high = table[["start", "end", "loss", "low", "high"]].to_numpy().T
        if len(table):
            marks.append(_bars(start, end, loss, color, verdict))
            marks.append(Whiskers((start + end) / 2, loss, color, low=low, high=high))
    if len(at := np.ravel(points)):
        marks.append(Dots(at, np.zeros(len(at)), BLACK, "chosen", marker="x", size=5))
    across = ChartAxis(named_axis(result.axis_name, result.axis_unit))
    return Chart(across, ChartAxis(f"rise in {result.metric}"), marks)


def plot_importance(
    result: Importance, points: ArrayLike = (), *, ax: "Axes | None" = None
) -> "Axes":
    """A bar across each region, at the error that is lost without it, with its 95% interval.

    The colour is the verdict. Any `points`, such as a model's, are marked on the axis.
    """
    return draw(importance_chart(result, points), ax)
