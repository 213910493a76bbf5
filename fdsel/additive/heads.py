"""A fitted additive model as the head of a recipe."""

from collections.abc import Sequence

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.terms import Built
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.cubics import interpolate
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.linked import Estimates, linked_head
from fdsel.prediction.terms import SmoothTerm, Term

_TOLERANCE = 1e-4  # of the link; a Gaussian response has the deviation 1 there
_FIRST_PIECES, _MOST_HALVINGS = 16, 6


def _on_own_knots(term: SmoothTerm, importance: Array) -> SmoothTerm:
    """The same splines on knots that halve their range, since the fitted knots are the samples."""
    low, high = np.ceil(4 * term.knots[0] - 1) / 4, np.floor(4 * term.knots[-1] + 1) / 4
    knots = np.linspace(low, high, _FIRST_PIECES + 1)
    for _ in range(_MOST_HALVINGS + 1):
        delta, line = interpolate(knots, term.curves(knots))
        moved, middles = SmoothTerm(term.line, knots, delta, -line), (knots[1:] + knots[:-1]) / 2
        coarse = np.abs(moved.curves(middles) - term.curves(middles)) @ importance > _TOLERANCE
        if not coarse.any():
            break
        knots = np.sort(np.r_[knots, middles[coarse]])
    return moved


def shareable_terms(parts: Sequence[Built], importance: Array) -> list[Term]:
    """The terms, rid of the samples. `importance` is the size of each column's coefficient."""
    terms, end = [], 1
    for term in (term for part in parts for term in part.terms):
        end += term.width
        curved = importance[end - term.width + 1 : end]
        terms.append(_on_own_knots(term, curved) if isinstance(term, SmoothTerm) else term)
    return terms


def additive_head(growth: Growth, classes: Array | None) -> tuple[Head, Interval | None]:
    """The head, and for a number the model's own interval."""
    model, fit = growth.model, growth.model.fit
    errors = np.sqrt(np.abs(fit.covariance.diagonal())).reshape(fit.coefficients.shape)
    terms = shareable_terms(model.parts, (np.abs(fit.coefficients) + errors).max(axis=0))
    scale = growth.dispersion if model.family == "poisson" else fit.scale
    figures = (fit.coefficients, fit.covariance, scale, model.residual_df, model.center, model.unit)
    return linked_head(terms, Estimates(model.family, *figures), classes)
