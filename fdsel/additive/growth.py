"""Building an additive model a term at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.additive.dispersion import check_support, fit_law
from fdsel.additive.model import AdditiveModel, likelihood
from fdsel.additive.terms import Built
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, center_and_scale
from fdsel.numerics.gam.families import Multinomial
from fdsel.numerics.gam.penalized_gaussian import LeastSquares, fit_gaussian
from fdsel.numerics.gam.penalized_glm import information
from fdsel.numerics.gam.smoothness import Penalty
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize

# Keeps coefficients finite when classes separate, and is too weak to matter when they do not.
CLASS_RIDGE = 0.02
_SCREENING, _FINAL = 3e-2, 1e-5  # tolerances, in log likelihood
START = -3.0  # the logarithm of the penalty per row at which a new term begins
_SPARE_ROWS = 3


def _penalty(built: list[Built], tied: bool = False) -> Penalty:
    parts = [np.zeros(1), *(weights for part in built for weights in part.penalties)]
    weights = np.concatenate(parts)
    columns = np.flatnonzero(weights)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[columns]
    owners = np.cumsum(np.diff(part_of, prepend=0) > 0) - 1
    return Penalty(columns, weights[columns], np.zeros_like(owners) if tied else owners)


@dataclass(frozen=True)
class Growth:
    """A model on its training rows. Adding terms gives a copy, so a rejection leaves no trace."""

    y: Array
    model: AdditiveModel
    columns: list[Array]
    factor: LeastSquares | None  # of a Gaussian model
    reml: bool
    ridge: float
    effective: EffectiveSize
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
        effective = EffectiveSize.of(
            weights if study is None else study.weights, len(response.values)
        )
        y, center, unit, factor = response.values, 0.0, 1.0, None
        ones, empty = np.ones((len(y), 1)), np.empty(0)
        if ridge is None:
            ridge = CLASS_RIDGE if family == "classes" else 0.0
        if family == "gaussian":
            center, unit = map(float, center_and_scale(y))
            factor = LeastSquares.empty(effective.rooted((y - center) / unit))
            factor = factor.extended(effective.rooted(ones))
            fit = fit_gaussian(
                factor, _penalty([]), empty, reml=reml, tolerance=_FINAL, count=effective.count
            )
        else:
            check_support(family, y)
            law = likelihood(family, response.columns().shape[1] - 1)
            start = (empty, law.start(y, effective.weights), 1.0)
            fit = fit_law(
                ones,
                y,
                law,
                _penalty([]),
                start,
                effective=effective,
                ridge=0,
                reml=reml,
                tolerance=_FINAL,
            )
        model = AdditiveModel(family, [], fit, effective.count, center, unit)
        return cls(y, model, [ones], factor, reml, ridge, effective, study)

    @cached_property
    def design(self) -> Array:
        """The model matrix."""
        return np.hstack(self.columns)

    @property
    def shrinkage(self) -> Array:
        """The penalty on the square of each coefficient, at the smoothness that was chosen."""
        penalty, amounts = _penalty(self.model.parts, self.tied), np.zeros(self.design.shape[1])
        amounts[penalty.columns] = penalty.weights * np.exp(self.model.fit.rho)[penalty.owners]
        return amounts

    @property
    def room(self) -> int:
        """How many more columns the rows can support."""
        return int(self.effective.count) - _SPARE_ROWS - self.model.fit.coefficients.shape[1]

    @property
    def exact(self) -> bool:
        """Whether the residuals are mere rounding."""
        return self.model.fit.deviance < 1e-20 * len(self.y)

    def law_mean(self) -> Array:
        """The fitted counts, amounts or class probabilities, as the model's law takes them."""
        return self.model.law.mean(self.design @ self.model.fit.coefficients.T)

    def residuals(self) -> Array:
        """(n, m): Pearson residuals for counts and amounts, and raw ones otherwise."""
        model = self.model
        if model.family == "gaussian":
            return ((self.y - model.mean(self.design)) / model.unit)[:, None]
        residual = model.law.score if isinstance(model.law, Multinomial) else model.law.pearson
        return residual(self.y, self.law_mean())

    @property
    def dispersion(self) -> float:
        """Pearson's estimate for counts, and never below the Poisson's own 1.

        Where large counts vary the more, they count by their weight in the fit.
        """
        squares = self.effective.scaled(self.residuals()[:, 0] ** 2)
        pearson = squares.sum()
        if not self.model.known_scale:
            mean = self.model.mean(self.design)
            pearson = max(
                pearson, squares @ mean / np.average(mean, weights=self.effective.weights)
            )
        return max(1.0, float(pearson) / max(self.effective.count - self.model.edf, 1.0))

    def row_information(self) -> Array:
        """What each row tells of its links, (n, m, m), under its weight."""
        if self.model.family == "gaussian":
            return self.effective.scaled(np.ones((len(self.y), 1, 1)))
        return self.effective.scaled(self.model.law.weights(self.law_mean()))

    @cached_property
    def weight_covariance(self) -> Array:
        """What the sandwich adds to the coefficients' covariance, as heavy rows are no more exact.

        A row of weight w adds w times its information to the fit, but w^2 times to the variance.
        """
        fit, weights = self.model.fit, self.effective.weights
        if weights is None:
            return np.zeros(fit.covariance.shape)
        excess = information(self.design, self.row_information() * (weights - 1)[:, None, None])
        return fit.covariance @ excess @ fit.covariance / fit.scale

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
            if factor is not None:
                factor = factor.extended(self.effective.rooted(part.columns))
        penalty, previous, n = _penalty(parts, self.tied), self.model.fit, self.effective.count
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
            X, known = np.hstack(columns), previous.coefficients
            guess = np.zeros((len(known), X.shape[1]))
            guess[:, : known.shape[1]] = known
            fit = fit_law(
                X,
                self.y,
                self.model.law,
                penalty,
                (rho, guess, previous.scale),
                effective=self.effective,
                ridge=self.ridge,
                reml=self.reml,
                tolerance=tolerance,
                inflation=self.inflation,
            )
        model = replace(self.model, parts=parts, fit=fit)
        return replace(self, model=model, columns=columns, factor=factor)
