"""The recipe in a model file. The keywords here are the format, and never change."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.numerics.regression.functions import Ensemble, GaussianProcess, LinearModel, Part
from fdsel.persistence.fields import (
    COLUMNS,
    FLAG,
    INDICES,
    INTEGER,
    LABELS,
    NAME,
    NUMBER,
    NUMBERS,
    ROWS,
    TEXT,
    Field,
    kind,
    kinds,
    list_of,
    one_of,
    optional,
    record,
    shared,
)
from fdsel.persistence.values import Json
from fdsel.prediction import checks, steps, terms
from fdsel.prediction.heads import ClassHead, Head, NumberHead, Uncertainty
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Features, Input, Inputs, Optics
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.restraint import Restraint
from fdsel.prediction.screen import Screen
from fdsel.prediction.soundness import check_recipe
from fdsel.prediction.transform import Transform

DEFINITIONS: dict[str, Json] = {}
_shared = partial(shared, DEFINITIONS)


def _layout(axis: Any, order: Any, **details: Any) -> Layout:
    return Layout(axis, np.arange(len(axis)) if order is None else order, **details)


_ORDER = optional(INDICES)
_AXIS = record(
    _layout,
    "The ascending positions. In fit, column order[k] held positions[k]; null if it was column k.",
    positions=("axis", NUMBERS),
    order=replace(_ORDER, write=lambda x: _ORDER.write(x if (np.diff(x) < 0).any() else None)),
    container=("kind", one_of("array", "frame", "xarray", "grid", "basis")),
    name=("axis_name", TEXT),
    labelled=FLAG,
    labels=("names", optional(list_of(TEXT, list))),
    unit=("axis_unit", optional(TEXT)),
    signal_unit=optional(TEXT),
)
_SUM = record(
    steps.Run,
    "x[start : start + len(weights)] @ weights + offset",
    start=INTEGER,
    weights=NUMBERS,
    offset=NUMBER,
)
_SUMS = kind(steps.LinearMap, "One output per sum.", sums=("runs", list_of(_SUM)))
_OPTICS = record(
    Optics,
    "The input is the readings of filters. From a spectrum x on this axis, each is one sum.",
    axis=("layout", _AXIS),
    filters=("weights", _SUMS[1]),
)
_INPUT = record(
    Input,
    "One input. A factor becomes the position of its label among the levels, or -1.",
    name=NAME,
    kind=one_of("curve", "multivariate", "scalar", "factor"),
    axis=("layout", optional(_AXIS)),
    levels=optional(list_of(TEXT, partial(np.array, dtype=object))),
    ignored=INDICES,
    optics=optional(_OPTICS),
)
_LAYOUT = record(
    Inputs,
    "The inputs; for a table of covariates, also all the columns that it had in fit.",
    inputs=("items", list_of(_INPUT)),
    table=FLAG,
    columns=("names", optional(list_of(NAME))),
    named=FLAG,
)

_STEP = kinds(
    take=kind(steps.Take, "x[columns]", columns=INDICES),
    sums=_SUMS,
    scatter=kind(
        steps.CorrectScatter,
        "SNV: (x - mean(x)) / std(x). With a reference r, MSC: (x - a) / b, where x ~ a + b r.",
        reference=optional(NUMBERS),
    ),
    average=kind(steps.Average, "The mean of each `count` adjacent columns.", count=INTEGER),
    derivative=kind(
        steps.Differentiate,
        "The derivative of the whole curve, from `size` B-splines or in a window of that size.",
        positions=("axis", NUMBERS),
        ignored=INDICES,
        method=one_of("bspline", "savgol", "finite"),
        order=INTEGER,
        size=INTEGER,
        degree=INTEGER,
    ),
)
_STEPS = list_of(_shared("step", _STEP))
_FEATURES = record(
    Features,
    "Columns of the feature matrix: the steps, applied to one input in the order of its positions.",
    input=INTEGER,
    steps=_STEPS,
    curves=FLAG,
    name=NAME,
)

_LINEAR = kind(
    LinearModel,
    "Output k is (x - center) @ slopes[k] + level[k].",
    center=NUMBERS,
    slopes=COLUMNS,
    level=NUMBERS,
)
_LINE = _shared("line", _LINEAR[1])
_STRAIGHT = kind(terms.LinearTerm, "z = (x - center) / scale", center=NUMBER, scale=NUMBER)
_TERM = kinds(
    straight=_STRAIGHT,
    smooth=kind(
        terms.SmoothTerm,
        "z, then max(z - knots, 0)^3 @ delta - offset[0] - z offset[1].",
        straight=("line", _STRAIGHT[1]),
        knots=NUMBERS,
        delta=ROWS,
        offset=ROWS,
    ),
    cyclic=kind(
        terms.CyclicTerm,
        "sqrt(2) times the sines, then the cosines, of 2 pi k x / period; less the center.",
        period=NUMBER,
        center=NUMBERS,
    ),
    factor=kind(terms.FactorTerm, "The level's row; zeros for an unseen level.", effects=ROWS),
)
_PROCESS = kind(
    GaussianProcess,
    "The line plus ((1 + d + d^2 / 3) exp(-d)) @ weights, where d holds the distances from "
    "(x - center) @ projection to the anchors.",
    line=_LINE,
    projection=ROWS,
    anchors=ROWS,
    weights=ROWS,
)
_PART = record(
    Part,
    "The function of x[columns].",
    columns=INDICES,
    function=kinds(linear=_LINEAR, gaussian_process=_PROCESS),
)
_FUNCTION = kinds(
    linear=_LINEAR,
    additive=kind(
        terms.Additive,
        "The line, applied to the columns of one term per feature.",
        terms=list_of(_TERM),
        line=_LINE,
    ),
    gaussian_process=_PROCESS,
    ensemble=kind(Ensemble, "The sum of the parts.", parts=list_of(_PART)),
)
_LEVERAGE = record(
    checks.Leverage,
    "|(features[columns] - center) @ whitening|^2 is at most the limit.",
    columns=INDICES,
    center=NUMBERS,
    whitening=ROWS,
    limit=NUMBER,
)
_RESTRAINT = record(
    Restraint,
    "With c = clip(f, -1, 1), f becomes c + (f - c) / (1 + gain * excess). The excess is how far "
    "the leverage, on the head's features, lies above its limit, or else 0.",
    leverage=_LEVERAGE,
    gain=NUMBER,
)
_TRANSFORM = _shared(
    "transform",
    record(
        Transform,
        "y = (center + unit f) ^ (1 / power) - shift, with exp for power 0; at least the floor.",
        center=NUMBER,
        unit=NUMBER,
        power=NUMBER,
        shift=NUMBER,
        floor=optional(NUMBER),
    ),
)
_ANY_HEAD = {
    "name": optional(TEXT),
    "function": _shared("function", _FUNCTION),
    "width": INTEGER,
    "uncertainty": optional(
        record(
            Uncertainty,
            "The covariance of the line's level and slopes; df is null where the scale is known.",
            covariance=ROWS,
            df=optional(NUMBER),
        )
    ),
}
_HEAD = kinds(
    number=kind(
        NumberHead,
        "The function of features[first : first + width], taken back through the transform.",
        first=INTEGER,
        transform=_TRANSFORM,
        restraint=optional(_RESTRAINT),
        **_ANY_HEAD,
    ),
    classes=kind(
        ClassHead,
        "The probabilities are softmax(logits(function(features))).",
        classes=LABELS,
        logits=_LINE,
        **_ANY_HEAD,
    ),
)

_SCALE = record(
    checks.Scale,
    "|x| / sqrt(|center|^2 + |spread|^2), over the channels not ignored, is from low to high.",
    input=INTEGER,
    center=NUMBERS,
    spread=NUMBERS,
    low=NUMBER,
    high=NUMBER,
)
_RESIDUAL = record(
    checks.Residual,
    "After the steps, r = (x - center) / limit; r - r axes axes' has a mean square of at most 1.",
    input=INTEGER,
    steps=_STEPS,
    center=NUMBERS,
    axes=ROWS,
    limit=NUMBERS,
)
_RANGES = list_of(
    record(checks.Range, "The column is from low to high.", column=INTEGER, low=NUMBER, high=NUMBER)
)
_INTERVAL = record(
    Interval,
    "On the transform's scale: the prediction +- factor * sqrt(1 + weight * reach). The reach is "
    "the leverage without its limit, on the head's features, or else the head's own variance.",
    transform=_TRANSFORM,
    weight=NUMBER,
    leverage=optional(_LEVERAGE),
    levels=NUMBERS,
    factors=NUMBERS,
)
_MEMBERSHIP = record(
    checks.Membership,
    "For one of the centers, |(features[columns] - center) @ whitening|^2 is at most the limit.",
    columns=INDICES,
    centers=ROWS,
    whitening=ROWS,
    limit=NUMBER,
)
_SCREEN = record(
    Screen,
    "The checks of a new sample, and an interval per head.",
    scales=list_of(_SCALE),
    residuals=list_of(_RESIDUAL),
    leverages=list_of(_LEVERAGE),
    memberships=list_of(_MEMBERSHIP),
    covariates=_RANGES,
    responses=_RANGES,
    intervals=list_of(_INTERVAL),
)
RECIPE: Field = _shared(
    "recipe",
    record(
        Recipe,
        "All that prediction needs. A part of a pipeline leaves its heads to the whole.",
        layout=_LAYOUT,
        features=list_of(_FEATURES),
        heads=list_of(_HEAD),
        screen=_SCREEN,
        several=FLAG,
    ),
)


def write_recipe(recipe: Recipe, *, heads: bool = True) -> Json:
    """The recipe; without its `heads` where an enclosing one holds them."""
    return RECIPE.write(recipe if heads else replace(recipe, heads=()))


def read_recipe(value: Json, heads: tuple[Head, ...] = ()) -> Recipe:
    """A sound recipe. `heads` are those of the enclosing one, if this shares them."""
    recipe = RECIPE.read(value)
    recipe = replace(recipe, heads=heads) if heads else recipe
    check_recipe(recipe)
    return recipe
