"""Errors that are not what a fit assumed: alike within batches or in time, or of uneven size.

The estimates stay those of independent rows, which is right for predicting a new subject. Their
covariance is the sandwich of Liang and Zeger (1986), around a fitted model of the errors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from fdsel.additive.growth import Growth
from fdsel.numerics.arrays import Array
from fdsel.study.effective_size import EffectiveSize
from fdsel.study.significance import is_dependent, needs_gls_test
from fdsel.study.strata import Strata

_NOTICEABLE = 1.0  # the gain in log likelihood at which the rows count as dependent


@dataclass(frozen=True)
class Dependence:
    """In the coordinates of `strata`, the errors are uncorrelated and have these `variances`."""

    strata: Strata
    variances: Array

    def whiten(self, columns: Array) -> Array:
        """Rows whose errors are alike in size and uncorrelated."""
        return self.strata.rotate(columns) / np.sqrt(self.variances)[:, None]

    def spread(self, columns: Array) -> Array:
        """The covariance of columns' @ errors."""
        rotated = self.strata.rotate(columns)
        return (rotated.T * self.variances) @ rotated


class Noise(NamedTuple):
    """A model with one link, as weighted least squares.

    The fit gave each row the weight `root` squared, and left the weighted `residuals`. These have
    the variance `excess` times the model's scale, and any `dependence`.
    """

    root: Array
    residuals: Array
    excess: Array
    dependence: Dependence | None


def _count_variance(residuals: Array, mean: Array, effective: EffectiveSize) -> Array:
    """a + b mean, for Pearson residuals: it spans the quasi-Poisson and the negative binomial."""
    terms = np.column_stack([np.ones(len(mean)), mean / mean.mean()])
    variance = np.ones(len(mean))
    for _ in range(3):
        fitted = nnls(
            effective.rooted(terms / variance[:, None]), effective.rooted(residuals**2 / variance)
        )
        variance = np.maximum(terms @ fitted[0], 1)
    return variance


def _dependence(growth: Growth, columns: Array, errors: Array) -> Dependence | None:
    """The likeliest profile. A coordinate counts for as much of it as the fit has left."""
    if growth.study is None or not needs_gls_test(growth.study) or growth.exact:
        return None
    strata, fit = Strata.of(growth.study), growth.model.fit
    rotated, squares = strata.rotate(columns), strata.rotate(errors[:, None])[:, 0] ** 2
    left = (1 - np.einsum("ij,ij->i", rotated @ fit.covariance, rotated) / fit.scale).clip(0)
    df = max(strata.bands[0][1] - growth.model.edf, 1.0)
    scales = 1 / strata.variances @ squares / df
    likelihoods = -(np.log(strata.variances) @ left + df * np.log(scales)) / 2
    if likelihoods[best := likelihoods.argmax()] - likelihoods[0] < _NOTICEABLE:
        return None
    return Dependence(
        strata,
        strata.variances[best] * scales[best] / fit.scale * len(errors) / growth.effective.count,
    )


def fit_noise(growth: Growth) -> Noise:
    """From the residuals of a model with one link."""
    model, residuals = growth.model, growth.residuals()[:, 0]
    root = excess = np.ones(len(residuals))
    if model.family != "gaussian":
        law, mean = model.law, growth.law_mean()
        root = np.sqrt(law.weights(mean)[:, 0, 0] + 1e-12)
        residuals = law.score(growth.y, mean)[:, 0] / root
        if model.family == "poisson" and model.fit.scale > 1:
            spare = max(1 - model.edf / model.count, 0.05)
            excess = (
                _count_variance(residuals / np.sqrt(spare), mean[:, 0], growth.effective)
                / model.fit.scale
            )
    root, residuals = growth.effective.rooted(root), growth.effective.rooted(residuals)
    dependence = _dependence(growth, growth.design * root[:, None], residuals / np.sqrt(excess))
    return Noise(root, residuals, excess, dependence)


def _design_covariance(growth: Growth) -> Array:
    fit = growth.model.fit
    overdispersed = growth.model.family == "poisson" and fit.scale > 1
    if len(fit.coefficients) > 1 or not (overdispersed or needs_gls_test(growth.study)):
        return fit.covariance
    if (noise := fit_noise(growth)).dependence is None and not overdispersed:
        return fit.covariance
    actual = growth.design * (noise.root * np.sqrt(noise.excess))[:, None]
    spread = actual.T @ actual if noise.dependence is None else noise.dependence.spread(actual)
    inverse = fit.covariance / fit.scale
    bias = (inverse * (growth.inflation * growth.shrinkage + growth.ridge)) @ inverse
    return fit.scale * (inverse @ spread @ inverse + bias)


def sound_covariance(growth: Growth) -> Array:
    """Of the coefficients. Like the Bayesian one, it allows for the bias of smoothing."""
    sandwich = _design_covariance(growth)
    return sandwich if growth.effective.weights is None else sandwich + growth.weight_covariance


def design_effect(growth: Growth) -> float:
    """How many rows are worth one independent row, on average over the model's directions."""
    fit = growth.model.fit
    if len(fit.coefficients) > 1 or not is_dependent(growth.study) or not growth.model.parts:
        return 1.0
    if (noise := fit_noise(growth)).dependence is None:
        return 1.0
    columns, inverse = growth.design[:, 1:] * noise.root[:, None], fit.covariance[1:, 1:]
    assumed = np.sum(inverse * (columns.T @ columns))
    return max(1.0, float(np.sum(inverse * noise.dependence.spread(columns)) / assumed))
