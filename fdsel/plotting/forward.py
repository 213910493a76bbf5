"""Plots of a forward selection."""

from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from fdsel.plotting.style import (
    INK,
    MUTED,
    plain,
    prepare,
    step_with,
)
from fdsel.validation.covariate_stability import CovariateStability

_MOST_CANDIDATES = 200
_MOST_BARS = 25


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


def plot_covariate_stability(result: CovariateStability, *, ax: Axes | None = None) -> Axes:
    """A bar for each covariate that was ever chosen; dark for those of the model on all rows."""
    table = result.covariates.query("selected or frequency > 0")
    table = table[table["selected"] | (table.index < _MOST_BARS)]
    ax, places = prepare(ax, "share of refits", ""), range(len(table))
    ax.barh(places, table["frequency"], color=[INK if own else MUTED for own in table["selected"]])
    ax.set_yticks(places, map(plain, table["covariate"]))
    ax.set_xlim(0, 1)
    ax.invert_yaxis()
    return ax
