"""A recipe's checks and intervals in a model file. The keywords are the format."""

from fdsel.persistence.class_model_format import CLASS_MODELS
from fdsel.persistence.fields import (
    INDICES,
    INTEGER,
    NUMBER,
    NUMBERS,
    ROWS,
    list_of,
    optional,
    record,
)
from fdsel.persistence.head_format import LEVERAGE, TRANSFORM
from fdsel.persistence.step_format import STEPS
from fdsel.prediction import checks
from fdsel.prediction.intervals import Interval
from fdsel.prediction.screen import Screen

_SCALE = record(
    checks.Scale,
    "|x| / sqrt(|center|^2 + |spread|^2), over the channels not ignored, is from low to high.",
    input=INTEGER,
    center=NUMBERS,
    spread=NUMBERS,
    low=NUMBER,
    high=NUMBER,
)
_SCATTER = record(
    checks.Scatter,
    "For ordinary curves: the deviation of r along each axis, and the root mean square of the "
    "rest. The center was found from `samples` samples.",
    samples=("count", INTEGER),
    along=NUMBERS,
    beyond=NUMBER,
)
_RESIDUAL = record(
    checks.QResidual,
    "After the steps, r = (x - center) / limit; r - r axes axes' has a mean square of at most 1.",
    input=INTEGER,
    steps=STEPS,
    center=NUMBERS,
    axes=ROWS,
    limit=NUMBERS,
    scatter=optional(_SCATTER),
)
_RANGES = list_of(
    record(checks.Range, "The column is from low to high.", column=INTEGER, low=NUMBER, high=NUMBER)
)
_INTERVAL = record(
    Interval,
    "On the transform's scale: the prediction +- factor * sqrt(1 + weight * reach). The reach is "
    "the leverage without its limit, on the head's features, or else the head's own variance. "
    "A prediction below the origin gets the origin's interval, with the lower end moved down too.",
    transform=TRANSFORM,
    origin=optional(NUMBER),
    weight=NUMBER,
    leverage=optional(LEVERAGE),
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
SCREEN = record(
    Screen,
    "The checks of a new sample, and an interval per head.",
    scales=list_of(_SCALE),
    residuals=list_of(_RESIDUAL),
    leverages=list_of(LEVERAGE),
    memberships=list_of(_MEMBERSHIP),
    class_models=list_of(CLASS_MODELS),
    covariates=_RANGES,
    responses=_RANGES,
    intervals=list_of(_INTERVAL),
)
