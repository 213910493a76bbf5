"""Predictions, intervals and flags of any recipe, for rows and for image cubes."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from fdsel.curves.convert import as_kind
from fdsel.curves.cover import describe_ranges
from fdsel.curves.cubes import OUTPUT
from fdsel.curves.labels import format_position
from fdsel.curves.options import check_range
from fdsel.curves.types import Data, Table, Values
from fdsel.numerics.arrays import Array, Mask, namespace
from fdsel.numerics.portable import any_of, hypot, per_row
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.identity import REJECTED, reason
from fdsel.prediction.imputation_variance import RESTS_ON_FILLING, ImputationVariance
from fdsel.prediction.incomplete import MISSING_VALUES, zero_filled
from fdsel.prediction.intervals import LEVELS, factor_at
from fdsel.prediction.reading import GivenInputs, read_inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import FLAGS
from fdsel.prediction.signal_scale import other_scale, some_rows
from fdsel.prediction.validated import NOT_USEFUL, NOT_VALIDATED

CLIPPED = "clipped"
MARKS = (*FLAGS, CLIPPED, RESTS_ON_FILLING, "accepted")  # false in a row that cannot be judged
_FOREIGN = ("none_of_these", "unusual_spectrum")


def _mean(recipe: Recipe, *inputs: Array) -> Array:
    return recipe.mean(recipe.matrix(inputs))


def _best_class(recipe: Recipe, *inputs: Array) -> Array:
    return recipe.decide(_mean(recipe, *inputs)).astype(np.float64)


def _standard_errors(recipe: Recipe, *inputs: Array) -> Array:
    if recipe.curve is not None:
        return recipe.curve.standard_error(recipe.matrix(inputs))
    features, (head,) = recipe.matrix(inputs), recipe.numbers
    slope = head.mean(features)[:, 0] if head.transform.power == 0 else 1.0
    return (head.transform.unit * slope * head.link_error(features))[:, None]


def _column(values: Values, k: int | slice) -> Values:
    return values[:, k] if isinstance(values, np.ndarray) else values.isel({OUTPUT: k})


def _labelled(values: Values, name: str, labels: Array | list[str | None]) -> Values:
    if isinstance(values, np.ndarray):
        return values
    return values.rename({OUTPUT: name}).assign_coords({name: labels})


def _as_curves(head: CurveHead, values: Values, reading: GivenInputs) -> Values:
    if isinstance(values, np.ndarray):
        return as_kind(values, head.layout, reading.samples)
    return _labelled(values, head.layout.axis_name, head.layout.axis)


def _pixel_labels(labels: Array, codes: Array) -> Array:
    return labels[np.where(np.isnan(codes), -1, codes).astype(np.intp)]


def _class_labels(classes: Array, codes: Values) -> Values:
    if isinstance(codes, np.ndarray):
        if np.isnan(codes).any():  # in a type that keeps whole numbers whole
            return pd.array(classes).take(np.nan_to_num(codes, nan=-1).astype(int), allow_fill=True)
        return classes[codes.astype(np.intp)]
    import xarray as xr

    labels = np.array([*classes.tolist(), np.nan], float if classes.dtype.kind in "iuf" else object)
    lookup = partial(_pixel_labels, labels)
    return xr.apply_ufunc(lookup, codes, dask="parallelized", output_dtypes=[labels.dtype])


def _warn_unless_useful(recipe: Recipe) -> None:
    for head in (head for head in recipe.heads if head.validated.useful is False):
        warnings.warn(
            f"{NOT_USEFUL} at {head.name or 'y'}. Do not rely on its predictions unless a check on "
            "new samples confirms them.",
            stacklevel=4,
        )


def _read(recipe: Recipe, X: Data, owner: str, *, strict: bool = True) -> GivenInputs:
    """The inputs of a prediction. Rows on the wrong scale get a warning that says so."""
    reading = read_inputs(recipe, X, owner, strict=strict)
    if reading.along is None and recipe.screen.scales:
        some = [s.table(some_rows(x)) for s, x in zip(reading.sources, reading.given, strict=True)]
        for cause in other_scale(recipe, some, reading.have):
            warnings.warn(cause, stacklevel=4)
    return reading


def _least_distance(recipe: Recipe, *inputs: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):  # absurd values are far from every class
        return np.asarray(_mean(recipe, *inputs).min(axis=1, keepdims=True))


def class_distance(recipe: Recipe, X: Data, owner: str = "the model") -> Values:
    """Of an identity model: the distance from the nearest class, over its limit."""
    return _column(_read(recipe, X, owner).map(partial(_least_distance, recipe), 1), 0)


def predict(recipe: Recipe, X: Data, owner: str = "the model") -> Values:
    """The response, a column for each of several, the class, or curves in the form of y.

    An identity model gives 1 to accept, and -1 to reject.
    """
    if recipe.identity is not None:
        distance = class_distance(recipe, X, owner)
        signs = 2 * (distance <= 1) - 1
        return signs if isinstance(signs, np.ndarray) else signs.where(distance == distance)
    _warn_unless_useful(recipe)
    reading = _read(recipe, X, owner)
    if recipe.classes is not None:
        codes = reading.map(partial(_best_class, recipe), 1)
        return _class_labels(recipe.classes, _column(codes, 0))
    predicted = reading.map(partial(_mean, recipe), recipe.outputs)
    if recipe.curve is not None:
        return _as_curves(recipe.curve, predicted, reading)
    if not recipe.several:
        return _column(predicted, 0)
    return _labelled(predicted, "response", [head.name for head in recipe.heads])


def _features(recipe: Recipe, *inputs: Array) -> Array:
    return np.array(recipe.matrix(inputs))  # a copy, since the matrix may be X itself


def transform(recipe: Recipe, X: Data, owner: str = "the model") -> Values:
    """What the heads read: a column for each point, band or covariate."""
    features = read_inputs(recipe, X, owner).map(partial(_features, recipe), recipe.edges[-1])
    return features if isinstance(features, np.ndarray) else features.rename({OUTPUT: "feature"})


def predict_proba(recipe: Recipe, X: Data, owner: str = "the model") -> Values:
    """The probability of each class."""
    if recipe.classes is None:
        raise ValueError(f"{owner} predicts a number, so it has no probabilities.")
    _warn_unless_useful(recipe)
    probabilities = _read(recipe, X, owner).map(partial(_mean, recipe), len(recipe.classes))
    return _labelled(probabilities, "class", recipe.classes)


def standard_error(recipe: Recipe, X: Data, owner: str = "the model") -> Values:
    """Of the expected response."""
    reading = read_inputs(recipe, X, owner)
    errors = reading.map(partial(_standard_errors, recipe), recipe.outputs)
    return _as_curves(recipe.curve, errors, reading) if recipe.curve else _column(errors, 0)


def _band(
    head: CurveHead,
    features: Array,
    variance: ImputationVariance | None,
    level: float,
    simultaneous: bool,
) -> tuple[Array, Array, Mask]:
    """The curves, their band's half width, and the rows in which filling makes most of that."""
    mean, half = head.mean(features), head.half_width(features, level, simultaneous)
    xp = namespace(half)
    extra = xp.zeros_like(half)
    if variance is not None:
        extra = variance.added(variance.means, mean, head.half_width(features, level, False), level)
        extra *= factor_at(level, LEVELS, head.simultaneous / head.pointwise) if simultaneous else 1
    return mean, hypot(half, extra), xp.sum(extra**2 - half**2, axis=1) > 0


def _band_ends(
    recipe: Recipe, have: list[Array], level: float, simultaneous: bool, *given: Array
) -> Array:
    assert recipe.curve is not None
    inputs = recipe.filled(given)
    variance = ImputationVariance.of(recipe, have, given, inputs) if recipe.layout.fills else None
    mean, half, _ = _band(recipe.curve, recipe.matrix(inputs), variance, level, simultaneous)
    return np.hstack([mean - half, mean + half])


def predict_band(
    recipe: Recipe, X: Data, level: float, simultaneous: bool, owner: str = "the model"
) -> tuple[Values, Values]:
    """The lower and the upper edge of the prediction band, as curves in the form of y."""
    check_range("level", level, 0.01, 0.9999)
    if recipe.curve is None:
        raise ValueError(f"{owner} predicts no curve. Its intervals are in predict_table().")
    reading, size = read_inputs(recipe, X, owner), recipe.outputs
    _warn_unless_useful(recipe)
    _warn_of_skipped_checks(recipe, reading)
    work = partial(_band_ends, recipe, reading.have, level, simultaneous)
    ends = reading.map(work, 2 * size, fill=False)
    lower, upper = (_column(ends, slice(first, first + size)) for first in (0, size))
    return _as_curves(recipe.curve, lower, reading), _as_curves(recipe.curve, upper, reading)


def _columns(
    recipe: Recipe,
    have: list[Array],
    level: float,
    inputs: Sequence[Array],
    features: Array,
    variance: ImputationVariance | None,
) -> dict[str, Array]:
    xp, columns, rests = namespace(features), {}, per_row(features, False)
    if recipe.identity is not None:
        columns = recipe.identity.columns(features, predicted := recipe.mean(features))
    elif recipe.classes is not None:
        predicted = recipe.mean(features)
        best = recipe.decide(predicted)[:, 0]
        probability = xp.take_along_axis(predicted, best[:, None], axis=1)[:, 0]
        columns = {"prediction": best, "probability": probability}
        if variance is not None:
            rests = variance.sways(recipe, best)
    elif recipe.curve is not None:
        predicted, half, rests = _band(recipe.curve, features, variance, level, False)
        kinds = {"prediction": predicted, "lower": predicted - half, "upper": predicted + half}
        points = [format_position(point) for point in recipe.curve.layout.axis]
        for name, values in kinds.items():
            columns |= {f"{name}_{at}": values[:, k] for k, at in enumerate(points)}
    else:
        predicted = recipe.mean(features)
    for k, (head, interval) in enumerate(zip(recipe.numbers, recipe.screen.intervals, strict=True)):
        mean, suffix = predicted[:, k], f"_{head.name}" if len(recipe.heads) > 1 else ""
        columns[f"prediction{suffix}"] = mean
        extra = None
        if variance is not None:
            half = interval.half_width(head, features, level)
            rests |= (extra := variance.half_width(recipe, k, mean, half, level)) > half
        ends = interval.bounds(head, features, mean, level, extra)
        if head.validated.error is None:
            ends = [per_row(features, np.nan)] * 2
        columns[f"lower{suffix}"], columns[f"upper{suffix}"] = ends
    checked = inputs[: len(recipe.layout.items)]  # a model without inputs gets one, for its length
    columns |= recipe.screen.check(recipe.layout, checked, have, features, predicted)
    if recipe.identity is not None:
        columns["flagged"] = columns["flagged"] | ~columns["accepted"]
    if clipped := [head.clipped(features) for head in recipe.numbers if head.can_clip]:
        flagged, moved = columns.pop("flagged"), any_of(clipped)
        columns |= {CLIPPED: moved, "flagged": flagged | moved}
    if variance is not None:
        flagged, rests = columns.pop("flagged"), rests | variance.lacking
        columns |= {"filled": variance.share, RESTS_ON_FILLING: rests, "flagged": flagged | rests}
    return columns


def table_columns(
    recipe: Recipe, have: list[Array], level: float, *given: Array
) -> dict[str, Array]:
    """The numbers of `predict_table`, from a table per input. An export traces this."""
    with np.errstate(over="ignore", invalid="ignore"):  # absurd values are flagged by their scale
        tables, incomplete = zero_filled(recipe, given)
        inputs = recipe.filled(tables)
        variance = (
            ImputationVariance.of(recipe, have, tables, inputs) if recipe.layout.fills else None
        )
        columns = _columns(recipe, have, level, inputs, recipe.matrix(inputs), variance)
    return incomplete.marked(columns)


def _stacked(recipe: Recipe, have: list[Array], level: float, *given: Array) -> Array:
    return np.array(list(table_columns(recipe, have, level, *given).values()), np.float64).T


def column_names(recipe: Recipe) -> list[str]:
    """The columns of `predict_table`, found by trying the recipe on a blank row."""
    blank = [np.zeros((1, item.size)) for item in recipe.layout.items]
    have = [np.zeros(item.size, bool) for item in recipe.layout.items]
    variance = ImputationVariance.of(recipe, have, blank, blank) if recipe.layout.fills else None
    *names, flagged = _columns(recipe, have, 0.95, blank, np.zeros((1, recipe.edges[-1])), variance)
    return [*names, MISSING_VALUES, flagged]


def column_labels(recipe: Recipe) -> dict[str, Array]:
    """For each column that holds classes, the labels that its codes stand for."""
    if (classes := recipe.classes) is None or recipe.identity is None:
        return {} if classes is None else {"prediction": classes}
    return {"prediction": np.array([*classes.tolist(), REJECTED], object), "nearest": classes}


def _warn_of_skipped_checks(recipe: Recipe, reading: GivenInputs) -> None:
    if any(head.validated.error is None for head in recipe.with_intervals):
        warnings.warn(f"There are no intervals. {NOT_VALIDATED}", stacklevel=4)
    stranger = ", a sample of none of the classes" if recipe.screen.class_models else ""
    for k in dict.fromkeys(check.input for check in recipe.screen.impossible(reading.have)):
        if (layout := recipe.layout.items[k].layout) is not None:
            absent = describe_ranges(layout.axis, recipe.watched[k] & ~reading.have[k])
            warnings.warn(
                f"Not checked: spectral_residual, which needs the whole spectrum; X lacks {absent}."
                f" A foreign band{stranger} or a fault of the instrument can pass unflagged.",
                stacklevel=4,
            )


def predict_table(
    recipe: Recipe,
    X: Data,
    level: float = 0.95,
    owner: str = "the model",
    *,
    unknown: str | None = None,
) -> Table:
    """Predictions with their intervals and flags: a DataFrame, or a Dataset for a cube."""
    check_range("level", level, 0.01, 0.9999)
    if unknown is not None and recipe.classes is None:
        raise ValueError(f"unknown is a label for classes, but {owner} predicts a number. Omit it.")
    reading, names = _read(recipe, X, owner, strict=False), column_names(recipe)
    _warn_unless_useful(recipe)
    _warn_of_skipped_checks(recipe, reading)
    stacked = reading.map(partial(_stacked, recipe, reading.have, level), len(names), fill=False)
    columns = {name: _column(stacked, k) for k, name in enumerate(names)}
    if (classes := recipe.classes) is not None:
        if recipe.identity is not None:
            if "nearest" in columns:
                columns["nearest"] = _class_labels(classes, columns["nearest"])
            classes = np.array([*classes.tolist(), unknown or REJECTED], object)
        elif unknown is not None:
            foreign = sum(columns[name] == 1 for name in _FOREIGN if name in columns) > 0
            codes = columns["prediction"]
            columns["prediction"] = codes + foreign * (len(classes) - codes)
            classes = np.array([*classes.tolist(), unknown], object)
        columns["prediction"] = _class_labels(classes, columns["prediction"])
    columns |= {name: columns[name] == 1 for name in MARKS if name in columns}
    for name in (MISSING_VALUES, "flagged"):  # a masked pixel is NaN in these too
        columns[name] = (columns[name] != 0) | reading.filled_infinities()
    if isinstance(stacked, np.ndarray):
        table = pd.DataFrame(columns, reading.samples)
        if recipe.identity is not None:
            table.insert(2, "reason", [*map(reason, table.to_dict("records"))])
        return table
    import xarray as xr

    return xr.Dataset(columns)
