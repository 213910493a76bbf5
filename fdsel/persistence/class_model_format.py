"""Class models in a model file, for a screen or a head. The keywords are the format."""

from fdsel.persistence.fields import INTEGER, NUMBER, NUMBERS, ROWS, list_of, record, shared
from fdsel.persistence.step_format import STEPS
from fdsel.prediction import class_models

_ELLIPSOID = record(
    class_models.Ellipsoid,
    "With r = x - center and t = r axes, the squared distance is |t / along|^2 + "
    "|r - t axes'|^2 / beyond^2.",
    center=NUMBERS,
    axes=ROWS,
    along=NUMBERS,
    beyond=NUMBER,
)
_CLASS_MODEL = record(
    class_models.ClassModel,
    "The class at position `code` accepts a curve if the geometric mean of its distances, one for "
    "each pretreatment, is at most the limit. Its own samples exceed limit * exp(quantiles) with "
    "the chances `pvalues`, as so many held-out `samples` showed.",
    code=INTEGER,
    ellipsoids=list_of(_ELLIPSOID),
    limit=NUMBER,
    quantiles=NUMBERS,
    pvalues=NUMBERS,
    samples=NUMBER,
)
CLASS_MODELS = shared(
    "class_models",
    record(
        class_models.ClassModels,
        "After the steps, and then each of the pretreatments, one of the models accepts the curve.",
        input=INTEGER,
        steps=STEPS,
        pretreatments=list_of(STEPS),
        models=list_of(_CLASS_MODEL),
    ),
)
