"""A recipe's heads in a model file. The keywords are the format."""

from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, Part, SumOfModels
from fdsel.persistence.class_model_format import CLASS_MODELS
from fdsel.persistence.fields import (
    COLUMNS,
    FLAG,
    INDICES,
    INTEGER,
    LABELS,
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
    shared,
)
from fdsel.persistence.layout_format import AXIS
from fdsel.prediction import checks, terms
from fdsel.prediction.criteria import Criteria
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.heads import ClassHead, NumberHead, PartOfWhole, Uncertainty
from fdsel.prediction.identity import IdentityHead
from fdsel.prediction.restraint import Restraint
from fdsel.prediction.transform import Transform
from fdsel.prediction.validated import SOURCES, Validated

_LINEAR = kind(
    LinearModel,
    "Output k is (x - center) @ slopes[k] + level[k].",
    center=NUMBERS,
    slopes=COLUMNS,
    level=NUMBERS,
)
_LINE = shared("line", _LINEAR[1])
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
    anchors=("inducing_points", ROWS),
    weights=ROWS,
)
_PART = record(
    Part,
    "The function of x[columns].",
    columns=INDICES,
    function=kinds(linear=_LINEAR, gaussian_process=_PROCESS),
)
_ADDITIVE = kind(
    terms.Additive,
    "The line, applied to the columns of one term per feature.",
    terms=list_of(_TERM),
    line=_LINE,
)
_FUNCTION = kinds(
    linear=_LINEAR,
    additive=_ADDITIVE,
    gaussian_process=_PROCESS,
    ensemble=kind(SumOfModels, "The sum of the parts.", parts=list_of(_PART)),
)
LEVERAGE = record(
    checks.HotellingT2,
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
    leverage=LEVERAGE,
    gain=NUMBER,
)
TRANSFORM = shared(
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
VALIDATED = shared(
    "validated",
    record(
        Validated,
        "The held-out RMSE, or share of wrong classes, on so many independent samples. The scaled "
        "RMSE and mean absolute error are on the scale of the head's interval.",
        error=optional(NUMBER),
        samples=NUMBER,
        scaled_rmse=NUMBER,
        scaled_mae=NUMBER,
        source=one_of(*SOURCES),
        useful=optional(FLAG),
        criteria=record(
            Criteria,
            "The user's acceptance criteria; null where there is none.",
            max_error=optional(NUMBER),
            max_bias=optional(NUMBER),
            slope_range=optional(list_of(NUMBER)),
            min_recall=optional(NUMBER),
            lab_error=optional(NUMBER),
            max_error_ratio=optional(NUMBER),
        ),
    ),
)
_WHOLE = record(
    PartOfWhole,
    "The prediction gains share * (total - the sum of the predictions of all heads with a whole).",
    total=NUMBER,
    share=NUMBER,
)
_UNCERTAINTY = record(
    Uncertainty,
    "The covariance of the line's level and slopes; df is null where the scale is known.",
    covariance=ROWS,
    df=optional(NUMBER),
)
_ANY_HEAD = {
    "name": optional(TEXT),
    "function": shared("function", _FUNCTION),
    "width": INTEGER,
    "validated": VALIDATED,
    "uncertainty": optional(_UNCERTAINTY),
}
HEAD = kinds(
    number=kind(
        NumberHead,
        "The function of features[first : first + width], taken back through the transform.",
        first=INTEGER,
        transform=TRANSFORM,
        restraint=optional(_RESTRAINT),
        whole=optional(_WHOLE),
        **_ANY_HEAD,
    ),
    curve=kind(
        CurveHead,
        "The function has an output for each position. A band's half width is factor * spread * "
        "sqrt(1 + the variance of the function), with a factor of each kind for each of the levels "
        "0.01, 0.02, ... 0.99, 0.975, 0.995, 0.998, 0.999, 0.9995 and 0.9999, in ascending order.",
        name=optional(TEXT),
        function=_ADDITIVE[1],
        axis=("layout", AXIS),
        uncertainty=_UNCERTAINTY,
        spread=NUMBERS,
        pointwise=NUMBERS,
        simultaneous=NUMBERS,
        validated=VALIDATED,
    ),
    identity=kind(
        IdentityHead,
        "A model of each class on the features, which are bands at the positions of the axis.",
        name=optional(TEXT),
        function=CLASS_MODELS,
        classes=LABELS,
        positions=NUMBERS,
        validated=VALIDATED,
    ),
    classes=kind(
        ClassHead,
        "The probabilities are softmax(logits(function(features))). The class is the one whose "
        "probability times its weight is largest.",
        classes=LABELS,
        logits=_LINE,
        weights=optional(NUMBERS),
        **_ANY_HEAD,
    ),
)
