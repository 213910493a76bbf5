"""Plots of the terms of an additive model."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from sklearn.base import BaseEstimator

from fdsel.curves.labels import format_point
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.plotting.style import INK, MUTED, axis_label, plain, prepare, step_with, with_gaps
from fdsel.prediction.reading import read_inputs

_MOST_CURVES, _COLUMNS = 200, 3


def _draw_effect(table: pd.DataFrame, name: object, ax: Axes | None) -> Axes:
    kind, x = table.index.name, table.index.to_numpy()
    ax = prepare(ax, f"{name}, {kind}" if kind == "leading score" else name, "effect")
    if kind == "level":
        crowded = sum(len(str(level)) + 1 for level in x) > 35
        ax.set_xticks(np.arange(len(x)), map(plain, x), rotation=90 if crowded else 0)
        x = np.arange(len(x))
    style = {"value": "-", "level": "o"}.get(kind, ".")
    if "lower" not in table:
        ax.legend(ax.plot(x, table.to_numpy(), style), map(plain, table.columns), fontsize="small")
        return ax
    if kind == "value":
        ax.fill_between(x, table["lower"], table["upper"], color=INK, alpha=0.2, linewidth=0)
    else:
        ax.vlines(x, table["lower"], table["upper"], color=INK, alpha=0.3)
    ax.plot(x, table["effect"], style, color=INK)
    return ax


def plot_effect(
    model: BaseEstimator,
    X: Data,
    term: Hashable,
    *,
    point: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The partial effect of a covariate (by name) or a point (by position), with its 95% band.

    For a curve that entered forward selection through points, `point` picks one of them.
    """
    if point is not None:
        step, X = step_with(model, "point_effect", X)
        table = step.point_effect(X, term, point)
        return _draw_effect(table, f"{term} at {format_point(point)}", ax)
    step, X = step_with(model, "partial_effect", X)
    name = format_point(term) if hasattr(step, "points_") and isinstance(term, float) else term
    return _draw_effect(step.partial_effect(X, term), name, ax)


def plot_beta(
    model: BaseEstimator,
    name: Hashable,
    *,
    level: float = 0.95,
    simultaneous: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The coefficient function of a curve that entered forward selection linearly, with its band.

    The options are those of `beta_band`.
    """
    step = step_with(model, "selected_")[0]
    beta = step.beta(name).to_numpy()
    layout = step.recipe_.layout.items[step.selected_.index(name)].layout
    ax = prepare(ax, axis_label(layout), f"beta(t) of {name}")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(*with_gaps(layout.axis, beta), color=INK)
    if step.terms_ is not None and name not in step.curve_points_:  # format 1 kept no bands
        band = step.beta_band(name, level=level, simultaneous=simultaneous)
        axis, edges = with_gaps(layout.axis, band[["lower", "upper"]].to_numpy().T)
        label = f"{100 * level:g}% {'simultaneous' if simultaneous else 'pointwise'} band"
        ax.fill_between(axis, *edges, color=INK, alpha=0.2, linewidth=0, label=label)
        ax.legend(fontsize="small", frameon=False)
    return ax


def _draw_curves(step: BaseEstimator, X: Data, index: int, effects: Array, *, ax: Axes) -> Axes:
    """The curves in the colour of their effect, which suits any form."""
    item = step.recipe_.layout.items[index]
    values = read_inputs(step.recipe_, X, type(step).__name__).tables()[index]
    rows = np.argsort(effects)[spread_rows(len(effects), _MOST_CURVES)]
    axis, curves = with_gaps(item.layout.axis, values[rows])
    ax = prepare(ax, axis_label(item.layout), item.name)
    lines = LineCollection(
        [np.column_stack([axis, curve]) for curve in curves],
        array=effects[rows],
        cmap="coolwarm",
        norm=CenteredNorm(),
        linewidths=0.8,
    )
    ax.add_collection(lines)
    ax.autoscale_view()
    ax.figure.colorbar(lines, ax=ax, label="effect", pad=0.02)
    return ax


def _panels(step: BaseEstimator, X: Data) -> list[Callable[..., Axes]]:
    panels: list[Callable[..., Axes]] = []
    points, items = getattr(step, "curve_points_", {}), step.recipe_.layout.items
    effects = step.contributions(X).to_numpy()
    for k, item in enumerate(items):
        if item.name in points:
            panels += [partial(plot_effect, step, X, item.name, point=t) for t in points[item.name]]
            continue
        panels.append(partial(plot_effect, step, X, item.name))
        if item.kind == "curve" and effects.shape[1] == len(items):
            panels[-1] = partial(_draw_curves, step, X, k, effects[:, k])
            with suppress(ValueError):  # only a linear curve has one
                step.beta(item.name)
                panels[-1] = partial(plot_beta, step, item.name)
    return panels


def plot_effects(model: BaseEstimator, X: Data) -> list[Axes]:
    """A new figure with every term of a forward or additive model, in the view that suits it.

    Scalars, angles, factors, blocks and a curve's points get `plot_effect`, and a linear curve
    gets `plot_beta`. The curves of a smooth term are drawn in the colour of their effect.
    """
    import matplotlib.pyplot as plt

    step, X = step_with(model, "contributions", X)
    if not (panels := _panels(step, X)):
        raise ValueError("The model has no terms, so there are no effects to plot.")
    rows, columns = -(-len(panels) // _COLUMNS), min(len(panels), _COLUMNS)
    figure = plt.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    return [draw(ax=figure.add_subplot(rows, columns, k + 1)) for k, draw in enumerate(panels)]
