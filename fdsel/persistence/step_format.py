"""A recipe's steps in a model file. The keywords are the format."""

from fdsel.persistence.fields import (
    COLUMNS,
    FLAG,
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
from fdsel.prediction.absorbance_step import ToAbsorbance
from fdsel.prediction.baseline_step import METHODS, RemoveBaseline
from fdsel.prediction.norm_step import Divide
from fdsel.prediction.registration_steps import Shift, Warp
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.spike_step import RemoveSpikes

_SUM = record(
    steps.WeightedSum,
    "x[start : start + len(weights)] @ weights + offset",
    start=INTEGER,
    weights=NUMBERS,
    offset=NUMBER,
)
SUMS = kind(steps.LinearMap, "One output per sum.", sums=("runs", list_of(_SUM)))
_REGISTRATION = {"template": NUMBERS, "starts": INDICES, "positions": optional(NUMBERS)}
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
    absorbance=kind(
        ToAbsorbance,
        "With R = max(x / white, 1e-6): log10(1 / R), or (1 - R)^2 / (2 R).",
        white=NUMBER,
        kubelka_munk=FLAG,
    ),
    despike=kind(
        RemoveSpikes,
        "A line across each peak of up to `span` columns that is higher than its limit, and than "
        "5 times the steps and the ripple around it. Each stretch is treated alone.",
        limits=NUMBERS,
        starts=INDICES,
        span=INTEGER,
    ),
    shift=kind(
        Shift,
        "x, read further on by the lag, of at most `most` columns and a fraction, at which its "
        "differences correlate best with the smoothed template's. Each stretch is interpolated "
        "alone. With `positions`, the lag itself, in their units.",
        **_REGISTRATION,
        most=INTEGER,
    ),
    warp=kind(
        Warp,
        "Each stretch of x after scikit-fda's elastic registration to the template, on `grid` "
        "points. With `positions`, the displacements themselves, in their units.",
        **_REGISTRATION,
        penalty=NUMBER,
        grid=INTEGER,
    ),
    subtract=kind(
        steps.Subtract,
        "x, less (x @ probes[k]) * effects[k] for each k.",
        probes=COLUMNS,
        effects=ROWS,
    ),
    divide=kind(
        Divide,
        "x over x @ weights, over abs(x) @ weights, or over sqrt(x^2 @ weights), unless that is 0.",
        weights=NUMBERS,
        of=one_of("values", "magnitudes", "squares"),
    ),
    baseline=kind(
        RemoveBaseline,
        "x less the baseline by that method of pybaselines, between any gaps in the axis.",
        positions=("axis", NUMBERS),
        method=one_of(*METHODS),
        lam=NUMBER,
        degree=INTEGER,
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
