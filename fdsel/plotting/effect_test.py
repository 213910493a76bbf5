"""The plot of where a covariate acts on the curves."""

from typing import TYPE_CHECKING

import numpy as np

from fdsel.effect.result import EffectResult
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, MUTED, BandMark, Chart, ChartAxis, Line, Mark, Rule, color
from fdsel.plotting.style import axis_scale, with_gaps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _regions(result: EffectResult) -> list[Rule]:
    """A strip for each, or a line for a single point. The first has the label."""
    label = f"p ≤ {result.alpha:g}"
    return [
        Rule((start + end) / 2, MUTED, "" if k else label, upright=True, reach=(end - start) / 2)
        for k, (start, end) in enumerate(result.regions[["start", "end"]].to_numpy())
    ]


def effect_test_chart(result: EffectResult) -> Chart:
    """See `plot_effect_test`."""
    axis, across = result.layout.axis, axis_scale(result.layout)
    marks: list[Mark | Rule] = [*_regions(result), Rule(0)]
    if result.method == "dcor":
        marks.append(Line(*with_gaps(axis, result.statistic.to_numpy())))
        if np.isfinite(result.threshold):
            marks.append(Rule(result.threshold, ACCENT, "threshold", dashed=True))
        return Chart(across, ChartAxis(f"distance correlation with {result.of}"), marks)
    names = result.contrasts or ("",)
    for k, table in enumerate(result.effect.to_numpy().reshape(len(names), -1, 3)):
        x, (effect, low, high) = with_gaps(axis, np.where(np.isfinite(table), table, np.nan).T)
        marks += [BandMark(x, low, color(k), top=high), Line(x, effect, color(k), names[k])]
    label = f"effect of {result.of}, with {100 * (1 - result.alpha):g}% band"
    return Chart(across, ChartAxis(label), marks)


def plot_effect_test(result: EffectResult, *, ax: "Axes | None" = None) -> "Axes":
    """The effect that `effect_test` found, with its simultaneous band and the significant regions.

    For `method="dcor"` it shows the distance correlation and its threshold in place of the effect.
    """
    if not isinstance(result, EffectResult):
        raise TypeError(f"This plot needs a result of effect_test, not a {type(result).__name__}.")
    return draw(effect_test_chart(result), ax)
