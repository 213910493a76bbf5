"""Plots of the directions of a dimension reduction."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.options import check_count
from fdsel.curves.read import read_curves
from fdsel.curves.response import any_response
from fdsel.curves.types import Data, Target
from fdsel.numerics.arrays import Array, spread_rows, standardize
from fdsel.numerics.sdr.index_model import fit_indices
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import Chart, ChartAxis, Cloud, Dots, Line, Mark, Rule, Whiskers, color
from fdsel.plotting.pls import pls_loadings_chart
from fdsel.plotting.style import axis_scale, color_by, name_of, step_with, with_gaps
from fdsel.validation.steps import find_step

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMES = 40
_MOST_IN_TREND = 2000


def _scores(model: BaseEstimator, X: Data) -> Array:
    step, seen = step_with(model, "directions_", X)
    if not step.n_components_:
        raise ValueError("The model found no direction, so there is nothing to plot.")
    return np.asarray(step.transform(seen))


def directions_chart(model: BaseEstimator, X: Data) -> Chart:
    """See `plot_directions`."""
    scores = standardize(_scores(model, X))
    selector, seen = find_step(model, "points_", X)
    step, seen = step_with(model, "directions_", X) if selector is None else (selector, seen)
    layout = step.layout_
    values = read_curves(seen, fitted=layout, strict=False).values
    across, marks = axis_scale(layout, model), list[Mark | Rule]([Rule(0)])
    if named := not layout.labelled and len(layout.axis) <= _MOST_NAMES:
        across = ChartAxis("predictor", names=[*layout.to_ascending(layout.feature_names())])
    for k, curve in enumerate(scores.T @ standardize(values) / len(values)):
        kind = Dots if named else Line
        marks.append(kind(*with_gaps(layout.axis, curve), color(k), f"direction {k + 1}"))
        if selector is not None:
            marks.append(Dots(step.points_, curve[step.positions_], color(k), size=4.5))
    return Chart(across, ChartAxis("correlation with the direction", -1.05, 1.05), marks)


def plot_directions(model: BaseEstimator, X: Data, *, ax: "Axes | None" = None) -> "Axes":
    """Each direction along the axis, as the correlation of its scores with each point of X.

    Weights swing wildly between collinear points; correlations do not. If the model selects points
    first, the curves span all that the selector saw, and its points are marked.
    """
    return draw(directions_chart(model, X), ax)


def _trend(x: Array, y: Array) -> tuple[Array, Array]:
    """A spline through the samples, in the order of x."""
    rows = np.argsort(x)[spread_rows(len(x), _MOST_IN_TREND)]
    x, y = x[rows], y[rows]
    fit = fit_indices(x[:, None], standardize(y[:, None]), [np.ones((1, 1))])
    return x, y - y.std() * fit.residuals[:, 0]


def response_chart(model: BaseEstimator, X: Data, y: Target, direction: int) -> Chart:
    """See `plot_response`."""
    check_count("direction", direction)
    scores = _scores(model, X)
    if direction > scores.shape[1]:
        raise ValueError(
            f"direction={direction}, but the model has {scores.shape[1]}. Ask for at most that."
        )
    x, response = scores[:, direction - 1], any_response(y, len(scores))
    columns, across = response.columns(), ChartAxis(f"score on direction {direction}")
    if isinstance(y, pd.DataFrame):
        names = [*map(str, y.columns)]
    elif response.values.ndim == 1:
        names = [name_of(y)]
    else:
        names = [f"y{k + 1}" for k in range(columns.shape[1])]
    if response.classes is not None:
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(x))
        rows = ChartAxis(names[0], names=[*map(str, response.classes)])
        return Chart(across, rows, [Cloud(x, response.values + jitter)])
    several, marks = len(names) > 1, list[Mark]()
    for k, column in enumerate((standardize(columns) if several else columns).T):
        label = names[k] if several else ""
        marks += [Cloud(x, column, color(k)), Line(*_trend(x, column), color(k), label)]
    return Chart(across, ChartAxis("standardised response" if several else names[0]), marks)


def plot_response(
    model: BaseEstimator, X: Data, y: Target, *, direction: int = 1, ax: "Axes | None" = None
) -> "Axes":
    """The response against one direction, counted from 1, with a smooth trend.

    Several responses are standardised and drawn together. Classes get a row each.
    """
    return draw(response_chart(model, X, y, direction), ax)


def scores_chart(model: BaseEstimator, X: Data, y: "Target | None") -> Chart:
    """See `plot_scores`."""
    scores, across = _scores(model, X), ChartAxis("score on direction 1")
    if scores.shape[1] > 1:
        cloud = Cloud(scores[:, 0], scores[:, 1], colors=color_by(y))
        return Chart(across, ChartAxis("score on direction 2"), [cloud])
    if y is not None:
        return response_chart(model, X, y, 1)
    return Chart(
        across, ChartAxis("sample", whole=True), [Cloud(scores[:, 0], np.arange(len(scores)))]
    )


def plot_scores(
    model: BaseEstimator, X: Data, y: "Target | None" = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Samples along the first two directions, coloured by y; or y against the only direction."""
    return draw(scores_chart(model, X, y), ax)


def loadings_chart(model: BaseEstimator) -> Chart:
    """See `plot_loadings`."""
    if find_step(model, "vip_")[0] is not None:
        return pls_loadings_chart(model)
    step = step_with(model, "directions_")[0]
    loadings = step.loadings_ / step.loadings_.abs().max()
    x, few = np.arange(len(loadings)), len(loadings) <= _MOST_NAMES
    across = ChartAxis("predictor", names=[*map(str, loadings.index)] if few else ())
    if step.layout_.labelled:
        loadings = loadings.sort_index()
        x, across = loadings.index.to_numpy(), axis_scale(step.layout_, model)
    marks: list[Mark | Rule] = [Rule(0)]
    for k, (name, column) in enumerate(loadings.items()):
        series = x, (y := column.to_numpy()), color(k), str(name)
        marks.append(Whiskers(*series, low=y.clip(max=0), high=y.clip(0)) if few else Line(*series))
    return Chart(across, ChartAxis("relative loading"), marks)


def plot_loadings(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """The weight of each point in each direction, scaled so that the largest is 1.

    For a PLS model, the loadings of its first three components.
    """
    return draw(loadings_chart(model), ax)
