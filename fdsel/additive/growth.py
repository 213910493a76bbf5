"""Building an additive model a term at a time, and the rule that lets a term in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.additive.dispersion import check_support, fit_law
from fdsel.additive.model import AdditiveModel, likelihood
from fdsel.additive.terms import Built
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, center_and_scale, one_hot
from fdsel.numerics.gam.families import Multinomial
from fdsel.numerics.gam.penalized_gaussian import LeastSquares, fit_gaussian
from fdsel.numerics.gam.penalized_glm import information
from fdsel.numerics.gam.smoothness import Penalty
from fdsel.numerics.gam.term_tests import tail_probability, wald_pvalue
from fdsel.study.design import StudyDesign
from fdsel.study.significance import Floor, needs_floor
from fdsel.study.worth import Worth

# Keeps coefficients finite when classes separate, and is too weak to matter when they do not.
CLASS_RIDGE = 0.02
_SCREENING, _FINAL = 3e-2, 1e-5  # tolerances, in log likelihood
START = -3.0  # the logarithm of the penalty per row at which a new term begins
_SPARE_ROWS = 3
_IN_USE = 0.3  # the degrees of freedom at which a penalised column counts as part of the model
# Choosing the smoothness on the data raises false alarms as this many separate tests would.
_SMOOTHNESS_TRIES = 1.4


def _penalty(built: list[Built], tied: bool = False) -> Penalty:
    parts = [np.zeros(1), *(weights for part in built for weights in part.penalties)]
    weights = np.concatenate(parts)
    columns = np.flatnonzero(weights)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[columns]
    owners = np.cumsum(np.diff(part_of, prepend=0) > 0) - 1
    return Penalty(columns, weights[columns], owners * (not tied))


@dataclass(frozen=True)
class Growth:
    """A model on its training rows. Adding terms gives a copy, so a rejection leaves no trace."""

    y: Array
    model: AdditiveModel
    columns: list[Array]
    factor: LeastSquares | None
    reml: bool
    ridge: float
    worth: Worth
    study: StudyDesign | None = None  # None where the rows are independent
    inflation: float = 1.0  # this many rows count as one when the smoothness is chosen
    tied: bool = False  # all terms share one smoothing parameter

    @classmethod
    def null(
        cls,
        response: Response,
        family: str,
        *,
        reml: bool,
        ridge: float | None = None,
        study: StudyDesign | None = None,
        weights: Array | None = None,
    ) -> "Growth":
        """The intercept alone. The rows have the `study`'s weights, or else these."""
        worth = Worth.of(weights if study is None else study.weights, len(response.values))
        y, center, unit, factor = response.values, 0.0, 1.0, None
        ones, empty = np.ones((len(y), 1)), np.empty(0)
        ridge = CLASS_RIDGE * (family == "classes") if ridge is None else ridge
        if family == "gaussian":
            center, unit = map(float, center_and_scale(y))
            factor = LeastSquares.empty(worth.rooted((y - center) / unit))
            factor = factor.extended(worth.rooted(ones))
            fit = fit_gaussian(
                factor, _penalty([]), empty, reml=reml, tolerance=_FINAL, count=worth.count
            )
        else:
            check_support(family, y)
            law = likelihood(family, response.columns().shape[1] - 1)
            start = (empty, law.start(y, worth.weights), 1.0)
            fit = fit_law(
                ones, y, law, _penalty([]), start, worth=worth, ridge=0, reml=reml, tolerance=_FINAL
            )
        return cls(
            y,
            AdditiveModel(family, [], fit, worth.count, center, unit),
            [ones],
            factor,
            reml,
            ridge,
            worth,
            study,
        )

    @cached_property
    def design(self) -> Array:
        """The model matrix."""
        return np.hstack(self.columns)

    @property
    def shrinkage(self) -> Array:
        """The penalty on the square of each coefficient, at the smoothness that was chosen."""
        penalty, found = _penalty(self.model.parts, self.tied), np.zeros(self.design.shape[1])
        found[penalty.columns] = penalty.weights * np.exp(self.model.fit.rho)[penalty.owners]
        return found

    @property
    def room(self) -> int:
        """How many more columns the rows can support."""
        return int(self.worth.count) - _SPARE_ROWS - self.model.fit.coefficients.shape[1]

    @property
    def exact(self) -> bool:
        """Whether the residuals are mere rounding."""
        return self.model.fit.deviance < 1e-20 * len(self.y)

    def residuals(self) -> Array:
        """(n, m): Pearson residuals for counts and amounts, and raw ones otherwise."""
        model = self.model
        if model.family == "gaussian":
            return ((self.y - model.mean(self.design)) / model.unit)[:, None]
        law = likelihood(model.family, len(model.fit.coefficients))
        mean = law.mean(self.design @ model.fit.coefficients.T)
        return (law.score if isinstance(law, Multinomial) else law.pearson)(self.y, mean)

    @property
    def dispersion(self) -> float:
        """Pearson's estimate for counts, and never below the Poisson's own 1.

        Where large counts vary the more, they count by their weight in the fit.
        """
        squares, mean = self.residuals()[:, 0] ** 2, self.model.mean(self.design)
        squares, usual = self.worth.scaled(squares), np.average(mean, weights=self.worth.weights)
        pearson = max(squares.sum(), squares @ mean / usual * (not self.model.known_scale))
        return max(1.0, float(pearson) / max(self.worth.count - self.model.edf, 1.0))

    def _information(self) -> Array:
        """What each row tells of its links, (n, m, m), under its weight."""
        model = self.model
        if model.family == "gaussian":
            return self.worth.scaled(np.ones((len(self.y), 1, 1)))
        law = likelihood(model.family, len(model.fit.coefficients))
        return self.worth.scaled(law.weights(law.mean(self.design @ model.fit.coefficients.T)))

    @cached_property
    def weight_covariance(self) -> Array:
        """What the sandwich adds to the coefficients' covariance, as heavy rows are no more exact.

        A row of weight w adds w times its information to the fit, but w^2 times to the variance.
        """
        fit, weights = self.model.fit, self.worth.weights
        if weights is None:
            return np.zeros(fit.covariance.shape)
        excess = information(self.design, self._information() * (weights - 1)[:, None, None])
        return fit.covariance @ excess @ fit.covariance / fit.scale

    def _block(self, covariance: Array, index: int) -> Array:
        shape = self.model.fit.coefficients.shape
        flat = np.arange(len(covariance)).reshape(shape)[:, self.model.spans[index]].ravel()
        return covariance[flat][:, flat]

    def weight_effect(self, index: int) -> float:
        """By how much the weights inflate a term's test statistic, on average; at least 1."""
        if self.worth.weights is None:
            return 1.0
        fit = self.model.fit
        own, added = (self._block(x, index) for x in (fit.covariance, self.weight_covariance))
        df = max(float(fit.test_df[:, self.model.spans[index]].sum()), 1.0)
        return max(1.0, 1 + float(np.linalg.lstsq(own, added)[0].trace()) / df)

    def term_pvalue(self, index: int) -> float:
        """The test that one term is zero, under the study design."""
        return max(self._independent_pvalue(index), self.design_floor(index))

    def design_floor(self, index: int, extra_df: float = 0.0, leading: int = 0) -> float:
        """The least p-value that the study design allows one term.

        It tests the columns in use, or so many `leading` ones.
        """
        if not needs_floor(self.study):
            return 0.0
        model = self.model
        used = model.fit.test_df.max(axis=0) > _IN_USE
        own = np.zeros(len(used), bool)
        own[model.spans[index]] = True
        y = one_hot(self.y) if model.family == "classes" else self.y
        if model.family in ("poisson", "gamma"):  # nearer to the scale on which the terms add up
            y = np.log(y + (model.family == "poisson"))
        floor = Floor(self.study, y, self.design[:, used & ~own])
        if leading:
            return floor.of_term(self.design[:, own][:, :leading], extra_df)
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
        fit, beta = model.fit, model.fit.coefficients[:, span].ravel()
        covariance = self._block(fit.covariance, index) * self.weight_effect(index)
        if model.family != "gaussian" or self.worth.weights is not None:
            # The test measures the term where the data inform it.
            sizes, axes = np.linalg.eigh(information(self.design[:, span], self._information()))
            root = axes * np.sqrt(np.maximum(sizes, 1e-12))
            beta, covariance = beta @ root, root.T @ covariance @ root
        return wald_pvalue(beta, covariance, float(fit.test_df[:, span].sum()), model.residual_df)

    def plus(
        self, added: Iterable[Built], *, final: bool = False, start: float = START
    ) -> "Growth":
        """Refitted with more terms. Only a `final` fit is converged tightly.

        New smooths begin at a penalty of exp(`start`) per row.
        """
        parts, columns, factor = list(self.model.parts), list(self.columns), self.factor
        for part in added:
            parts.append(part)
            columns.append(part.columns)
            factor = factor and factor.extended(self.worth.rooted(part.columns))
        penalty, previous, n = _penalty(parts, self.tied), self.model.fit, self.worth.count
        rho = np.full(penalty.owners.max(initial=-1) + 1, np.log(n) + start)
        # A term that went straight has no gradient left, so each fit restarts it within reach.
        rho[: len(previous.rho)] = np.minimum(previous.rho, np.log(n) + 3)
        tolerance = _FINAL if final else _SCREENING
        if factor is not None:
            fit = fit_gaussian(
                factor,
                penalty,
                rho,
                reml=self.reml,
                tolerance=tolerance,
                inflation=self.inflation,
                count=n,
            )
        else:
            X, (outputs, known) = np.hstack(columns), previous.coefficients.shape
            guess = np.pad(previous.coefficients, ((0, 0), (0, X.shape[1] - known)))
            fit = fit_law(
                X,
                self.y,
                likelihood(self.model.family, outputs),
                penalty,
                (rho, guess, previous.scale),
                worth=self.worth,
                ridge=self.ridge,
                reml=self.reml,
                tolerance=tolerance,
                inflation=self.inflation,
            )
        model = replace(self.model, parts=parts, fit=fit)
        return replace(self, model=model, columns=columns, factor=factor)


def entry_pvalue(
    before: Growth,
    after: Growth,
    *,
    extra_df: float = 0,
    tried: float = 1,
    rivals: int = 1,
    leading: int = 0,
) -> float:
    """The evidence for the one term that `after` adds. It enters if this is below alpha.

    A Gaussian term in a form fixed beforehand gets its t-test or Wood's test. Others are tested by
    the drop in deviance, as Wald tests fail under separation. A form chosen on the data pays for
    the number `tried`, and one shaped by the response for its `extra_df`. Where samples depend
    on one another, a screen that picked the term from `rivals` proves nothing, so it pays for them.
    `leading` is as for `design_floor`.
    """
    small, large = before.model, after.model
    if before.exact:
        return 1.0
    floor = min(1.0, tried * rivals * after.design_floor(-1, extra_df, leading))
    if tried == 1 and large.family == "gaussian":
        return max(floor, after._independent_pvalue(-1))
    df = float(np.sum(large.fit.test_df[:, large.spans[-1]].sum(axis=1).clip(1) + extra_df))
    scale, residual_df = 1.0, np.inf
    if large.family == "gaussian":
        residual_df = max(small.residual_df - df, 1e-3)
        scale = large.fit.deviance / residual_df
    elif large.family == "poisson":  # overdispersed counts would otherwise let anything in
        scale, residual_df = after.dispersion, large.residual_df
    elif large.family == "gamma":
        scale, residual_df = large.fit.scale, large.residual_df
    drop = (small.fit.deviance - large.fit.deviance) / scale / after.weight_effect(-1)
    return max(floor, min(1.0, tried * float(tail_probability(drop, df, residual_df))))
