"""The law of curves that are each seen at a few points.

As in PACE (Yao, Mueller and Wang 2005), the mean, the covariance and the measurement error come
from all curves together. The covariance is that of random spline coefficients, fitted by EM, so
that it is positive without repair.
"""

from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.axis.bases import fixed_basis
from fdsel.numerics.holes.gaussian_model import GaussianModel
from fdsel.numerics.pca import principal_axes

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16)
_MEAN_SPLINES = 20
_MOST_ROUNDS = 200
_PRIOR_CURVES = 10.0  # keeps the covariance sane where few curves were seen
_TEMPER = 20.0  # a fit whose AIC is higher by this weighs 1/e as much
_LEAST_ERROR = 1e-6  # of the variance


class _Fit(NamedTuple):
    aic: float
    mean: Array
    loadings: Array
    variance: float


def _pooled_mean(values: Array, seen: Mask, axis: Array) -> Array:
    """A spline with a penalty on second differences, whose weight minimises GCV."""
    splines = fixed_basis("bspline", axis, min(_MEAN_SPLINES, len(axis))).functions
    counts, sums, total = seen.sum(axis=0), values.sum(axis=0), seen.sum()
    gram, bends = splines * counts @ splines.T, np.diff(np.eye(len(splines)), 2, axis=0)

    def attempt(weight: float) -> tuple[float, Array]:
        inverse = np.linalg.pinv(gram + weight * total * bends.T @ bends, hermitian=True)
        mean = sums @ splines.T @ inverse @ splines
        squares = np.sum(values**2) - 2 * sums @ mean + counts @ mean**2
        return squares / max(total - 1.4 * np.sum(inverse * gram), 1e-3) ** 2, mean

    return min(map(attempt, np.logspace(2, -6, 17)), key=lambda trial: trial[0])[1]


def _mixed_model(values: Array, seen: Array, splines: Array) -> _Fit:
    """`values` have the variance 1, and are 0 where they are not `seen`."""
    (n, _), size, total = values.shape, len(splines), seen.sum()
    grams = (seen @ (splines[:, None] * splines).reshape(size**2, -1).T).reshape(n, size, size)
    sums, squares = values @ splines.T, np.sum(values**2)
    prior = 0.7 * np.exp(-np.abs(np.subtract.outer(*2 * [np.linspace(0, 0.5, size)])))
    mean, covariance, variance, deviance = np.zeros(size), prior, 0.3, np.inf
    for _ in range(_MOST_ROUNDS):
        precision = np.linalg.inv(covariance) + grams / variance
        doubt, pulls = np.linalg.inv(precision), (sums - grams @ mean) / variance
        moves = (doubt @ pulls[..., None])[..., 0]
        apart = squares - 2 * sums.sum(axis=0) @ mean + mean @ grams.sum(axis=0) @ mean
        volume = np.linalg.slogdet(precision)[1].sum() + n * np.linalg.slogdet(covariance)[1]
        previous = deviance
        deviance = total * np.log(variance) + volume + apart / variance - np.sum(pulls * moves)
        if abs(previous - deviance) < 1e-4 * n:
            break
        current = mean + moves
        second = doubt + current[:, :, None] * current[:, None]
        variance = (squares - 2 * np.sum(sums * current) + np.sum(grams * second)) / total
        variance, mean = max(variance, _LEAST_ERROR), current.mean(axis=0)
        scatter = second.sum(axis=0) - n * np.outer(mean, mean)
        covariance = (scatter + _PRIOR_CURVES * prior) / (n + _PRIOR_CURVES)
    left, singular, _ = np.linalg.svd(splines.T @ np.linalg.cholesky(covariance), False)
    rank = 1 + np.searchsorted(np.cumsum(singular**2), 0.99 * np.sum(singular**2))
    parameters = size + rank * size - rank * (rank - 1) / 2
    return _Fit(deviance + 2 * parameters, mean @ splines, left * singular, variance)


def learn_sparse(values: Array, axis: Array) -> GaussianModel:
    """An average over the number of splines, since any one choice would be unsteady."""
    seen, level = ~np.isnan(values), np.nanmean(values)
    unit = np.nanmax(np.abs(values - level)) or abs(level) or 1.0
    values = np.where(seen, (values - level) / unit, 0.0)
    mean = _pooled_mean(values, seen, axis)
    values = (values - mean) * seen
    spread = max(np.sqrt(np.sum(values**2) / seen.sum()), 1e-9)
    fits: list[_Fit] = []
    for size in (size for size in _SIZES if size <= max(1, len(axis) // 2)):
        splines = fixed_basis("bspline", axis, size).functions
        fits.append(_mixed_model(values / spread, seen.astype(np.float64), splines))
        best = min(fits, key=lambda fit: fit.aic)
        if size >= 6 and not any(best is fit for fit in fits[-2:]):
            break
    weights = np.exp([(best.aic - fit.aic) / _TEMPER for fit in fits])
    pairs = list(zip(weights / weights.sum(), fits, strict=True))
    error = np.sqrt(sum(weight * fit.variance for weight, fit in pairs))
    roots = np.vstack([np.sqrt(weight) * fit.loadings.T for weight, fit in pairs])
    axes, deviations = principal_axes(roots, _SIZES[-1])
    return GaussianModel(
        level + unit * (mean + spread * sum(weight * fit.mean for weight, fit in pairs)),
        np.full(len(axis), unit * spread * error),
        (axes * deviations / error).round(6),
        np.empty((len(axis), 0)),
        smooth=True,
    )
