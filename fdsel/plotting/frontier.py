"""The price of each point."""

from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator

from fdsel.curves.options import check_choice
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, Chart, Mark, Rule, Scale, Whiskers
from fdsel.plotting.style import step_with

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def frontier_chart(model: BaseEstimator, against: str, name: str = "") -> Chart:
    """See `plot_frontier`. `name` is that of the response."""
    check_choice("against", against, ("points", "channels"))
    step = step_with(model, "frontier_")[0]
    if hasattr(step, "estimators_"):
        raise ValueError("Each response has its own frontier. Pass one of model.estimators_.")
    if (table := step.frontier_) is None or table.empty:
        raise ValueError("This model has no frontier. Fit it again, on enough samples for folds.")
    by_points, points = against == "points", "points" if step.bands_ is None else "bands"
    size, error, spread = table[[against, "error", "standard_error"]].to_numpy().T
    pls, pls_spread = table.iloc[0][["pls", "pls_standard_error"]]
    marks: list[Mark | Rule] = [
        Rule(pls, reach=pls_spread),
        Rule(pls, label="PLS on the whole spectrum", dashed=True),
        Whiskers(size, error, low=error - spread, high=error + spread, joined=by_points),
        Rule(len(step.points_ if by_points else step.channels_), ACCENT, "this model", True),
    ]
    measure = f"RMSE of {name}" if name else "RMSE"
    if hasattr(step, "classes_"):
        measure = "error (1 - balanced accuracy)"
    across = Scale(f"number of {points if by_points else 'raw channels'}", whole=True)
    return Chart(across, Scale(f"held-out {measure}", 0), marks)


def plot_frontier(
    model: BaseEstimator, *, against: str = "points", ax: "Axes | None" = None
) -> "Axes":
    """A tuned model's held-out error against its "points" or its raw "channels", beside PLS.

    The bars and the band are one standard error.
    """
    return draw(frontier_chart(model, against), ax)
