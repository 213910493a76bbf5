"""The prediction band of a curve, and the confidence bands of its coefficient functions."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import erf, stdtrit

from fdsel.forward.curve_model import CurveModel
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.gam import coefficient_band
from fdsel.numerics.gam.coefficient_band import Band
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.heads import Uncertainty
from fdsel.prediction.intervals import LEVELS, conformal_factors, student
from fdsel.prediction.terms import FactorTerm, LinearTerm

_DRAWS, _SCORES = 2000, 30
_MOST_POINTS, _MOST_ROWS, _MOST_TESTS = 400, 40, 4000  # at which a draw is looked at


def prediction_band(errors: Array, count: float) -> tuple[Array, Array, Array]:
    """The spread along the axis, and the pointwise and simultaneous factors for each of `LEVELS`.

    `errors` are held out, have NaN for holes, and stand for `count` independent curves. A curve's
    score is its largest error over the spread of the others (Diquigiovanni et al. 2022). A
    log-normal law reaches beyond the largest score, which few curves need.
    """
    unit, seen = np.nanmax(np.abs(errors)) or 1.0, np.isfinite(errors)
    window = round(1 / seen.mean())  # sparse curves pool as many points as give a value each
    squares, counts = (
        uniform_filter1d(x, window, mode="constant").clip(0)
        for x in (np.nan_to_num(errors / unit) ** 2, seen * 1.0)
    )
    total, number, points = squares.sum(axis=0), counts.sum(axis=0), np.arange(seen.shape[1])
    known = number * window > 0.5
    variance = np.interp(points, points[known], total[known] / number[known])
    alone = (number - counts) * window < 0.5
    others = np.where(alone, variance, (total - squares) / np.where(alone, 1, number - counts))
    scores = np.abs(errors / unit) / np.sqrt(np.maximum(others, 1e-6 * variance) + 1e-24)
    logs = np.log(np.nanmax(scores, axis=1) + 1e-12)
    beyond = logs.mean() + logs.std(ddof=1) * np.sqrt(1 + 1 / count) * stdtrit(count - 1, LEVELS)
    shares = LEVELS * (1 + 1 / count)
    largest = np.quantile(logs, np.minimum(shares, 1))
    largest = np.where(shares > 1, np.maximum(largest, beyond), largest)
    pointwise = conformal_factors(scores[seen], count)
    return unit * np.sqrt(variance), pointwise, np.maximum(np.exp(largest), pointwise)


class CurveErrors(NamedTuple):
    """A model with its held-out `errors`, which have NaN for holes; and the sizes of its inputs."""

    model: CurveModel
    errors: Array
    uncertainty: Uncertainty
    sizes: list[int]

    def weighted(self, errors: Array) -> Array:
        """0 in the holes, and elsewhere over the share that is seen (Robins et al. 1994)."""
        seen = np.isfinite(self.errors)
        return np.where(seen, errors, 0.0) / np.maximum(seen.mean(axis=0), 1e-300)


def _band(center: Array, error: Array, maxima: Array, df: float | None) -> Band:
    """The `maxima` of normal draws give the pointwise level at which Student's band holds."""
    levels = coefficient_band.LEVELS
    pointwise = np.maximum(erf(np.quantile(maxima, levels) / np.sqrt(2)), levels)
    return Band(center, error, levels, student(levels, df), student(pointwise, df))


def _roots(values: Array, most: int) -> Array:
    """(scores, points): for some points, a root of the correlation of these rows."""
    values = values[:, spread_rows(values.shape[1], most)]
    values = values / (np.linalg.norm(values, axis=0) + 1e-300)
    if not values.any():
        return values[:1]
    axes, singular = principal_axes(values, _SCORES)
    return (axes * singular).T


def _function_band(evidence: CurveErrors, span: slice, contrasts: Array) -> Band:
    """From sums over each unit, around an estimate that is neither shrunk nor rests on filling."""
    model, rng = evidence.model, np.random.default_rng(0)
    inverse = model.fit.inverse
    kept = np.eye(span.stop - span.start) - inverse[span, span] * model.penalties[span]
    contrasts = contrasts @ np.linalg.pinv(kept)
    influence = model.X @ inverse[:, span] @ contrasts.T
    unfilled = evidence.weighted(model.residuals) - model.residuals
    center = contrasts @ model.fit.slopes[span] + (model.weights * influence.T) @ unfilled
    unit = np.nanmax(np.abs(evidence.errors)) or 1.0
    errors = evidence.weighted(evidence.errors) / unit
    points = spread_rows(errors.shape[1], min(_MOST_POINTS, _MOST_TESTS // len(contrasts)))
    error, parts = np.empty(center.shape), []
    for k, column in enumerate(influence.T):
        error[k] = np.linalg.norm(sums := model.unit_sums(column[:, None] * errors), axis=0)
        parts.append((sums / (error[k] + 1e-300))[:, points])
    some = np.hstack(parts)
    maxima = np.abs(rng.normal(size=(_DRAWS, len(some))) @ some).max(axis=1)
    # Satterthwaite's degrees of freedom fall where a few units make most of the variance.
    df = 3 / max(np.median(np.sum(some**4, axis=0)), 1e-9) - 2
    unseen = np.isnan(evidence.errors).all(axis=0)
    error = unit * np.where(unseen, error.max(), error).ravel()
    return _band(center.ravel(), error, maxima, min(max(df, 1), evidence.uncertainty.df or df))


def _surface_band(evidence: CurveErrors, span: slice, weights: Array) -> Band:
    """Only the factors: the head gives the standard errors, which would fill a file."""
    sizes, axes = np.linalg.eigh(evidence.uncertainty.covariance[1:, 1:][span, span])
    across = _roots((weights @ axes * np.sqrt(sizes.clip(0))).T, _MOST_ROWS)
    along, rng = _roots(evidence.model.residuals, _MOST_POINTS), np.random.default_rng(0)
    draws = (rng.normal(size=(len(across), len(along))) for _ in range(_DRAWS))
    maxima = np.array([np.abs(across.T @ draw @ along).max() for draw in draws])
    return _band(np.empty(0), np.empty(0), maxima, evidence.uncertainty.df)


def coefficient_bands(evidence: CurveErrors) -> list[Band | None]:
    """For each covariate that entered as lines or as a factor."""
    bands: list[Band | None] = []
    model = evidence.model
    for part, span, size in zip(model.parts, model.spans, evidence.sizes, strict=True):
        scales = np.array([x.scale for x in part.terms if isinstance(x, LinearTerm)])
        if isinstance(term := part.terms[0], FactorTerm):
            bands.append(_function_band(evidence, span, term.effects))
        elif len(scales) < len(part.terms):
            bands.append(None)
        elif part.scores is None:
            bands.append(_function_band(evidence, span, 1 / scales[None]))
        else:
            weights = part.scores.matrix(size) / scales
            bands.append(_surface_band(evidence, span, weights))
    return bands
