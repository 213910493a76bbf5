"""The price of each point."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator

from fdsel.curves.options import check_choice
from fdsel.plotting.style import ACCENT, INK, MUTED, prepare, step_with


def plot_frontier(model: BaseEstimator, *, against: str = "points", ax: Axes | None = None) -> Axes:
    """A tuned model's held-out error against its "points" or its raw "channels", beside PLS.

    The bars and the band are one standard error.
    """
    check_choice("against", against, ("points", "channels"))
    step = step_with(model, "frontier_")[0]
    if hasattr(step, "estimators_"):
        raise ValueError("Each response has its own frontier. Pass one of model.estimators_.")
    if (table := step.frontier_) is None or table.empty:
        raise ValueError("This model has no frontier. Fit it again, on enough samples for folds.")
    error = "1 - balanced accuracy" if hasattr(step, "classes_") else "RMSE"
    points = "points" if step.bands_ is None else "bands"
    ax = prepare(ax, points if against == "points" else "raw channels", f"held-out {error}")
    pls, spread = table.iloc[0][["pls", "pls_standard_error"]]
    ax.axhspan(pls - spread, pls + spread, color=MUTED, alpha=0.2, linewidth=0)
    ax.axhline(pls, color=MUTED, linestyle="--", label="PLS on the whole spectrum")
    style = "o-" if against == "points" else "o"
    ax.errorbar(
        table[against], table["error"], table["standard_error"], fmt=style, color=INK, markersize=4
    )
    own = step.points_ if against == "points" else step.channels_
    ax.axvline(len(own), color=ACCENT, linewidth=1, label="this model")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_ylim(bottom=0)
    ax.legend(fontsize="small")
    return ax
