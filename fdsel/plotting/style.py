"""What all plots share."""

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.curves.layout import Layout
from fdsel.curves.response import is_labels
from fdsel.curves.types import Data, Target
from fdsel.estimator.flattening import leaves
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import segments
from fdsel.plotting.chart import PALETTE, ChartAxis, Colors
from fdsel.validation.steps import find_step

_QUANTITIES = {"nm": "wavelength", "um": "wavelength", "cm-1": "wavenumber"}


def named_axis(name: str, unit: str | None) -> str:
    """The name of an axis with its unit, for people."""
    if name == "argvals":
        name = _QUANTITIES.get(unit or "", "position on the axis")
    return name if not unit or unit.lower() in name.lower() else f"{name} ({unit})"


def axis_scale(layout: Layout, model: BaseEstimator | None = None) -> ChartAxis:
    """The axis of some curves. Where `model` derived them, its input may still know the unit."""
    recipe = getattr(next(leaves(model)), "recipe_", None)
    if recipe is not None and not layout.axis_unit:
        inputs = [item.layout for item in recipe.layout.items if item.layout is not None]
        same = [each for each in inputs if np.isin(layout.axis, each.axis).all()]
        layout = same[0] if len({(x.axis_name, x.axis_unit) for x in same}) == 1 else layout
    return ChartAxis(named_axis(layout.axis_name, layout.axis_unit))


def with_gaps(axis: Array, values: Array) -> tuple[Array, Array]:
    """NaN in each gap of the axis, so that no line is drawn across it."""
    cuts = [segment.start for segment in segments(axis)[1:]]
    return np.insert(axis, cuts, np.nan), np.insert(values, cuts, np.nan, axis=-1)


def across_holes(axis: Array, values: Array) -> tuple[Array, Array]:
    """Each curve's x and y. A hole repeats the value before it, so the line joins what is there."""
    seen = np.isfinite(values)
    before = np.maximum.accumulate(np.where(seen, np.arange(len(axis)), 0), axis=1)
    before = np.maximum(before, seen.argmax(axis=1)[:, None])
    _, (x, y) = with_gaps(axis, np.stack([axis[before], np.take_along_axis(values, before, 1)]))
    return x, y


def step_with(
    model: BaseEstimator, attribute: str, X: "Data | None" = None
) -> tuple[BaseEstimator, Data]:
    """As `find_step`, but a model without such a step is refused."""
    step, seen = find_step(model, attribute, X)
    if step is None:
        name = type(getattr(model, "best_estimator_", model)).__name__
        raise TypeError(f"This plot needs a fitted model with {attribute}, but got {name}.")
    return step, seen


def name_of(y: "Target") -> str:
    """What to call a response."""
    return "y" if (name := getattr(y, "name", None)) is None else str(name)


def color_by(y: "Target | None", rows: Array | slice = slice(None)) -> Colors | None:
    """The colours of some rows; none for more classes than can be told apart."""
    if y is None:
        return None
    values = np.asarray(y).ravel()
    if not is_labels(y):
        return Colors(name_of(y), values[rows].astype(float))
    classes, codes = np.unique(values, return_inverse=True)
    few = len(classes) <= len(PALETTE)
    return Colors(name_of(y), codes[rows], [*map(str, classes)]) if few else None
