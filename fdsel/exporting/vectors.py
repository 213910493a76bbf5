"""Made-up rows with fdsel's own results, against which an export or a port is checked."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fdsel.exporting.graph import labels_at
from fdsel.exporting.inputs import GraphInput
from fdsel.numerics.arrays import Array
from fdsel.prediction.linear_steps import Take
from fdsel.prediction.predict import column_labels, column_names, predict_table
from fdsel.prediction.recipe import LEADING, Recipe
from fdsel.prediction.steps import apply_steps

_RESULTS = ("prediction", "lower", "upper", "probability")
CASES = (
    "usual",
    "varied",
    "varied more",
    "scattered",
    "foreign band",
    "spike",
    "ten times too large",
    "missing value",
)
Columns = Mapping[str, Array]


def _usual_curve(recipe: Recipe, k: int, given: GraphInput) -> tuple[Array, Array]:
    """The calibration's mean and deviation, where the recipe knows them."""
    scale = next((x for x in recipe.screen.scales if x.input == k), None)
    if scale is None or given.layout is None or given.item.layout is None:
        return 0.6 + 0.2 * np.sin(np.linspace(0, 7, given.size)), np.full(given.size, 0.05)
    axis, known, center = given.layout.axis, given.item.layout.axis, scale.center.copy()
    for check in recipe.screen.residuals:  # the scale's mean is rounded, which can raise a flag
        steps = [step for step in check.steps if not isinstance(step, LEADING)]
        if check.input == k and all(isinstance(step, Take) for step in steps):
            center[apply_steps(steps, np.arange(len(known))[None])[0]] = check.center
    return np.interp(axis, known, center), np.interp(axis, known, scale.spread)


def _curves(center: Array, spread: Array, read: int, rng: np.random.Generator) -> Array:
    """A row for each of `CASES`. The spike and the hole are in the channel `read`."""
    t = np.linspace(0, 1, len(center))
    waves = rng.normal(size=(len(CASES), 4)) @ np.cos(np.pi * np.arange(4)[:, None] * t) / 2
    waves += 0.01 * rng.normal(size=waves.shape)
    rows = center + np.array([0.001, 0.03, 0.5, *[0.03] * 5])[:, None] * spread * waves
    rows[3] = 1.05 * rows[3] + spread.mean()
    rows[4] += 3 * spread.max() * np.exp(-(((t - 0.6) / 0.04) ** 2))
    rows[5, read] += 10 * spread.max()
    rows[6] *= 10
    rows[7, read] = np.nan
    return rows


def _values(recipe: Recipe, k: int, rng: np.random.Generator) -> Array:
    """The same for a covariate. It is unseen or far out where the curves are too large."""
    if (levels := recipe.layout.items[k].levels) is not None:
        return np.r_[np.arange(6) % len(levels), -1, np.nan]
    columns = [at for at, x in zip(recipe.edges, recipe.features, strict=False) if x.input == k]
    ranges = ((x.low, x.high) for x in recipe.screen.covariates if x.column in columns)
    low, high = next(ranges, (0.0, 1.0))
    return low + (high - low) * np.r_[rng.uniform(0.3, 0.7, 6), 1.6, np.nan]


def made_up_rows(recipe: Recipe, inputs: Sequence[GraphInput]) -> dict[str, Array]:
    """By input, a row for each of `CASES`; without the last if fdsel would fill its hole."""
    rng, rows = np.random.default_rng(0), {}
    for k, given in enumerate(inputs):
        if given.layout is None:
            values = _values(recipe, k, rng)
        else:
            needed = recipe.needed[k]
            read = needed if given.to_item is None else given.to_item.needs(needed, given.size)
            middle = np.searchsorted(read.cumsum(), read.sum() / 2)
            values = _curves(*_usual_curve(recipe, k, given), int(middle), rng)
        rows[given.name] = values[:-1] if recipe.layout.fills else values
    return rows


def _as_output(column: pd.Series, labels: Array | None, coded: bool) -> Array:
    if labels is None:
        return column.to_numpy()
    position = {label: k for k, label in enumerate(labels.tolist())}
    codes = np.array([position.get(label, np.nan) for label in column.astype(object)], float)
    return codes if coded else labels_at(codes, labels)


def expected(
    recipe: Recipe, inputs: Sequence[GraphInput], rows: Columns, level: float, *, coded: bool
) -> dict[str, Array]:
    """What `predict_table` says of the rows, as a graph would. A `coded` class is its position."""
    data, labels = {x.item.name: x.as_data(rows[x.name]) for x in inputs}, column_labels(recipe)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # some rows are spoiled on purpose
        X = data if recipe.layout.table else data[inputs[0].item.name]
        table = predict_table(recipe, X, level)
    return {name: _as_output(table[name], labels.get(name), coded) for name in column_names(recipe)}


def tolerance(column: str) -> float:
    """A check's measure gets more, since a residual is a small difference of large numbers."""
    return 1e-9 if column.startswith(_RESULTS) else 1e-6


def difference(got: Array, wanted: Array) -> float:
    """The largest, as a share of the value, of the median value or of 1, whichever is greatest.

    It is infinite if a flag or a label differs, or if only one of two numbers is NaN.
    """
    if wanted.dtype.kind != "f":
        return 0.0 if (got == wanted).all() else np.inf
    known, sizes = np.isfinite(wanted), np.abs(wanted[np.isfinite(wanted)])
    if not np.array_equal(got[~known], wanted[~known], equal_nan=True):
        return np.inf
    least = max(1.0, float(np.median(sizes))) if known.any() else 1.0
    apart = np.abs(got[known] - wanted[known]) / np.maximum(sizes, least)
    return float(np.nan_to_num(apart, nan=np.inf).max(initial=0))
