"""Plots of the terms of an additive model."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.labels import format_point
from fdsel.curves.types import Data
from fdsel.numerics.arrays import spread_rows
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import (
    BandMark,
    Chart,
    ChartAxis,
    Colors,
    CurveMark,
    Dots,
    Line,
    Mark,
    Rule,
    Whiskers,
    color,
)
from fdsel.plotting.style import across_holes, axis_scale, named_axis, step_with, with_gaps
from fdsel.prediction.reading import read_inputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES, _MOST_SLICES, _COLUMNS = 200, 25, 3


def _curves_chart(values: pd.Series, name: object, what: str) -> Chart:
    """Curves along the response's axis, each in the colour of its value of the covariate."""
    kind, along = values.index.names
    axis = values.index.levels[1].to_numpy()
    rows = spread_rows(len(values) // len(axis), _MOST_SLICES)
    labels = values.index.get_level_values(0)[:: len(axis)][rows]
    curves = values.to_numpy().reshape(-1, len(axis))[rows]
    if kind in ("level", "column"):
        colors = Colors(str(name), np.arange(len(rows)), [*map(str, labels)])
    else:
        colors = Colors(f"{name}, {kind}" if kind != "value" else str(name), labels.to_numpy())
    marks: list[Mark | Rule] = [Rule(0), CurveMark(*across_holes(axis, curves), colors=colors)]
    return Chart(ChartAxis(named_axis(along, None)), ChartAxis(f"{what} of {name}"), marks)


def _coefficient_chart(table: pd.DataFrame, name: Hashable) -> Chart:
    """For a curve as the response: a line with its band, or one for each level."""
    if table.index.nlevels > 1 and table.index.names[0] != "level":
        return _curves_chart(table["beta"], name, "beta")
    marks: list[Mark | Rule] = [Rule(0)]
    parts = table.groupby("level", sort=False) if table.index.nlevels > 1 else [("", table)]
    for k, (label, part) in enumerate(parts):
        x, (y, low, high) = with_gaps(part.index.get_level_values(-1).to_numpy(), part.to_numpy().T)
        marks += [BandMark(x, low, color(k), top=high), Line(x, y, color(k), str(label))]
    along = ChartAxis(named_axis(table.index.names[-1], None))
    return Chart(along, ChartAxis(f"beta(t) of {name}"), marks)


def effect_chart(table: pd.DataFrame, name: object) -> Chart:
    """Of what `partial_effect` gives for the term `name`."""
    if table.index.nlevels > 1:
        return _curves_chart(table["effect"], name, "effect")
    kind, x = table.index.name, table.index.to_numpy()
    across = ChartAxis(f"{name}, {kind}" if kind == "leading score" else str(name))
    if kind == "level":
        across, x = ChartAxis(str(name), names=[*map(str, x)]), np.arange(len(x))
    marks: list[Mark]
    if "lower" not in table:
        shape, each = Line if kind == "value" else Dots, enumerate(table.items())
        marks = [shape(x, values.to_numpy(), color(k), str(label)) for k, (label, values) in each]
    else:
        y, low, high = table[["effect", "lower", "upper"]].to_numpy().T
        marks = [Whiskers(x, y, low=low, high=high)]
        if kind == "value":
            marks = [BandMark(x, low, top=high), Line(x, y)]
    return Chart(across, ChartAxis("effect"), marks)


def _point_chart(step: BaseEstimator, X: Data, name: Hashable, point: float) -> Chart:
    return effect_chart(step.point_effect(X, name, point), f"{name} at {format_point(point)}")


def plot_effect(
    model: BaseEstimator,
    X: Data,
    term: Hashable,
    *,
    point: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The partial effect of a covariate (by name) or a point (by position), with its 95% band.

    For a curve that entered forward selection through points, `point` picks one of them.
    """
    if point is not None:
        return draw(_point_chart(*step_with(model, "point_effect", X), term, point), ax)
    step, X = step_with(model, "partial_effect", X)
    name = format_point(term) if hasattr(step, "points_") and isinstance(term, float) else term
    return draw(effect_chart(step.partial_effect(X, term), name), ax)


def _beta_chart(
    model: BaseEstimator, name: Hashable, level: float = 0.95, simultaneous: bool = True
) -> Chart:
    step = step_with(model, "selected_")[0]
    if step.recipe_.curve is not None:
        table = step.beta_band(name, level=level, simultaneous=simultaneous)
        return _coefficient_chart(table, name)
    beta = step.beta(name).to_numpy()
    layout = step.recipe_.layout.items[step.selected_.index(name)].layout
    marks: list[Mark | Rule] = [Rule(0), Line(*with_gaps(layout.axis, beta))]
    if step.terms_ is not None and name not in step.curve_points_:  # format 1 kept no bands
        band = step.beta_band(name, level=level, simultaneous=simultaneous)
        axis, (low, high) = with_gaps(layout.axis, band[["lower", "upper"]].to_numpy().T)
        label = f"{100 * level:g}% {'simultaneous' if simultaneous else 'pointwise'} band"
        marks.append(BandMark(axis, low, label=label, top=high))
    return Chart(axis_scale(layout, model), ChartAxis(f"beta(t) of {name}"), marks)


def plot_beta(
    model: BaseEstimator,
    name: Hashable,
    *,
    level: float = 0.95,
    simultaneous: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The coefficient function of a curve that entered forward selection linearly, with its band.

    The options are those of `beta_band`. Where the response is a curve, it takes any linear
    covariate, and draws a surface as slices along the response's axis, without their bands.
    """
    return draw(_beta_chart(model, name, level, simultaneous), ax)


def _has_beta(step: BaseEstimator, name: Hashable) -> bool:
    try:
        step.beta(name)
    except ValueError:  # only a linear curve has one
        return False
    return True


def term_charts(
    model: BaseEstimator, X: Data, most_curves: int = _MOST_CURVES
) -> Iterator[tuple[Hashable, Chart]]:
    """See `plot_effects`. Each comes with the name of its term."""
    step, X = step_with(model, "contributions", X)
    points, items = getattr(step, "curve_points_", {}), step.recipe_.layout.items
    effects = step.contributions(X).to_numpy()
    for k, item in enumerate(items):
        if (name := item.name) in points:
            yield from ((name, _point_chart(step, X, name, at)) for at in points[name])
        elif step.recipe_.curve is not None and _has_beta(step, name):
            yield name, _beta_chart(model, name)
        elif item.kind != "curve" or effects.shape[1] != len(items):
            yield name, effect_chart(step.partial_effect(X, name), name)
        elif _has_beta(step, name):
            yield name, _beta_chart(model, name)
        else:
            values = read_inputs(step.recipe_, X, type(step).__name__).tables()[k]
            rows = np.argsort(effects[:, k])[spread_rows(len(effects), most_curves)]
            colors = Colors("effect", effects[rows, k], centered=True)
            curves = CurveMark(*across_holes(item.layout.axis, values[rows]), colors=colors)
            yield name, Chart(axis_scale(item.layout, model), ChartAxis(str(name)), [curves])


def plot_effects(model: BaseEstimator, X: Data) -> list["Axes"]:
    """A new figure with every term of a forward or additive model, in the view that suits it.

    Scalars, angles, factors, blocks and a curve's points get `plot_effect`, and a linear curve
    gets `plot_beta`. The curves of a smooth term are drawn in the colour of their effect.
    """
    import matplotlib.pyplot as plt

    if not (charts := [chart for _, chart in term_charts(model, X)]):
        raise ValueError("The model has no terms, so there are no effects to plot.")
    rows, columns = -(-len(charts) // _COLUMNS), min(len(charts), _COLUMNS)
    figure = plt.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    return [draw(panel, figure.add_subplot(rows, columns, k + 1)) for k, panel in enumerate(charts)]
