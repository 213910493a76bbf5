"""Plots of held-out predictions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.curves.options import check_choice
from fdsel.plotting.axes import draw, plain, prepare
from fdsel.plotting.chart import BLACK, INK, MUTED, Chart, ChartAxis, Dots, Line, Mark, Rule
from fdsel.plotting.style import named_axis, with_gaps
from fdsel.validation.curve_evaluation import CurveEvaluation
from fdsel.validation.outcome import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def first_repeat(result: Evaluation) -> pd.DataFrame:
    """Averaging over the repeats would make the errors look smaller than they are."""
    return result.predictions[result.predictions["repeat"] == 0]


def _numbers(result: Evaluation) -> pd.DataFrame:
    if result.confusion is not None:
        raise ValueError("This plot is for a numeric response. Use plot_confusion for classes.")
    return first_repeat(result)


def predicted_chart(result: Evaluation, name: str = "") -> Chart:
    """See `plot_predicted`. `name` is that of the response."""
    table = _numbers(result)
    reference = table["reference"].to_numpy()
    ends = np.array([reference.min(), reference.max()])
    marks: list[Mark] = [Line(ends, ends, BLACK, width=0.8)]
    if "pls" in table:
        label = f"PLS, RMSE {format_number(result.pls['rmse'], 3)}"
        marks.append(Dots(reference, table["pls"].to_numpy(), MUTED, label, "x"))
    label = f"this model, RMSE {format_number(result.rmse, 3)}"
    marks.append(Dots(reference, table["prediction"].to_numpy(), label=label))
    return Chart(
        ChartAxis(f"reference {name}".strip()), ChartAxis(f"predicted {name}".strip()), marks
    )


def plot_predicted(result: Evaluation, *, ax: "Axes | None" = None) -> "Axes":
    """Held-out predictions against the reference values, with those of PLS behind."""
    return draw(predicted_chart(result), ax)


def residuals_chart(result: Evaluation, against: str, name: str = "") -> Chart:
    """See `plot_residuals`. `name` is that of the response."""
    check_choice("against", against, ("level", "order"))
    table, order = _numbers(result), result.design.order
    if against == "level":
        x, scale = table["prediction"].to_numpy(), ChartAxis(f"predicted {name}".strip())
    elif order is not None and len(order) == len(table) and "rmsep" not in result.metrics:
        x, scale = order + 1, ChartAxis("step in the series", whole=True)
    else:
        x, scale = table["row"].to_numpy() + 1, ChartAxis("scan, in the order given", whole=True)
    rules = [Rule(k * result.rmse, dashed=bool(k)) for k in (-2, 0, 2)]
    errors = Dots(x, (table["prediction"] - table["reference"]).to_numpy())
    return Chart(scale, ChartAxis(f"predicted minus reference {name}".strip()), [*rules, errors])


def plot_residuals(
    result: Evaluation, *, against: str = "level", ax: "Axes | None" = None
) -> "Axes":
    """Held-out errors, with lines at twice the RMSE.

    They are drawn against the predicted "level", or against the "order" of the rows or the series.
    """
    return draw(residuals_chart(result, against), ax)


def plot_confusion(result: Evaluation, *, ax: "Axes | None" = None) -> "Axes":
    """The confusion matrix: held-out samples per repeat."""
    if result.confusion is None:
        raise ValueError("This plot is for classes. Use plot_predicted for a numeric response.")
    counts, ax = result.confusion.to_numpy(), prepare(ax, "predicted", "reference")
    labels, ticks = [plain(label) for label in result.confusion.index], np.arange(len(counts))
    ax.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    ax.set_xticks(ticks, labels, rotation=45 if len(labels) > 4 else 0)
    ax.set_yticks(ticks, labels)
    for row, column in np.argwhere(counts) if len(counts) <= 20 else ():
        color = "white" if counts[row, column] > counts.max() / 2 else "black"
        ax.text(
            column, row, format_number(counts[row, column]), ha="center", va="center", color=color
        )
    return ax


def error_curve_chart(result: CurveEvaluation) -> Chart:
    """See `plot_error_curve`."""
    along = result.along
    lines = [
        Line(*with_gaps(along.index.to_numpy(), along[name].to_numpy()), shade, name)
        for name, shade in (("mean curve", MUTED), ("model", INK))
    ]
    return Chart(ChartAxis(named_axis(along.index.name, None)), ChartAxis("RMSE", 0), lines)


def plot_error_curve(result: CurveEvaluation, *, ax: "Axes | None" = None) -> "Axes":
    """Where the response is a curve: the held-out error along its axis, and the mean curve's."""
    return draw(error_curve_chart(result), ax)
