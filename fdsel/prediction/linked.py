"""Heads from the coefficients of a generalised additive model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Multinomial
from fdsel.numerics.regression.functions import LinearModel
from fdsel.prediction.heads import ClassHead, Head, NumberHead, Uncertainty
from fdsel.prediction.intervals import Interval
from fdsel.prediction.terms import Additive, LinearTerm, Term
from fdsel.prediction.transform import Transform


class Estimates(NamedTuple):
    """`coefficients` (links, 1 + columns) with their covariance, and the variance of the noise."""

    family: str  # "gaussian", "poisson", "gamma" or "classes"
    coefficients: Array
    covariance: Array
    scale: float
    df: float
    center: float
    unit: float


def _lines(terms: Sequence[Term]) -> Array:
    return np.reshape([(t.center, t.scale) for t in terms if isinstance(t, LinearTerm)], (-1, 2))


def link_function(terms: Sequence[Term], coefficients: Array) -> Additive | LinearModel:
    """A plain linear function, if every term is a line."""
    level, slopes, lines = coefficients[:, 0], coefficients[:, 1:].T, _lines(terms)
    if len(lines) == len(terms):
        return LinearModel(lines[:, 0], slopes / lines[:, 1:], level)
    return Additive(tuple(terms), LinearModel(np.zeros(len(slopes)), slopes, level))


def linked_head(
    terms: Sequence[Term], fit: Estimates, classes: Array | None
) -> tuple[Head, Interval | None]:
    """The head, and for counts or a Gaussian response the model's own interval."""
    function, uncertainty = link_function(terms, fit.coefficients), None
    df = fit.df if fit.family in ("gaussian", "gamma") else None
    if len(fit.coefficients) == 1:
        scale = np.r_[1.0, _lines(terms)[:, 1]] if isinstance(function, LinearModel) else np.ones(1)
        uncertainty = Uncertainty(fit.covariance / scale / scale[:, None], df)
    if classes is not None:
        contrasts = Multinomial(len(classes)).contrasts
        logits = LinearModel(np.zeros(len(contrasts)), contrasts, np.zeros(len(classes)))
        return ClassHead(function, len(terms), classes, logits, uncertainty), None
    if fit.family != "gaussian":
        head = NumberHead(function, len(terms), Transform(power=0.0), uncertainty)
        if fit.family == "gamma":
            return head, None
        return head, Interval.of_counts(fit.scale, float(np.exp(fit.coefficients[0, 0])))
    head = NumberHead(function, len(terms), Transform(fit.center, fit.unit), uncertainty)
    return head, Interval.of_model(head.transform, fit.scale, df)
