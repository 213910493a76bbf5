"""Building an additive model a term at a time, and the rule that lets a term in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.additive.model import AdditiveModel, likelihood
from fdsel.additive.terms import Term
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, center_and_scale
from fdsel.numerics.penalized_gaussian import LeastSquares, fit_gaussian
from fdsel.numerics.penalized_glm import fit_glm
from fdsel.numerics.smoothness import Penalty
from fdsel.numerics.term_tests import tail_probability

# Keeps coefficients finite when classes separate, and is too weak to matter when they do not.
CLASS_RIDGE = 0.02
_SCREENING, _FINAL = 3e-2, 1e-5  # tolerances, in log likelihood
_SPARE_ROWS = 3

Built = tuple[Term, Array]


def _penalty(terms: list[Term]) -> Penalty:
    parts = [np.zeros(1), *(weights for term in terms for weights in term.penalties)]
    weights = np.concatenate(parts)
    columns = np.flatnonzero(weights)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[columns]
    return Penalty(columns, weights[columns], np.cumsum(np.diff(part_of, prepend=0) > 0) - 1)


@dataclass(frozen=True)
class Growth:
    """A model on its training rows. Adding terms gives a new one, so a rejected term leaves no trace."""

    y: Array
    model: AdditiveModel
    columns: list[Array]
    factor: LeastSquares | None
    reml: bool
    ridge: float

    @classmethod
    def null(
        cls, response: Response, family: str, *, reml: bool, ridge: float | None = None
    ) -> "Growth":
        """The intercept alone."""
        y, center, unit, factor = response.values, 0.0, 1.0, None
        ones, empty = np.ones((len(y), 1)), np.empty(0)
        ridge = CLASS_RIDGE * (family == "classes") if ridge is None else ridge
        if family == "gaussian":
            center, unit = map(float, center_and_scale(y))
            factor = LeastSquares.empty((y - center) / unit).extended(ones)
            fit = fit_gaussian(factor, _penalty([]), empty, reml=reml, tolerance=_FINAL)
        else:
            if family == "poisson" and y.min() < 0:
                raise ValueError(f"Poisson counts cannot be negative, but y holds {y.min():g}.")
            law = likelihood(family, response.columns().shape[1] - 1)
            fit = fit_glm(
                ones,
                y,
                law,
                _penalty([]),
                empty,
                law.start(y),
                ridge=0,
                reml=reml,
                tolerance=_FINAL,
            )
        return cls(
            y, AdditiveModel(family, [], fit, len(y), center, unit), [ones], factor, reml, ridge
        )

    @cached_property
    def design(self) -> Array:
        """The model matrix."""
        return np.hstack(self.columns)

    @property
    def room(self) -> int:
        """How many more columns the rows can support."""
        return len(self.y) - _SPARE_ROWS - self.model.fit.coefficients.shape[1]

    def plus(self, added: Iterable[Built], *, final: bool = False) -> "Growth":
        """Refitted with more terms. Only a `final` fit is converged tightly."""
        terms, columns, factor = list(self.model.terms), list(self.columns), self.factor
        for term, block in added:
            terms.append(term)
            columns.append(block)
            factor = factor and factor.extended(block)
        penalty, previous, n = _penalty(terms), self.model.fit, len(self.y)
        rho = np.full(penalty.owners.max(initial=-1) + 1, np.log(n) - 3)
        # A term that went straight has no gradient left, so each fit restarts it within reach.
        rho[: len(previous.rho)] = np.minimum(previous.rho, np.log(n) + 3)
        tolerance = _FINAL if final else _SCREENING
        if factor is not None:
            fit = fit_gaussian(factor, penalty, rho, reml=self.reml, tolerance=tolerance)
        else:
            X, (outputs, known) = np.hstack(columns), previous.coefficients.shape
            start = np.pad(previous.coefficients, ((0, 0), (0, X.shape[1] - known)))
            law = likelihood(self.model.family, outputs)
            fit = fit_glm(
                X,
                self.y,
                law,
                penalty,
                rho,
                start,
                ridge=self.ridge,
                reml=self.reml,
                tolerance=tolerance,
            )
        model = replace(self.model, terms=terms, fit=fit)
        return replace(self, model=model, columns=columns, factor=factor)


def entry_pvalue(
    before: Growth, after: Growth, *, df: float | None = None, tried: int = 1
) -> float:
    """The evidence for the one term that `after` adds. It enters if this is below alpha.

    A Gaussian term gets its t-test or Wood's test. Other families get the likelihood ratio, as
    Wald tests fail under separation. A term shaped by the response is charged `df` degrees of
    freedom on the drop in deviance, and multiplied by the number of forms `tried`.
    """
    small, large = before.model, after.model
    if df is None and large.family == "gaussian":
        return large.term_pvalue(-1)
    if df is None:
        df = float(large.fit.test_df[:, large.spans[-1]].sum())
    scale, residual_df = 1.0, np.inf
    if large.family == "gaussian":
        residual_df = max(small.residual_df - df, 1e-3)
        scale = large.fit.deviance / residual_df
    elif large.family == "poisson":  # overdispersed counts would otherwise let anything in
        mean = large.mean(after.design)
        pearson = np.sum((after.y - mean) ** 2 / np.maximum(mean, 1e-8))
        scale = max(1.0, float(pearson) / max(large.n_samples - large.edf, 1.0))
    drop = (small.fit.deviance - large.fit.deviance) / scale
    return min(1.0, tried * float(tail_probability(drop, df, residual_df)))
