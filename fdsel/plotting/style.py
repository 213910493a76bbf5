"""What all plots share."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from sklearn.base import BaseEstimator

from fdsel.curves.layout import Layout
from fdsel.curves.response import is_labels
from fdsel.curves.types import Data, Target
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import segments
from fdsel.validation.resampling import find_step

INK, ACCENT, MUTED = "#1f5f8b", "#d1495b", "#8a939b"
_QUANTITIES = {"nm": "wavelength", "um": "wavelength", "cm-1": "wavenumber"}


def plain(text: object) -> str:
    """Users' text, which Matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def prepare(ax: Axes | None, xlabel: object, ylabel: object) -> Axes:
    """Labelled axes; new ones if none are given."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.set(xlabel=plain(xlabel), ylabel=plain(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def named_axis(name: str, unit: str | None) -> str:
    """The name of an axis with its unit, for people."""
    if name == "argvals":
        name = _QUANTITIES.get(unit or "", "position on the axis")
    return name if not unit or unit.lower() in name.lower() else f"{name} ({unit})"


def axis_label(layout: Layout) -> str:
    """The label for the axis of some curves."""
    return named_axis(layout.axis_name, layout.axis_unit)


def with_gaps(axis: Array, values: Array) -> tuple[Array, Array]:
    """NaN in each gap of the axis, so that no line is drawn across it."""
    cuts = [segment.start for segment in segments(axis)[1:]]
    return np.insert(axis, cuts, np.nan), np.insert(values, cuts, np.nan, axis=-1)


def step_with(
    model: BaseEstimator, attribute: str, X: "Data | None" = None
) -> tuple[BaseEstimator, Data]:
    """As `find_step`, but a model without such a step is refused."""
    step, seen = find_step(model, attribute, X)
    if step is None:
        name = type(getattr(model, "best_estimator_", model)).__name__
        raise TypeError(f"This plot needs a fitted model with {attribute}, but got {name}.")
    return step, seen


def color_by(ax: Axes, y: "Target | None", n: int) -> Array:
    """A colour per sample, with a legend for classes or a colour bar for numbers."""
    if y is None:
        return np.full(n, INK)
    values, name = np.asarray(y).ravel(), plain(getattr(y, "name", None) or "")
    if is_labels(y):
        classes, codes = np.unique(values, return_inverse=True)
        palette = colormaps["tab10"](np.arange(len(classes)) % 10)
        marks = [ax.plot([], [], "s", color=color)[0] for color in palette[:10]]
        ax.legend(marks, map(plain, classes[:10]), title=name, fontsize="small")
        return np.asarray(palette[codes])
    scale = ScalarMappable(Normalize(np.nanmin(values), np.nanmax(values)), "viridis")
    ax.figure.colorbar(scale, ax=ax, label=name, pad=0.02)
    return np.asarray(scale.to_rgba(values.astype(float)))
