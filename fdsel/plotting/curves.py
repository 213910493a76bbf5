"""Plots along the axis."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.curves.layout import align
from fdsel.curves.read import read_columns
from fdsel.curves.types import CurvesLike, Target
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import (
    ACCENT,
    BLACK,
    BandMark,
    Chart,
    ChartAxis,
    CurveMark,
    Dots,
    Line,
    Mark,
    Rule,
)
from fdsel.plotting.places import interval_marks
from fdsel.plotting.style import (
    across_holes,
    axis_scale,
    color_by,
    named_axis,
    step_with,
    with_gaps,
)
from fdsel.validation.resampling import Stability

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 150


def spectra_chart(
    X: CurvesLike, model: BaseEstimator | None, y: "Target | None", most: int = _MOST_CURVES
) -> Chart:
    """See `plot_spectra`."""
    step = None if model is None else step_with(model, "points_")[0]
    values, layout, _ = read_columns(X, fitted=None if step is None else step.layout_)
    if step is not None and not layout.labelled:
        layout = align(layout, step.layout_, "the model")
    rows = spread_rows(len(values), most)
    curves = across_holes(layout.axis, layout.to_ascending(values[rows]))
    colors = color_by(y, rows)
    marks: list[Mark | Rule] = [CurveMark(*curves, colors=colors)]
    colour = BLACK if colors and colors.classes else ACCENT  # that is also a class's colour
    if (bands := getattr(step, "bands_", None)) is not None:
        widths = bands.loc[bands["width"] > 0, ["center", "width"]].to_numpy()
        marks += [Rule(at, colour, upright=True, reach=width / 2) for at, width in widths]
    marks += [Rule(point, colour, upright=True) for point in getattr(step, "points_", ())]
    return Chart(axis_scale(layout, model), ChartAxis(layout.signal_unit or "signal"), marks)


def plot_spectra(
    X: CurvesLike,
    model: BaseEstimator | None = None,
    y: "Target | None" = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Up to 150 of the curves, coloured by `y`, with a line at each point that `model` chose.

    A filter's width is shaded. Lines run straight across holes.
    """
    return draw(spectra_chart(X, model, y), ax)


def dcor_chart(model: BaseEstimator) -> Chart:
    """See `plot_dcor`."""
    step = step_with(model, "dcor_")[0]
    marks: list[Mark | Rule] = [
        Line(*with_gaps(step.layout_.axis, step.dcor_)),
        Dots(step.points_, step.dcor_[step.positions_], ACCENT, "chosen", size=5),
    ]
    marks += interval_marks(step)
    if np.isfinite(getattr(step, "threshold_", np.nan)):
        marks.append(Rule(step.threshold_, label="threshold", dashed=True))
    return Chart(axis_scale(step.layout_, model), ChartAxis("distance correlation"), marks)


def plot_dcor(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """The distance correlation along the axis, and the chosen points with any threshold.

    A bar through a point of the recursive selector is the interval for its place.
    """
    return draw(dcor_chart(model), ax)


def regression_vector_chart(model: BaseEstimator) -> Chart:
    """See `plot_regression_vector`."""
    step = step_with(model, "regression_vector_")[0]
    slopes = Line(*with_gaps(step.layout_.axis, step.regression_vector_.to_numpy()))
    return Chart(axis_scale(step.layout_, model), ChartAxis("slope"), [Rule(0), slopes])


def plot_regression_vector(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """The slope of a PLS model on each channel."""
    return draw(regression_vector_chart(model), ax)


def stability_chart(
    across: ChartAxis, axis: Array, share: Array, points: Array, chosen: Array
) -> Chart:
    """The `share` of refits along the axis, and the `points` with their `chosen`."""
    axis, share = with_gaps(axis, share)
    marks = [BandMark(axis, 0 * share, top=share), Dots(points, chosen, ACCENT, "chosen", size=5)]
    return Chart(across, ChartAxis("share of refits", 0, 1.05), marks)


def plot_stability(
    result: Stability, *, unit: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """How often each band was chosen, with the points of the model fitted on all rows.

    `unit` is that of the axis, for its label.
    """
    name, chosen = result.frequency.dims[0], result.points[["point", "frequency"]].to_numpy().T
    curve = result.frequency[name].to_numpy(), result.frequency.to_numpy()
    return draw(stability_chart(ChartAxis(named_axis(str(name), unit)), *curve, *chosen), ax)
