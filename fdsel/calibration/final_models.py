"""The models that the tuned estimators put on their points."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from fdsel.additive.growth import Growth
from fdsel.additive.model import AdditiveModel
from fdsel.additive.terms import smooth_term
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, center_and_scale, one_hot
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.gaussian_process import fit_gaussian_process
from fdsel.numerics.regression.ridge import LinearModel, Predictor, fit_linear
from fdsel.prediction.intervals import ErrorBand

FAMILIES = ("lm", "gam", "gp")  # simplest first


@dataclass(frozen=True)
class AdditiveOutputs:
    """One additive model per output."""

    models: list[AdditiveModel]

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        return np.column_stack([model.predict(X) for model in self.models])


def fit_family(family: str, points: Array, Y: Array) -> Predictor:
    """A linear model, an additive model or a Gaussian process."""
    if family == "lm" or not points.shape[1]:
        return fit_linear(points, Y)
    if family == "gam":
        terms = [smooth_term(x, 5) for x in np.ascontiguousarray(points.T)]
        nulls = (Growth.null(Response(y), "gaussian", reml=True) for y in Y.T)
        return AdditiveOutputs([null.plus(terms).model for null in nulls])
    return fit_gaussian_process(
        points,
        Y,
        center_and_scale(points)[1],
        whitening=0.5,
        components=points.shape[1],
        tuning_rows=300 if len(Y) < 3000 else 800,
        whiten_linear=True,
    ).model


@dataclass(frozen=True)
class NumberModel:
    """A predictor of the standardised response, with the way back to its units."""

    predictor: Predictor
    center: float
    unit: float
    errors: ErrorBand

    def predict(self, points: Array) -> Array:
        """(n,)."""
        return self.center + self.unit * self.predictor.predict(points)[:, 0]

    def half_width(self, points: Array, level: float) -> Array:
        """Of the prediction interval."""
        return np.full(len(points), self.errors.half_width(level))


@dataclass(frozen=True)
class ClassModel:
    """A predictor of class contrasts, and the discriminant that makes them probabilities."""

    predictor: Predictor
    discriminant: LinearModel

    def predict(self, points: Array) -> Array:
        """(n, classes)."""
        return softmax(self.discriminant.predict(self.predictor.predict(points)), axis=1)


def fit_discriminant(scores: Array, codes: Array, n_classes: int) -> LinearModel:
    """Linear discriminant analysis. On held-out scores its probabilities are not overconfident."""
    members, center = one_hot(codes, n_classes), scores.mean(axis=0)
    sizes = np.maximum(members.sum(axis=0), 1e-3)
    means = members.T @ (scores - center) / sizes[:, None]
    within = scores - center - means[codes]
    spread = within.T @ within / max(1, len(codes) - n_classes) + 1e-4 * np.eye(scores.shape[1])
    slopes = np.linalg.solve(spread, means.T)
    return LinearModel(center, slopes, np.log(sizes) - (means.T * slopes).sum(axis=0) / 2)


def discriminant_on_points(points: Array, codes: Array, n_classes: int, folds: Array) -> ClassModel:
    """The same on whitened points, softened as far as cross-validation finds it overconfident."""
    center, scale = center_and_scale(points)
    axes, singular = principal_axes((points - center) / scale, points.shape[1])
    whiten = LinearModel(
        center, axes / singular / scale[:, None] * np.sqrt(len(points)), np.zeros(len(singular))
    )
    scores, logits = whiten.predict(points), np.empty((len(points), n_classes))
    for out in (folds == fold for fold in np.unique(folds)):
        logits[out] = fit_discriminant(scores[~out], codes[~out], n_classes).predict(scores[out])
    factors, rows = np.geomspace(1, 0.02, 30), np.arange(len(codes))
    factor = max(factors, key=lambda f: log_softmax(f * logits, axis=1)[rows, codes].sum())
    rule = fit_discriminant(scores, codes, n_classes)
    return ClassModel(whiten, LinearModel(rule.center, factor * rule.slopes, factor * rule.level))
