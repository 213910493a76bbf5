"""A recipe's steps in a model file. The keywords are the format."""

from fdsel.persistence.fields import (
    COLUMNS,
    INDICES,
    INTEGER,
    NUMBER,
    NUMBERS,
    ROWS,
    kind,
    kinds,
    list_of,
    one_of,
    optional,
    record,
    shared,
)
from fdsel.prediction import linear_steps as steps
from fdsel.prediction.scatter_step import CorrectScatter

_SUM = record(
    steps.WeightedSum,
    "x[start : start + len(weights)] @ weights + offset",
    start=INTEGER,
    weights=NUMBERS,
    offset=NUMBER,
)
SUMS = kind(steps.LinearMap, "One output per sum.", sums=("runs", list_of(_SUM)))
_STEP = kinds(
    take=kind(steps.Take, "x[columns]", columns=INDICES),
    sums=SUMS,
    standardize=kind(
        steps.Standardize,
        "From another instrument: the local sums, plus (x @ probes[k]) * effects[k] for each k.",
        local=SUMS[1],
        probes=COLUMNS,
        effects=ROWS,
    ),
    scatter=kind(
        CorrectScatter,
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
STEPS = list_of(shared("step", _STEP))
