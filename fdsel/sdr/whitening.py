"""Standardising the predictors, through principal components where they are many."""

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import ROUNDING, Array, center_and_scale, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.study.effective_size import EffectiveSize

_ROWS_PER_PREDICTOR = 3  # with fewer rows than this for each, the predictors are reduced first
_ROWS_PER_COMPONENT = 10
_EXPLAINED = 1 - 1e-6


def _by_cholesky(centered: Array, center: Array) -> Array | None:
    """The quick way, for predictors that are neither constant nor collinear."""
    covariance = centered.T @ centered / len(centered)
    factor, failed = lapack.dpotrf(covariance)
    unexplained = factor.diagonal()
    floor = 1e-4 * np.sqrt(covariance.diagonal()) + 1e3 * ROUNDING * np.abs(center) + 1e-140
    return None if failed or not (unexplained > floor).all() else lapack.dtrtri(factor)[0]


def whiten(
    X: Array, n_pca: int | None, at_least: int, effective: EffectiveSize
) -> tuple[Array, Array, Array]:
    """The column means, the centred X, and the (p, k) map to unit covariance."""
    (n, p), weights, samples = X.shape, effective.weights, int(effective.count)
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    center = shares @ X
    centered, roomy = X - center, samples // _ROWS_PER_PREDICTOR
    rooted = centered if weights is None else centered * np.sqrt(n * shares)[:, None]
    if n_pca is None and p <= roomy and (quick := _by_cholesky(rooted, center)) is not None:
        return center, centered, quick
    scaled, scale = standardize(X), center_and_scale(X)[1]
    if weights is not None:
        scaled = (scaled - shares @ scaled) * np.sqrt(n * shares)[:, None]
        spread = np.where(scaled.any(axis=0), np.sqrt(np.mean(scaled**2, axis=0)), 1.0)
        scaled, scale = scaled / spread, scale * spread
    axes, singular = principal_axes(scaled, n_pca or max(roomy + 1, at_least))
    count = len(singular)
    if not count:
        raise ValueError("Every column of X is constant, so there is nothing to reduce.")
    if n_pca is not None and count < n_pca:
        raise ValueError(f"n_pca={n_pca}, but X has rank {count}. Lower n_pca to at most that.")
    if n_pca is None and count > roomy:
        explained = np.cumsum(singular**2)
        enough = 1 + int(np.searchsorted(explained, _EXPLAINED * explained[-1]))
        count = min(count, max(at_least, min(enough, samples // _ROWS_PER_COMPONENT)))
    whitening = axes[:, :count] * np.sqrt(n) / singular[:count] / scale[:, None]
    return center, centered, whitening
