"""The diagnostics of a PLS model. Its loadings are drawn by `plot_loadings`."""

from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator

from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, Chart, ChartAxis, Line, Mark, Rule, color
from fdsel.plotting.style import axis_scale, step_with, with_gaps

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LOADINGS = 3


def components_chart(model: BaseEstimator) -> Chart:
    """See `plot_components`."""
    step = step_with(model, "rmsecv_")[0]
    marks: list[Mark | Rule] = [
        Line(step.rmsecv_.index.to_numpy(), step.rmsecv_.to_numpy(), dotted=True),
        Rule(step.n_components_, ACCENT, "this model", upright=True),
    ]
    return Chart(ChartAxis("number of components", whole=True), ChartAxis("tuning RMSE", 0), marks)


def plot_components(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """The error that guided the tuning of a PLS model, against the number of components."""
    return draw(components_chart(model), ax)


def pls_loadings_chart(model: BaseEstimator) -> Chart:
    """Those of the first components, along the axis."""
    step = step_with(model, "vip_")[0]
    lines = [
        Line(*with_gaps(step.layout_.axis, loading), color(k), f"component {k + 1}")
        for k, loading in enumerate(step.loadings_.to_numpy()[:MOST_LOADINGS])
    ]
    return Chart(axis_scale(step.layout_, model), ChartAxis("loading"), [Rule(0), *lines])


def _measure_chart(model: BaseEstimator, attribute: str, label: str) -> Chart:
    step = step_with(model, attribute)[0]
    line = Line(*with_gaps(step.layout_.axis, getattr(step, attribute).to_numpy()))
    return Chart(axis_scale(step.layout_, model), ChartAxis(label, 0), [line, Rule(1, dashed=True)])


def vip_chart(model: BaseEstimator) -> Chart:
    """See `plot_vip`."""
    return _measure_chart(model, "vip_", "VIP")


def plot_vip(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Each channel's importance in the projection of a PLS model, with a line at the average, 1."""
    return draw(vip_chart(model), ax)


def selectivity_chart(model: BaseEstimator) -> Chart:
    """See `plot_selectivity_ratio`."""
    return _measure_chart(model, "selectivity_ratio_", "selectivity ratio")


def plot_selectivity_ratio(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Each channel's variance that goes with a PLS model's prediction, over the rest."""
    return draw(selectivity_chart(model), ax)
