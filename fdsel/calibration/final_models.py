"""The models that the tuned estimators put on their points."""

import numpy as np
from scipy.special import log_softmax

from fdsel.additive.growth import Growth
from fdsel.additive.heads import gaussian_function
from fdsel.additive.terms import smooth_term
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, Indices, center_and_scale, one_hot
from fdsel.numerics.regression.functions import LinearModel, Predictor
from fdsel.numerics.regression.gaussian_process import TunedProcess, tune_process
from fdsel.numerics.regression.likelihood import START
from fdsel.numerics.regression.ridge import fit_linear

FAMILIES = ("lm", "gam", "gp")
_FACTORS = np.geomspace(2, 1e-4, 100)


def process_on(
    points: Array,
    Y: Array,
    tuning_rows: int,
    start: Array = START,
    *,
    whitening: float = 0.5,
    noise: Array | None = None,
    guides: Array | None = None,
) -> TunedProcess:
    """A Gaussian process on a few points. See `tune_process` for the `guides`."""
    return tune_process(
        points,
        Y,
        center_and_scale(points)[1],
        whitening=whitening,
        components=points.shape[1],
        tuning_rows=tuning_rows,
        whiten_linear=True,
        start=start,
        noise=noise,
        guides=guides,
    )


def tuning_rows(n: int, *, final: bool = True) -> int:
    """On how many of n rows the settings of a process are chosen."""
    return 800 if n >= 3000 else 300 if final else 200


def fit_family(
    family: str, points: Array, Y: Array, *, hidden: int = 0, guides: Array | None = None
) -> Predictor:
    """A linear model, an additive model or a Gaussian process, of Y with about unit variance.

    One that is to be handed over keeps nothing of its first rows, the `hidden` ones.
    """
    if family == "lm" or not points.shape[1]:
        return fit_linear(points, Y)
    if family == "gam":
        terms = [smooth_term(x, 5) for x in np.ascontiguousarray(points.T)]
        models = [Growth.null(Response(y), "gaussian", reml=True).plus(terms).model for y in Y.T]
        return gaussian_function(models, final=bool(hidden))
    process = process_on(points, Y, tuning_rows(len(Y), final=bool(hidden)), guides=guides)
    return process.model(hidden)


def _log_sizes(codes: Indices, n_classes: int) -> Array:
    return np.log(np.maximum(np.bincount(codes, minlength=n_classes), 1e-3))


def fit_discriminant(
    scores: Array, codes: Indices, n_classes: int, shrinkage: float = 0.0
) -> LinearModel:
    """Linear discriminant analysis, with the spread within classes moved towards a sphere."""
    indicators, center = one_hot(codes, n_classes), scores.mean(axis=0)
    sizes = np.maximum(indicators.sum(axis=0), 1e-3)
    means = indicators.T @ (scores - center) / sizes[:, None]
    within = scores - center - means[codes]
    spread = within.T @ within / max(1, len(codes) - n_classes)
    sphere = shrinkage * spread.trace() / max(1, len(spread)) + 1e-4
    slopes = np.linalg.solve((1 - shrinkage) * spread + sphere * np.eye(len(spread)), means.T)
    return LinearModel(center, slopes, np.log(sizes) - (means.T * slopes).sum(axis=0) / 2)


def calibrated_logits(scores: Array, codes: Indices, n_classes: int, samples: int) -> LinearModel:
    """A discriminant on held-out scores, softened until its probabilities are likeliest.

    Half a label in all is taken to be wrong, so that few `samples` never prove certainty,
    however often they were scanned.
    """
    rule = fit_discriminant(scores, codes, n_classes, min(0.5, 2 * scores.shape[1] / samples))
    prior, wrong = _log_sizes(codes, n_classes), 0.5 / (samples + 1)
    indicators = one_hot(codes, n_classes)
    truth = indicators * (1 - wrong) + (1 - indicators) * wrong / max(1, n_classes - 1)
    evidence = rule.predict(scores) - prior
    factor = max(_FACTORS, key=lambda f: np.vdot(truth, log_softmax(f * evidence + prior, axis=1)))
    return LinearModel(rule.center, factor * rule.slopes, factor * (rule.level - prior) + prior)
