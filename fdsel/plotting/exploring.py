"""The curves as a model sees them, their principal components, and their influence."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.calibration.choices import pretreated_curves
from fdsel.curves.gridding import roughly_filled
from fdsel.curves.read import read_curves
from fdsel.curves.response import check_lengths
from fdsel.curves.types import CurvesLike, Data, Target
from fdsel.numerics.arrays import Array, spread_rows, unit_spread
from fdsel.numerics.pca import principal_axes
from fdsel.plotting.axes import draw
from fdsel.plotting.chart import ACCENT, MUTED, Chart, ChartAxis, Cloud, CurveMark, Dots, Mark, Rule
from fdsel.plotting.control import limit_scale, sample_dots
from fdsel.plotting.style import axis_scale, color_by, step_with, with_gaps
from fdsel.validation.steps import find_step

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES, _MOST_DOTS = 150, 2000
RESIDUAL = "spectral_residual"
EXTREMES = ("leverage", "class_distance", "spectral_scale")


def _pretreated(model: BaseEstimator, X: CurvesLike, most: int) -> tuple[BaseEstimator, Array, int]:
    """The step that models the curves, up to `most` of them as it sees them, and their count."""
    tuned = find_step(model, "pretreatment_")[0] is not None
    step, seen = step_with(model, "pretreatment_" if tuned else "points_", X)
    if hasattr(step, "estimators_"):
        raise ValueError("Each response has its own pretreatment. Pass one of model.estimators_.")
    every = read_curves(seen, fitted=step.layout_, strict=False).values
    values = every[spread_rows(len(every), most)]
    if tuned and getattr(step, "bands_", None) is None:
        allowed = step.recipe_.layout.items[0].allowed
        values = pretreated_curves(step.pretreatment_, values, step.layout_.axis, allowed)
    return step, values, len(every)


def pretreated_chart(
    model: BaseEstimator, X: CurvesLike, y: "Target | None", most: int = _MOST_CURVES
) -> Chart:
    """See `plot_pretreated`."""
    step, values, count = _pretreated(model, X, most)
    axis, values = with_gaps(step.layout_.axis, values)
    colors = color_by(y, spread_rows(count, most))
    marks = [CurveMark(np.broadcast_to(axis, values.shape), values, colors=colors)]
    return Chart(axis_scale(step.layout_, model), ChartAxis("pretreated signal"), marks)


def plot_pretreated(
    model: BaseEstimator, X: CurvesLike, y: "Target | None" = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Up to 150 curves after the model's pretreatment, coloured by `y`."""
    return draw(pretreated_chart(model, X, y), ax)


def pca_charts(
    X: CurvesLike, labels: "list[Target | None]", model: BaseEstimator | None
) -> list[Chart]:
    """See `plot_pca`: the same scores, coloured by each of the `labels`."""
    if model is None:
        every = roughly_filled(X).values
        values, count = every[spread_rows(len(every), _MOST_DOTS)], len(every)
    else:
        _, values, count = _pretreated(model, X, _MOST_DOTS)
    values = values[:, np.isfinite(values).all(axis=0)]
    centered, unit = unit_spread(values - values.mean(axis=0))
    axes, singular = principal_axes(centered, 2)
    scores, shares = np.zeros((2, len(values))), np.zeros(2)  # the rank may be less
    scores[: len(singular)] = unit * (centered @ axes).T
    shares[: len(singular)] = singular**2 / np.sum(centered**2)
    across, up = (ChartAxis(f"PC {k + 1} ({share:.1%})") for k, share in enumerate(shares))
    for y in labels:
        check_lengths(count, count if y is None else len(np.asarray(y)), "y")
    colorings = (color_by(y, spread_rows(count, _MOST_DOTS)) for y in labels)
    return [Chart(across, up, [Cloud(scores[0], scores[1], colors=x)]) for x in colorings]


def plot_pca(
    X: CurvesLike,
    y: "Target | None" = None,
    *,
    model: BaseEstimator | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Up to 2,000 scans on their first two principal components; after a `model`'s pretreatment.

    `y` colours them: a response, or up to ten labels of batches as text.
    """
    return draw(pca_charts(X, [y], model)[0], ax)


def extreme_measure(checks: pd.DataFrame) -> str | None:
    """The column of a `predict_table` that stands for the leverage, if any does."""
    return next((name for name in EXTREMES if name in checks and checks[name].any()), None)


def influence_chart(checks: pd.DataFrame, behind: pd.DataFrame | None = None) -> Chart | None:
    """See `plot_influence`. Both are results of `predict_table`. None if they lack the measures."""
    measure = extreme_measure(checks)
    if measure is None or RESIDUAL not in checks or not checks[RESIDUAL].any():
        return None
    marks: list[Mark | Rule] = [Rule(1, ACCENT, upright=x, dashed=True) for x in (True, False)]
    if behind is not None:
        known = behind[[measure, RESIDUAL]].to_numpy().T
        marks.append(Dots(known[0], known[1], MUTED, "calibration", "x"))
    x, y = checks[[measure, RESIDUAL]].to_numpy().T
    marks += sample_dots(x, y, (x > 1) | (y > 1), checks.index.to_numpy(), "beyond a limit")
    both = pd.concat([checks, behind])
    across, up = (limit_scale(x.replace("_", " "), both[x].to_numpy()) for x in (measure, RESIDUAL))
    return Chart(across, up, marks)


def plot_influence(
    model: BaseEstimator, X: Data, *, calibration: "Data | None" = None, ax: "Axes | None" = None
) -> "Axes":
    """Each scan's spectral residual against its leverage, both as multiples of their limits.

    The scans of the `calibration` set are drawn behind them, in grey.
    """
    behind = None if calibration is None else model.predict_table(calibration)
    if (chart := influence_chart(model.predict_table(X), behind)) is None:
        raise ValueError("This plot needs a model of curves, and the whole of each curve in X.")
    return draw(chart, ax)
