"""Plots along the axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.base import BaseEstimator

from fdsel.curves.labels import format_point
from fdsel.curves.read import read_curves
from fdsel.curves.types import CurvesLike, Target
from fdsel.numerics.arrays import spread_rows
from fdsel.plotting.style import (
    ACCENT,
    INK,
    MUTED,
    axis_label,
    color_by,
    named_axis,
    prepare,
    step_with,
    with_gaps,
)
from fdsel.validation.resampling import Stability

_MOST_CURVES = 150


def plot_spectra(
    X: CurvesLike,
    model: BaseEstimator | None = None,
    y: "Target | None" = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Up to 150 of the curves, coloured by `y`, with a line at each point that `model` chose."""
    step = None if model is None else step_with(model, "points_")[0]
    curves = read_curves(X, fitted=step and step.layout_)
    ax = prepare(ax, axis_label(curves.layout), curves.layout.signal_unit or "value")
    n = len(curves.values)
    rows = spread_rows(n, _MOST_CURVES)
    axis, values = with_gaps(curves.axis, curves.values[rows])
    lines = [np.column_stack([axis, row]) for row in values]
    ax.add_collection(
        LineCollection(lines, colors=color_by(ax, y, n)[rows], linewidths=0.6, alpha=0.6)
    )
    ax.autoscale_view()
    for point in () if step is None else step.points_:
        ax.axvline(point, color=ACCENT, linewidth=1, alpha=0.8)
    return ax


def plot_dcor(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """The distance correlation along the axis, the threshold if any, and the chosen points."""
    step = step_with(model, "dcor_")[0]
    ax = prepare(ax, axis_label(step.layout_), "distance correlation")
    ax.plot(*with_gaps(step.layout_.axis, step.dcor_), color=INK)
    heights = step.dcor_[step.positions_]
    ax.plot(step.points_, heights, "o", color=ACCENT, markersize=5, label="chosen")
    if hasattr(step, "threshold_"):
        ax.axhline(step.threshold_, color=MUTED, linestyle="--", label="threshold")
    for point, height in list(zip(step.points_, heights, strict=True))[:3]:
        ax.annotate(
            format_point(point), (point, height), (5, 3), textcoords="offset points", size="small"
        )
    ax.margins(y=0.08)
    ax.legend(fontsize="small", ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_regression_vector(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """The slope of a PLS model on each channel."""
    step = step_with(model, "regression_vector_")[0]
    ax = prepare(ax, axis_label(step.layout_), "slope")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(*with_gaps(step.layout_.axis, step.regression_vector_.to_numpy()), color=INK)
    return ax


def plot_stability(result: Stability, *, unit: str | None = None, ax: Axes | None = None) -> Axes:
    """How often each band was chosen, with the points of the model fitted on all rows.

    `unit` is that of the axis, for its label.
    """
    name = result.frequency.dims[0]
    ax = prepare(ax, named_axis(str(name), unit), "share of refits")
    axis, share = with_gaps(result.frequency[name].to_numpy(), result.frequency.to_numpy())
    ax.fill_between(axis, share, step="mid", color=INK, alpha=0.35, linewidth=0)
    ax.plot(result.points["point"], result.points["frequency"], "o", color=ACCENT, markersize=5)
    ax.set_ylim(0, 1.05)
    return ax
