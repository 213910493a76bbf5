"""A recipe's inputs and features in a model file. The keywords are the format."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.holes.gaussian_model import GaussianModel
from fdsel.persistence.fields import (
    FLAG,
    INDICES,
    INTEGER,
    NAME,
    NUMBER,
    NUMBERS,
    ROWS,
    TEXT,
    kind,
    kinds,
    list_of,
    one_of,
    optional,
    record,
)
from fdsel.persistence.step_format import STEPS, SUMS
from fdsel.prediction.filling import CurveImputation, FactorImputation, ScalarImputation
from fdsel.prediction.layout import Features, Input, Inputs, Optics


def _layout(axis: Array, order: Indices | None, **details: Any) -> Layout:
    return Layout(axis, np.arange(len(axis)) if order is None else order, **details)


_LABELS = list_of(TEXT, partial(np.array, dtype=object))
_ORDER = optional(INDICES)
AXIS = record(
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
_OPTICS = record(
    Optics,
    "The input is the readings of filters. From a spectrum x on this axis, each is one sum.",
    axis=("layout", AXIS),
    filters=("weights", SUMS[1]),
)
_LAW = record(
    GaussianModel,
    "A curve is mean + noise * (loadings z + r), where r[j] = sum of lags[j][l] r[j - 1 - l] + e[j]"
    " and z and e are standard normal. If smooth, r is taken out of a curve with holes.",
    mean=NUMBERS,
    noise=NUMBERS,
    loadings=ROWS,
    lags=ROWS,
    smooth=FLAG,
    caution=NUMBER,
)
_FILLING = kinds(
    curve=kind(
        CurveImputation,
        "Holes get their expectation under the law. Values on another axis are interpolated if at"
        " most reach apart, or else binned. Bare columns lie on given_axis, if there is one.",
        law=_LAW,
        reach=optional(NUMBERS),
        usual_share=("usual", NUMBER),
        usual_errors=ROWS,
        given_axis=("source", optional(AXIS)),
    ),
    scalar=kind(ScalarImputation, "A missing number becomes value.", value=NUMBER, spread=NUMBER),
    factor=kind(
        FactorImputation, "A missing label becomes the first.", labels=_LABELS, shares=NUMBERS
    ),
)
_INPUT = record(
    Input,
    "One input. A factor becomes the position of its label among the levels, or -1.",
    name=NAME,
    kind=one_of("curve", "multivariate", "scalar", "factor"),
    axis=("layout", optional(AXIS)),
    levels=optional(_LABELS),
    ignored=INDICES,
    optics=optional(_OPTICS),
    filling=optional(_FILLING),
)
LAYOUT = record(
    Inputs,
    "The inputs; for a table of covariates, also all the columns that it had in fit.",
    inputs=("items", list_of(_INPUT)),
    table=FLAG,
    columns=("names", optional(list_of(NAME))),
    named=FLAG,
)

FEATURES = record(
    Features,
    "Columns of the feature matrix: the steps, applied to one input in the order of its positions.",
    input=INTEGER,
    steps=STEPS,
    curves=FLAG,
    name=NAME,
)
