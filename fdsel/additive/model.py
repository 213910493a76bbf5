"""An additive model on its training rows."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fdsel.additive.terms import Built
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Family, Gamma, Multinomial, Poisson
from fdsel.numerics.gam.smoothness import PenalizedFit


@cache
def likelihood(family: str, outputs: int) -> Family:
    """The distribution of counts, amounts or classes."""
    if family == "gamma":
        return Gamma()
    return Poisson() if family == "poisson" else Multinomial(outputs + 1)


@dataclass(frozen=True)
class AdditiveModel:
    """An intercept plus one of `parts` per covariate.

    A Gaussian response is fitted as (y - center) / unit; all methods answer in its own units.
    """

    family: str  # "gaussian", "poisson", "gamma" or "classes"
    parts: list[Built]
    fit: PenalizedFit
    count: float  # of the samples, or what they are worth under weights
    center: float = 0.0
    unit: float = 1.0

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each part."""
        ends = np.cumsum([1, *(part.columns.shape[1] for part in self.parts)]).tolist()
        return [slice(*ends[k : k + 2]) for k in range(len(self.parts))]

    @property
    def law(self) -> Family:
        """The distribution of a response that is not Gaussian."""
        return likelihood(self.family, len(self.fit.coefficients))

    @property
    def edf(self) -> float:
        """Effective degrees of freedom, intercept included."""
        return float(self.fit.edf.sum())

    @property
    def known_scale(self) -> bool:
        """True for classes, and for counts that vary no more than the Poisson law allows."""
        return self.family in ("classes", "poisson") and self.fit.scale == 1

    @property
    def residual_df(self) -> float:
        """The degrees of freedom of the scale; infinite where it is known."""
        return np.inf if self.known_scale else max(self.count - self.edf, 1e-3)

    @property
    def deviance(self) -> float:
        """The residual sum of squares, or its analogue."""
        return float(self.fit.deviance) * self.unit * self.unit  # inf, where a power would raise

    @property
    def gcv(self) -> float:
        """Generalised cross-validation (Craven and Wahba 1979), or UBRE for a known scale."""
        if not self.known_scale:
            return self.count * self.deviance / self.residual_df**2
        return (self.deviance + 2 * self.edf) / self.count - 1

    @property
    def bic(self) -> float:
        """Schwarz's criterion on the effective degrees of freedom, up to a constant."""
        n, deviance = self.count, self.fit.deviance
        misfit = n * np.log(deviance) if self.family == "gaussian" else deviance
        return float(misfit + np.log(n) * self.edf)

    def mean(self, design: Array) -> Array:
        """The expected response (n,), or the class probabilities (n, classes)."""
        eta = self.center + self.unit * design @ self.fit.coefficients.T
        if self.family != "gaussian":
            eta = self.law.mean(eta)
        return eta if self.family == "classes" else eta[:, 0]

    def term_edf(self, index: int) -> float:
        """One term's effective degrees of freedom."""
        return float(self.fit.edf[:, self.spans[index]].sum())
