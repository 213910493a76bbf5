"""A fitted additive model as the head of a recipe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.model import AdditiveModel
from fdsel.additive.noise import fit_noise, sound_covariance
from fdsel.additive.terms import Built
from fdsel.curves.response import Response
from fdsel.fitting.class_weights import ClassWeight, weighted
from fdsel.fitting.conformal import HeldOut
from fdsel.fitting.refits import predict_in_folds
from fdsel.numerics.arrays import Array, Indices, varies
from fdsel.numerics.gam.cubics import interpolate
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.heads import ClassHead, Head, NumberHead
from fdsel.prediction.intervals import Interval
from fdsel.prediction.linked import Estimates, link_function, linked_head
from fdsel.prediction.terms import SmoothTerm, Term
from fdsel.study.design import StudyDesign

_TOLERANCE = 1e-4  # of the link; a Gaussian response has the deviation 1 there
_FIRST_PIECES, _MOST_HALVINGS = 16, 6
_FOLDS = 10


def _on_own_knots(term: SmoothTerm, importance: Array) -> SmoothTerm:
    """The same splines on knots that halve their range, since the fitted knots are the samples."""
    low, high = np.ceil(4 * term.knots[0] - 1) / 4, np.floor(4 * term.knots[-1] + 1) / 4
    knots = np.linspace(low, high, _FIRST_PIECES + 1)
    for _ in range(_MOST_HALVINGS + 1):
        delta, line = interpolate(knots, term.curves(knots))
        moved, middles = SmoothTerm(term.line, knots, delta, -line), (knots[1:] + knots[:-1]) / 2
        coarse = np.abs(moved.curves(middles) - term.curves(middles)) @ importance > _TOLERANCE
        if not coarse.any():
            break
        knots = np.sort(np.r_[knots, middles[coarse]])
    return moved


def _shareable_terms(parts: Sequence[Built], importance: Array) -> list[Term]:
    """The terms, rid of the samples. `importance` is the size of each column's coefficient."""
    terms, end = [], 1
    for term in (term for part in parts for term in part.terms):
        end += term.width
        curved = importance[end - term.width + 1 : end]
        terms.append(_on_own_knots(term, curved) if isinstance(term, SmoothTerm) else term)
    return terms


def gaussian_function(models: Sequence[AdditiveModel], *, final: bool) -> Predictor:
    """Models that share their terms, in the responses' units. A `final` one holds no sample."""
    coefficients = np.vstack([model.unit * model.fit.coefficients for model in models])
    coefficients[:, 0] += [model.center for model in models]
    parts = models[0].parts
    if final:
        return link_function(
            _shareable_terms(parts, np.abs(coefficients).max(axis=0)), coefficients
        )
    return link_function([term for part in parts for term in part.terms], coefficients)


def _held_out(growth: Growth, design: StudyDesign) -> tuple[Array, Array]:
    """How each row's link moves when its fold is left out, and the variance of the link then.

    The smoothness stays as it is, so Woodbury's identity gives both without a refit. Under a
    log link, that is one step of Fisher scoring.
    """
    model, noise = growth.model, fit_noise(growth)
    X, residuals, root = growth.design * noise.root[:, None], noise.residuals, noise.root
    inverse = model.fit.covariance / model.fit.scale
    if design.independent and design.replicates is None:
        hat = np.einsum("ij,ij->i", X @ inverse, X).clip(0, 1 - 1e-6)
        return -residuals * hat / (1 - hat) / root, model.fit.scale * hat / (1 - hat) / root**2
    moves, variances = np.zeros((2, len(X)))
    for train, held in design.splits(growth.y, _FOLDS, np.random.default_rng(0)):
        gone = np.delete(np.arange(len(X)), train)
        shrunk = (1 + 1e-6) * np.eye(len(inverse)) - inverse @ (X[gone].T @ X[gone])
        without = X[held] @ np.linalg.solve(shrunk, inverse)
        moves[held] = -without @ (residuals[gone] @ X[gone])
        variances[held] = model.fit.scale * np.einsum("ij,ij->i", without, X[held]).clip(0)
    return moves / root, variances / root**2


def _left_out_classes(growth: Growth) -> Array:
    """Each row's class probabilities without that row, by one Newton step (Pregibon 1981)."""
    model, X = growth.model, growth.design
    outputs, size = model.fit.coefficients.shape
    covariance = model.fit.covariance.reshape(outputs, size, outputs, size)
    hats = np.stack([np.einsum("nbj,nj->nb", np.tensordot(X, x, 1), X) for x in covariance], axis=1)
    hats, mean = growth.effective.scaled(hats), model.mean(X)
    kept = (1 + 1e-6) * np.eye(outputs) - model.law.weights(mean) @ hats
    moves = hats @ np.linalg.solve(kept, model.law.score(growth.y, mean)[..., None])
    return model.law.mean(X @ model.fit.coefficients.T - moves[..., 0])


def _retuned(growth: Growth, design: StudyDesign) -> Array:
    """Each row's prediction by the same terms, with the smoothness chosen without its fold."""
    model = growth.model

    def predict(train: Indices, held: Indices) -> Array:
        y, weights = growth.y[train], design.take(train).weights
        if not varies(y):
            return np.full(len(held), y[0])
        null = Growth.null(Response(y), model.family, reml=growth.reml, weights=weights)
        parts = (part._replace(columns=part.columns[train]) for part in model.parts)
        return replace(null, tied=growth.tied).plus(parts).model.mean(growth.design[held])

    return predict_in_folds(predict, Response(growth.y), design)[:, 0]


def additive_head(
    growth: Growth,
    response: Response,
    design: StudyDesign,
    class_weight: ClassWeight = None,
    *,
    retune: bool = False,
) -> tuple[Head, HeldOut | Interval | None]:
    """The head, and its held-out predictions or own interval. `design` is of the model's rows.

    With `retune`, the held-out errors come from refits that choose the smoothness again.
    """
    model, fit = growth.model, growth.model.fit
    errors = np.sqrt(np.abs(fit.covariance.diagonal())).reshape(fit.coefficients.shape)
    terms = _shareable_terms(model.parts, (np.abs(fit.coefficients) + errors).max(axis=0))
    scale = growth.dispersion if model.family == "poisson" else fit.scale
    covariance = sound_covariance(growth)
    figures = (fit.coefficients, covariance, scale, model.residual_df, model.center, model.unit)
    head, order = linked_head(terms, Estimates(model.family, *figures), response.classes)
    if isinstance(head, ClassHead):
        head = weighted(head, class_weight, growth.y, growth.effective.weights)
        return head, HeldOut(np.arange(len(growth.y)), head.decide(_left_out_classes(growth))[:, 0])
    assert isinstance(head, NumberHead)
    if model.known_scale:
        return head, order
    moves, variances = _held_out(growth, design)
    if covariance is not fit.covariance:  # a new sample's leverage will come from the sound one
        gram = growth.design.T @ growth.effective.scaled(growth.design)
        variances *= np.sum(covariance * gram) / np.sum(fit.covariance * gram)
    if retune:
        predicted = _retuned(growth, design)
    else:
        predicted = head.transform.inverse(growth.design @ fit.coefficients[0] + moves)
    return head, HeldOut(np.arange(len(moves)), predicted, variances)
