"""The acceptance plot of an identity model."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.matching import in_rows_of
from fdsel.curves.types import CurvesLike, Target
from fdsel.numerics.arrays import Array
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import BLACK, Chart, ChartAxis, Dots, Line, Mark, color

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def acceptance_chart(table: pd.DataFrame, labels: Array) -> Chart:
    """See `plot_acceptance`. `table` is from `predict_table`, and each of `labels` has a colour."""
    x, y = np.log1p(table[["t2", "q"]].to_numpy()).T
    names, edge = table.index.astype(str).to_numpy(), np.linspace(0, 1, 30)
    marks: list[Mark] = []
    for k, label in enumerate(pd.unique(labels)):
        rows, size = labels == label, 3.5 if len(x) <= 500 else 2
        marks.append(Dots(x[rows], y[rows], color(k), str(label), "o", size, [*names[rows]]))
    marks.append(Line(np.log1p(edge), np.log1p(1 - edge), BLACK, "limit"))
    return Chart(ChartAxis("ln(1 + T²)", low=0), ChartAxis("ln(1 + Q)", low=0), marks)


def plot_acceptance(
    model: BaseEstimator, X: CurvesLike, y: "Target | None" = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Each sample's Q residual against its T², for the nearest class of an identity model.

    Samples under the line are accepted. The colours are those of `y`, or else of the predictions.
    """
    if "t2" not in (table := model.predict_table(X)):
        raise TypeError(f"This plot needs an identity model, but got {type(model).__name__}.")
    labels = table["prediction"] if y is None else in_rows_of(X, y=y)[0]
    return draw(acceptance_chart(table, np.ravel(labels).astype(str)), ax)
