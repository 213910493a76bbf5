"""Plots of the directions of a dimension reduction."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from fdsel.curves.options import check_count
from fdsel.curves.read import read_curves
from fdsel.curves.response import any_response
from fdsel.curves.types import Data, Target
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.sdr.index_model import fit_indices
from fdsel.plotting.style import (
    ACCENT,
    INK,
    MUTED,
    axis_label,
    color_by,
    plain,
    prepare,
    step_with,
    with_gaps,
)
from fdsel.validation.resampling import find_step

_MOST_NAMES = 40


def _color(k: int) -> str:
    return (INK, ACCENT)[k] if k < 2 else f"C{k}"


def _scores(model: BaseEstimator, X: Data) -> Array:
    step, seen = step_with(model, "directions_", X)
    if not step.n_components_:
        raise ValueError("The model found no direction, so there is nothing to plot.")
    return np.asarray(step.transform(seen))


def plot_directions(model: BaseEstimator, X: Data, *, ax: Axes | None = None) -> Axes:
    """Each direction along the axis, as the correlation of its scores with each point of X.

    Weights swing wildly between collinear points; correlations do not. If the model selects points
    first, the curves span all that the selector saw, and its points are marked.
    """
    scores = standardize(_scores(model, X))
    selector, seen = find_step(model, "points_", X)
    step, seen = step_with(model, "directions_", X) if selector is None else (selector, seen)
    layout = step.layout_
    values = read_curves(seen, fitted=layout, strict=False).values
    correlations = scores.T @ standardize(values) / len(values)
    ax = prepare(ax, axis_label(layout), "correlation with the direction")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    named = not layout.labelled and len(layout.axis) <= _MOST_NAMES
    if named:
        ax.set_xticks(layout.axis, map(plain, layout.to_ascending(layout.feature_names())))
        ax.set_xlabel("predictor")
    for k, curve in enumerate(correlations):
        style = "o" if named else "-"
        ax.plot(*with_gaps(layout.axis, curve), style, color=_color(k), label=f"direction {k + 1}")
        if selector is not None:
            ax.plot(step.points_, curve[step.positions_], "o", color=_color(k), markersize=4)
    ax.set_ylim(-1.05, 1.05)
    ax.legend(fontsize="small", ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _trend(x: Array, y: Array) -> tuple[Array, Array]:
    """A spline through the points, in the order of x."""
    fit = fit_indices(x[:, None], standardize(y[:, None]), [np.ones((1, 1))])
    order = np.argsort(x)
    return x[order], (y - y.std() * fit.residuals[:, 0])[order]


def plot_response(
    model: BaseEstimator, X: Data, y: Target, *, direction: int = 1, ax: Axes | None = None
) -> Axes:
    """The response against one direction, counted from 1, with a smooth trend.

    Several responses are standardised and drawn together. Classes get a row each.
    """
    check_count("direction", direction)
    scores = _scores(model, X)
    if direction > scores.shape[1]:
        raise ValueError(
            f"direction={direction}, but the model has {scores.shape[1]}. Ask for at most that."
        )
    x, response = scores[:, direction - 1], any_response(y, len(scores))
    columns = response.columns()
    if isinstance(y, pd.DataFrame):
        names = list(y.columns)
    elif response.values.ndim == 1:
        names = [getattr(y, "name", None) or "y"]
    else:
        names = [f"y{k + 1}" for k in range(columns.shape[1])]
    several = len(names) > 1
    ax = prepare(ax, f"direction {direction}", "standardised response" if several else names[0])
    if response.classes is not None:
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(x))
        ax.scatter(x, response.values + jitter, s=14, color=INK, alpha=0.5, linewidths=0)
        ax.set_yticks(range(len(response.classes)), map(plain, response.classes))
        return ax
    for k, column in enumerate((standardize(columns) if several else columns).T):
        ax.scatter(x, column, s=14, color=_color(k), alpha=0.4, linewidths=0)
        ax.plot(*_trend(x, column), color=_color(k))
    if several:
        ax.legend(ax.lines[-len(names) :], map(plain, names), fontsize="small")
    return ax


def plot_scores(
    model: BaseEstimator, X: Data, y: "Target | None" = None, *, ax: Axes | None = None
) -> Axes:
    """Samples along the first two directions, coloured by y; or y against the only direction."""
    scores = _scores(model, X)
    if scores.shape[1] > 1:
        ax = prepare(ax, "direction 1", "direction 2")
        ax.scatter(scores[:, 0], scores[:, 1], s=14, c=color_by(ax, y, len(scores)))
    else:
        ax = prepare(ax, "direction 1", "sample" if y is None else getattr(y, "name", "y"))
        heights = np.arange(len(scores)) if y is None else pd.Series(np.ravel(y))
        ax.scatter(scores[:, 0], heights, s=14, color=INK)
    return ax


def plot_loadings(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """The weight of each point in each direction, scaled so that the largest is 1."""
    step = step_with(model, "directions_")[0]
    loadings = step.loadings_ / step.loadings_.abs().max()
    ax = prepare(ax, axis_label(step.layout_), "relative loading")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    if step.layout_.labelled:
        loadings = loadings.sort_index()
    x = loadings.index if step.layout_.labelled else [plain(name) for name in loadings.index]
    for k, (name, column) in enumerate(loadings.items()):
        color = _color(k)
        if len(x) <= _MOST_NAMES:
            ax.vlines(x, 0, column, color=color, linewidth=0.8)
        ax.plot(
            x, column, "o" if len(x) <= _MOST_NAMES else "-", color=color, markersize=5, label=name
        )
    if loadings.shape[1]:
        ax.legend(fontsize="small")
    return ax
