"""Penalised likelihood where the scale may be unknown: gamma, and counts that vary too much."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import chdtrc

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Family, Gamma, Multinomial
from fdsel.numerics.gam.penalized_glm import fit_glm
from fdsel.numerics.gam.smoothness import PenalizedFit, Penalty
from fdsel.study.effective_size import EffectiveSize

FAMILIES = ("gaussian", "poisson", "gamma")
_OVERDISPERSED = 0.01  # the level of Pearson's test
_RARE = 0.05  # a level without any count must not blunt the test for all the others
_ROUNDS = 8


def check_support(family: str, y: Array) -> None:
    """Refuse a response that the family cannot give."""
    if family == "poisson" and y.min() < 0:
        raise ValueError(f"Poisson counts cannot be negative, but y holds {y.min():g}.")
    if family == "gamma" and y.min() <= 0:
        raise ValueError(
            f"A gamma response must be positive, but y holds {y.min():g} ({np.sum(y <= 0)} such "
            'value(s) in all). family="poisson" has the same link, and allows zeros.'
        )


def _scale(law: Family, y: Array, X: Array, fit: PenalizedFit, effective: EffectiveSize) -> float:
    """Pearson's estimate; for counts 1, unless it is significantly larger."""
    if isinstance(law, Multinomial):
        return 1.0
    mean = law.mean(X @ fit.coefficients.T)
    pearson = float(np.sum(effective.scaled(law.pearson(y, mean) ** 2)))
    df = max(effective.count - float(fit.edf.sum()), 1.0)
    if isinstance(law, Gamma):
        return max(pearson / df, 1e-12)
    # A squared Pearson residual has the variance 2 + 1 / mean, and not the chi-square's 2.
    spread = 1 + float(np.average(0.5 / mean[:, 0].clip(_RARE), weights=effective.weights))
    return pearson / df if chdtrc(df / spread, pearson / spread) < _OVERDISPERSED else 1.0


def fit_law(
    X: Array,
    y: Array,
    law: Family,
    penalty: Penalty,
    start: tuple[Array, Array, float],
    *,
    effective: EffectiveSize,
    ridge: float,
    reml: bool,
    tolerance: float,
    inflation: float = 1.0,
) -> PenalizedFit:
    """The fit and its scale in turn, from a `start` of rho, coefficients and scale."""
    rho, guess, scale = start
    fit_at = partial(fit_glm, ridge=ridge, reml=reml, tolerance=tolerance, inflation=inflation)
    for _ in range(_ROUNDS):
        fit = fit_at(X, y, law, penalty, rho, guess, scale=scale, counts=effective.weights)
        if abs((scale := _scale(law, y, X, fit, effective)) / fit.scale - 1) < max(tolerance, 1e-3):
            break
        # A term that went straight under a larger scale has no gradient left to come back by.
        rho, guess = start[0] if scale < 0.8 * fit.scale else fit.rho, fit.coefficients
    return replace(fit, covariance=fit.covariance * (scale / fit.scale), scale=scale)
