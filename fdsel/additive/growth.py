"""Building an additive model a term at a time, and the rule that lets a term in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.additive.model import AdditiveModel, likelihood
from fdsel.additive.terms import Built
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, center_and_scale, one_hot
from fdsel.numerics.gam.penalized_gaussian import LeastSquares, fit_gaussian
from fdsel.numerics.gam.penalized_glm import fit_glm, information
from fdsel.numerics.gam.smoothness import Penalty
from fdsel.numerics.gam.term_tests import tail_probability, wald_pvalue
from fdsel.study.design import StudyDesign
from fdsel.study.significance import Floor, needs_floor

# Keeps coefficients finite when classes separate, and is too weak to matter when they do not.
CLASS_RIDGE = 0.02
_SCREENING, _FINAL = 3e-2, 1e-5  # tolerances, in log likelihood
_SPARE_ROWS = 3
_IN_USE = 0.3  # the degrees of freedom at which a penalised column counts as part of the model
# Choosing the smoothness on the data raises false alarms as this many separate tests would.
_SMOOTHNESS_TRIES = 1.4


def _penalty(built: list[Built]) -> Penalty:
    parts = [np.zeros(1), *(weights for part in built for weights in part.penalties)]
    weights = np.concatenate(parts)
    columns = np.flatnonzero(weights)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[columns]
    return Penalty(columns, weights[columns], np.cumsum(np.diff(part_of, prepend=0) > 0) - 1)


@dataclass(frozen=True)
class Growth:
    """A model on its training rows. Adding terms gives a copy, so a rejection leaves no trace."""

    y: Array
    model: AdditiveModel
    columns: list[Array]
    factor: LeastSquares | None
    reml: bool
    ridge: float
    study: StudyDesign | None = None  # None where the rows are independent

    @classmethod
    def null(
        cls,
        response: Response,
        family: str,
        *,
        reml: bool,
        ridge: float | None = None,
        study: StudyDesign | None = None,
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
            y,
            AdditiveModel(family, [], fit, len(y), center, unit),
            [ones],
            factor,
            reml,
            ridge,
            study,
        )

    @cached_property
    def design(self) -> Array:
        """The model matrix."""
        return np.hstack(self.columns)

    @property
    def room(self) -> int:
        """How many more columns the rows can support."""
        return len(self.y) - _SPARE_ROWS - self.model.fit.coefficients.shape[1]

    @property
    def exact(self) -> bool:
        """Whether the residuals are mere rounding."""
        return self.model.fit.deviance < 1e-20 * len(self.y)

    def residuals(self) -> Array:
        """(n, m): Pearson residuals for counts, and raw ones otherwise."""
        mean = self.model.mean(self.design)
        if self.model.family == "classes":
            return likelihood("classes", mean.shape[1] - 1).score(self.y, mean)
        spread = np.sqrt(mean + 1e-8) if self.model.family == "poisson" else self.model.unit
        return ((self.y - mean) / spread)[:, None]

    @property
    def dispersion(self) -> float:
        """Pearson's estimate for counts, and never below the Poisson's own 1."""
        pearson = float(np.sum(self.residuals() ** 2))
        return max(1.0, pearson / max(len(self.y) - self.model.edf, 1.0))

    def term_pvalue(self, index: int) -> float:
        """The test that one term is zero, under the study design."""
        return max(self._independent_pvalue(index), self.design_floor(index))

    def design_floor(self, index: int, extra_df: float = 0.0) -> float:
        """The least p-value that the study design allows one term."""
        if not needs_floor(self.study):
            return 0.0
        model = self.model
        used = model.fit.test_df.max(axis=0) > _IN_USE
        own = np.zeros(len(used), bool)
        own[model.spans[index]] = True
        y = one_hot(self.y) if model.family == "classes" else self.y
        floor = Floor(self.study, y, self.design[:, used & ~own])
        return floor.of_term(self.design[:, own & used if used[own].any() else own], extra_df)

    def _independent_pvalue(self, index: int) -> float:
        """`wood_pvalue`, which for a Gaussian smooth pays for the choice of its smoothness."""
        pvalue = self.wood_pvalue(index)
        smooth = any(weights.any() for weights in self.model.parts[index].penalties)
        if smooth and self.model.family == "gaussian" and pvalue < 1:
            return float(-np.expm1(_SMOOTHNESS_TRIES * np.log1p(-pvalue)))
        return pvalue

    def wood_pvalue(self, index: int) -> float:
        """Wood's test, for known smoothness and independent rows; unpenalised, the t or F test."""
        model, span = self.model, self.model.spans[index]
        fit, (outputs, width) = model.fit, model.fit.coefficients.shape
        flat = np.arange(outputs * width).reshape(outputs, width)[:, span].ravel()
        beta, covariance = fit.coefficients[:, span].ravel(), fit.covariance[flat][:, flat]
        if model.family != "gaussian":  # the test measures the term where the data inform it
            law = likelihood(model.family, outputs)
            weights = law.weights(law.mean(self.design @ fit.coefficients.T))
            sizes, axes = np.linalg.eigh(information(self.design[:, span], weights))
            root = axes * np.sqrt(np.maximum(sizes, 1e-12))
            beta, covariance = beta @ root, root.T @ covariance @ root
        return wald_pvalue(beta, covariance, float(fit.test_df[:, span].sum()), model.residual_df)

    def plus(self, added: Iterable[Built], *, final: bool = False, start: float = -3) -> "Growth":
        """Refitted with more terms. Only a `final` fit is converged tightly.

        New smooths begin at a penalty of exp(`start`) per row.
        """
        parts, columns, factor = list(self.model.parts), list(self.columns), self.factor
        for part in added:
            parts.append(part)
            columns.append(part.columns)
            factor = factor and factor.extended(part.columns)
        penalty, previous, n = _penalty(parts), self.model.fit, len(self.y)
        rho = np.full(penalty.owners.max(initial=-1) + 1, np.log(n) + start)
        # A term that went straight has no gradient left, so each fit restarts it within reach.
        rho[: len(previous.rho)] = np.minimum(previous.rho, np.log(n) + 3)
        tolerance = _FINAL if final else _SCREENING
        if factor is not None:
            fit = fit_gaussian(factor, penalty, rho, reml=self.reml, tolerance=tolerance)
        else:
            X, (outputs, known) = np.hstack(columns), previous.coefficients.shape
            guess = np.pad(previous.coefficients, ((0, 0), (0, X.shape[1] - known)))
            law = likelihood(self.model.family, outputs)
            fit = fit_glm(
                X,
                self.y,
                law,
                penalty,
                rho,
                guess,
                ridge=self.ridge,
                reml=self.reml,
                tolerance=tolerance,
            )
        model = replace(self.model, parts=parts, fit=fit)
        return replace(self, model=model, columns=columns, factor=factor)


def entry_pvalue(
    before: Growth, after: Growth, *, extra_df: float = 0, tried: int = 1, rivals: int = 1
) -> float:
    """The evidence for the one term that `after` adds. It enters if this is below alpha.

    A Gaussian term in a form fixed beforehand gets its t-test or Wood's test. Others are tested by
    the drop in deviance, as Wald tests fail under separation. A form chosen on the data pays for
    the number `tried`, and one shaped by the response for its `extra_df`. Where samples depend
    on one another, a screen that picked the term from `rivals` proves nothing, so it pays for them.
    """
    small, large = before.model, after.model
    if before.exact:
        return 1.0
    floor = min(1.0, tried * rivals * after.design_floor(-1, extra_df))
    if tried == 1 and large.family == "gaussian":
        return max(floor, after._independent_pvalue(-1))
    df = float(np.sum(large.fit.test_df[:, large.spans[-1]].sum(axis=1) + extra_df))
    scale, residual_df = 1.0, np.inf
    if large.family == "gaussian":
        residual_df = max(small.residual_df - df, 1e-3)
        scale = large.fit.deviance / residual_df
    elif large.family == "poisson":  # overdispersed counts would otherwise let anything in
        scale = after.dispersion
    drop = (small.fit.deviance - large.fit.deviance) / scale
    return max(floor, min(1.0, tried * float(tail_probability(drop, df, residual_df))))
