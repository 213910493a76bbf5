"""Plots of what a model learnt."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from fdsel.curves.types import Data, Target
from fdsel.plotting.style import (
    ACCENT,
    INK,
    MUTED,
    axis_label,
    color_by,
    plain,
    prepare,
    step_with,
)

_MOST_CANDIDATES = 200


def plot_forward_path(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Each candidate's distance correlation with the residuals as covariates enter."""
    step = step_with(model, "dcor_path_")[0]
    path = step.dcor_path_
    ax = prepare(ax, "covariates in the model", "distance correlation with residuals")
    others = path.max().drop(step.selected_).nlargest(_MOST_CANDIDATES).index
    ax.plot(path[others].to_numpy(), ".-", color=MUTED, linewidth=0.6, alpha=0.6)
    lines = ax.plot(path[step.selected_].to_numpy(), "o-")
    if step.selected_:
        ax.legend(lines, map(plain, step.selected_), fontsize="small")
    ax.set_xticks(range(len(path)))
    return ax


def plot_scores(
    model: BaseEstimator, X: Data, y: "Target | None" = None, *, ax: Axes | None = None
) -> Axes:
    """Samples along the first two directions, coloured by y; or y against the only direction."""
    step, X = step_with(model, "directions_", X)
    scores = np.asarray(step.transform(X))
    if not scores.shape[1]:
        raise ValueError("The model found no direction, so there are no scores to plot.")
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
        color = (INK, ACCENT)[k] if k < 2 else f"C{k}"
        if len(x) <= 40:
            ax.vlines(x, 0, column, color=color, linewidth=0.8)
        ax.plot(x, column, "o" if len(x) <= 40 else "-", color=color, markersize=5, label=name)
    if loadings.shape[1]:
        ax.legend(fontsize="small")
    return ax
