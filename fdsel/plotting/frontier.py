"""The price of each point."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.curves.options import check_choice
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, Chart, ChartAxis, Dots, Mark, Rule, Whiskers
from fdsel.plotting.style import step_with
from fdsel.validation.outcome import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLS = "PLS on the whole spectrum"


def frontier_chart(source: BaseEstimator | Evaluation, against: str, name: str = "") -> Chart:
    """See `plot_frontier`. `name` is that of the response."""
    check_choice("against", against, ("points", "channels"))
    validated = isinstance(source, Evaluation)
    step = step_with(source.model if validated else source, "frontier_")[0]
    if hasattr(step, "estimators_") and not validated:
        raise ValueError("Each response has its own frontier. Pass one of model.estimators_.")
    if (table := source.frontier if validated else step.frontier_) is None or table.empty:
        raise ValueError("There is no frontier. Make one with evaluate(..., frontier=True).")
    by_points, points = against == "points", "points" if step.bands_ is None else "bands"
    size, error = table[[against, "error"]].to_numpy().T
    spread, basis = table.get("standard_error", 0 * table["error"]).to_numpy(), "tuning"
    marks: list[Mark | Rule] = []
    if "pls" in table:
        (pls, pls_spread), basis = table.iloc[0][["pls", "pls_standard_error"]], "held-out"
        marks = [Rule(pls, reach=pls_spread), Rule(pls, label=_PLS, dashed=True)]
    marks.append(Whiskers(size, error, low=error - spread, high=error + spread, joined=by_points))
    if not hasattr(step, "estimators_"):
        model_size = len(step.points_ if by_points else step.channels_)
        marks.append(Rule(model_size, ACCENT, "this model", True))
        if validated:
            marks.append(Dots(np.array([model_size]), np.array([source.error]), ACCENT, "", "D", 5))
    measure = f"RMSE of {name}" if name else "RMSE"
    if hasattr(step, "classes_"):
        measure = "error (1 - balanced accuracy)" if "pls" in table else "RMSE of the class scores"
    across = ChartAxis(f"number of {points if by_points else 'raw channels'}", whole=True)
    return Chart(across, ChartAxis(f"{basis} {measure}", 0), marks)


def plot_frontier(
    model: BaseEstimator | Evaluation, *, against: str = "points", ax: "Axes | None" = None
) -> "Axes":
    """A tuned model's error against its "points" or its raw "channels".

    For the result of `evaluate(..., frontier=True)` it is the held-out error, beside PLS, with bars
    and a band of one standard error. For a model it is the tuning's, which is optimistic.
    """
    return draw(frontier_chart(model, against), ax)
