"""A fitted additive model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from fdsel.additive.terms import LinearTerm, Term, term_width
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Family, Multinomial, Poisson
from fdsel.numerics.gam.smoothness import PenalizedFit


def likelihood(family: str, outputs: int) -> Family:
    """The distribution of counts or classes."""
    return Poisson() if family == "poisson" else Multinomial(outputs + 1)


@dataclass(frozen=True)
class AdditiveModel:
    """An intercept plus `terms`. `inputs` always means one array per term.

    A Gaussian response is fitted as (y - center) / unit; all methods answer in its own units.
    """

    family: str  # "gaussian", "poisson" or "classes"
    terms: list[Term]
    fit: PenalizedFit
    n_samples: int
    center: float = 0.0
    unit: float = 1.0

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each term."""
        ends = np.cumsum([1, *map(term_width, self.terms)]).tolist()
        return [slice(*ends[k : k + 2]) for k in range(len(self.terms))]

    @property
    def edf(self) -> float:
        """Effective degrees of freedom, intercept included."""
        return float(self.fit.edf.sum())

    @property
    def residual_df(self) -> float:
        """The degrees of freedom of the scale; infinite where it is known."""
        return max(self.n_samples - self.edf, 1e-3) if self.family == "gaussian" else np.inf

    @property
    def deviance(self) -> float:
        """The residual sum of squares, or its analogue."""
        return self.fit.deviance * self.unit**2

    @property
    def gcv(self) -> float:
        """Generalised cross-validation, or UBRE where the scale is known."""
        if self.family == "gaussian":
            return self.n_samples * self.deviance / self.residual_df**2
        return (self.deviance + 2 * self.edf) / self.n_samples - 1

    @property
    def bic(self) -> float:
        """Schwarz's criterion on the effective degrees of freedom, up to a constant."""
        n, deviance = self.n_samples, self.fit.deviance
        misfit = n * np.log(deviance) if self.family == "gaussian" else deviance
        return float(misfit + np.log(n) * self.edf)

    def design(self, inputs: Sequence[Array], n: int) -> Array:
        """The model matrix of n new rows."""
        parts = [term.design(x) for term, x in zip(self.terms, inputs, strict=True)]
        return np.hstack([np.ones((n, 1)), *parts])

    def mean(self, design: Array) -> Array:
        """The expected response (n,), or the class probabilities (n, classes)."""
        eta = self.center + self.unit * design @ self.fit.coefficients.T
        if self.family != "gaussian":
            eta = likelihood(self.family, eta.shape[1]).mean(eta)
        return eta if self.family == "classes" else eta[:, 0]

    def predict(self, points: Array) -> Array:
        """The same, for a model with one scalar term per column of `points`."""
        lines = [term for term in self.terms if isinstance(term, LinearTerm)]
        if self.family == "gaussian" and len(lines) == len(self.terms):
            weights = self.unit * self.fit.coefficients[0]
            slopes = weights[1:] / [line.scale for line in lines]
            return (points - [line.center for line in lines]) @ slopes + weights[0] + self.center
        return self.mean(self.design(list(points.T), len(points)))

    def link_error(self, design: Array, columns: slice | None = None) -> Array:
        """The standard error of the first linear predictor, or of the part in `columns`."""
        columns = columns or slice(0, design.shape[1])
        variance = np.einsum("ij,ij->i", design @ self.fit.covariance[columns, columns], design)
        return self.unit * np.sqrt(np.maximum(variance, 0))

    def quantile(self, level: float) -> float:
        """The multiple of a standard error that gives a two-sided interval."""
        tail = (1 + level) / 2
        return float(ndtri(tail) if np.isinf(self.residual_df) else stdtrit(self.residual_df, tail))

    def half_width(self, points: Array, level: float) -> Array:
        """Of the prediction interval for a Gaussian response."""
        error = self.link_error(self.design(list(points.T), len(points)))
        return self.quantile(level) * np.hypot(error, self.unit * np.sqrt(self.fit.scale))

    def effect(self, index: int, x: Array) -> Array:
        """One term's part of the link: (n,), or (n, classes) past two classes."""
        part = self.terms[index].design(x) @ self.fit.coefficients[:, self.spans[index]].T
        if part.shape[1] == 1:
            return self.unit * part[:, 0]
        return part @ Multinomial(part.shape[1] + 1).contrasts

    def effect_error(self, index: int, x: Array) -> Array:
        """The standard error of `effect`, for a model with one linear predictor."""
        return self.link_error(self.terms[index].design(x), self.spans[index])

    def term_edf(self, index: int) -> float:
        """One term's effective degrees of freedom."""
        return float(self.fit.edf[:, self.spans[index]].sum())
