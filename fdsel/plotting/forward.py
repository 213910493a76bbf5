"""Plots of a forward selection."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.plotting.axes import draw
from fdsel.plotting.chart import INK, MUTED, Bars, Chart, ChartAxis, Line, color
from fdsel.plotting.style import step_with
from fdsel.validation.covariate_stability import CovariateStability

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CANDIDATES = 200
_MOST_BARS = 25


def forward_path_chart(model: BaseEstimator) -> Chart:
    """See `plot_forward_path`."""
    step = step_with(model, "dcor_path_")[0]
    path = step.dcor_path_
    others, x = path.max().drop(step.selected_).nlargest(_MOST_CANDIDATES), np.arange(len(path))
    marks = [Line(x, path[name].to_numpy(), MUTED, width=0.7, dotted=True) for name in others.index]
    marks += [
        Line(x, path[name].to_numpy(), color(k), str(name), dotted=True)
        for k, name in enumerate(step.selected_)
    ]
    across = ChartAxis("covariates in the model", whole=True)
    return Chart(across, ChartAxis("distance correlation with residuals"), marks)


def plot_forward_path(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Each candidate's distance correlation with the residuals as covariates enter."""
    return draw(forward_path_chart(model), ax)


def covariate_stability_chart(result: CovariateStability) -> Chart:
    """See `plot_covariate_stability`."""
    table = result.covariates[result.covariates["selected"] | (result.covariates["frequency"] > 0)]
    table = table[table["selected"] | (table.index < _MOST_BARS)]
    shares, chosen = table["frequency"].to_numpy(), table["selected"].to_numpy()
    bars = [
        Bars(shares[rows], np.flatnonzero(rows), shade, label)
        for rows, shade, label in ((chosen, INK, "in this model"), (~chosen, MUTED, "not in it"))
        if rows.any()
    ]
    names = ChartAxis("covariate", names=[*map(str, table["covariate"])])
    return Chart(ChartAxis("share of refits", 0, 1), names, bars)


def plot_covariate_stability(result: CovariateStability, *, ax: "Axes | None" = None) -> "Axes":
    """A bar for each covariate that was ever chosen; dark for those of the model on all rows."""
    return draw(covariate_stability_chart(result), ax)
