"""Plots of held-out predictions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fdsel.plotting.style import INK, MUTED, plain, prepare
from fdsel.validation.outcome import Evaluation


def _first_repeat(result: Evaluation) -> pd.DataFrame:
    """Averaging over the repeats would make the errors look smaller than they are."""
    if result.confusion is not None:
        raise ValueError("This plot is for a numeric response. Use plot_confusion for classes.")
    return result.predictions[result.predictions["repeat"] == 0]


def plot_predicted(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Held-out predictions against the reference values, with those of PLS behind."""
    table, ax = _first_repeat(result), prepare(ax, "reference", "predicted")
    ends = [table["reference"].min(), table["reference"].max()]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    if "pls" in table:
        label = f"PLS, RMSE {result.pls['rmse']:.3g}"
        ax.plot(table["reference"], table["pls"], "x", color=MUTED, markersize=4, label=label)
    label = f"this model, RMSE {result.rmse:.3g}"
    ax.plot(table["reference"], table["prediction"], "o", color=INK, markersize=3.5, label=label)
    ax.legend(fontsize="small")
    return ax


def plot_residuals(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Held-out errors against the predictions, with lines at twice the RMSE."""
    table, ax = _first_repeat(result), prepare(ax, "predicted", "predicted - reference")
    for multiple in (-2, 0, 2):
        ax.axhline(
            multiple * result.rmse, color=MUTED, linewidth=0.8, linestyle="--" if multiple else "-"
        )
    errors = table["prediction"] - table["reference"]
    ax.plot(table["prediction"], errors, "o", color=INK, markersize=3.5)
    return ax


def plot_confusion(result: Evaluation, *, ax: Axes | None = None) -> Axes:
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
        ax.text(column, row, f"{counts[row, column]:.4g}", ha="center", va="center", color=color)
    return ax
