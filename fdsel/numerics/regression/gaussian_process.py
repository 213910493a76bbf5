"""Gaussian process regression with a linear plus a Matern 5/2 kernel."""

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.optimize import minimize

from fdsel.numerics.arrays import Array, blocks, spread_rows
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, distances, matern
from fdsel.numerics.regression.ridge import Evidenced, Splits, residuals_apart

EXACT_ROWS = 1500
ANCHORS = 1000
# Logs of the length scale, and of the Matern and noise variances against the linear kernel's.
_START, _BOUNDS = (0.0, -1.0, -4.0), ((-2, 4), (-14, 10), (-20, 6))


class _Likelihood:
    """The marginal likelihood of Y, with a flat prior on its mean."""

    def __init__(self, linear: Array, features: Array, Y: Array) -> None:
        self.gram, self.distances, self.Y = linear @ linear.T, distances(features, features), Y
        np.fill_diagonal(self.distances, 0)

    def solve(self, logs: Array) -> tuple[float, Array, Array, Array, Array]:
        """The score, the weights, the precision matrix, the mean, and the Matern kernel."""
        (n, m), bumps = self.Y.shape, matern(self.distances * np.exp(-logs[0])) * np.exp(logs[1])
        kernel = self.gram + bumps
        kernel.flat[:: n + 1] += np.exp(logs[2]) + 1e-11 * np.exp(logs[1])
        factor = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)[0]
        log_det = 2 * np.log(factor.diagonal()).sum()
        precision = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        precision = precision + precision.T
        precision.flat[:: n + 1] /= 2
        totals = precision.sum(axis=0)
        precision -= np.outer(totals, totals / totals.sum())
        weights = precision @ self.Y
        misfit = max(np.vdot(weights, self.Y), 1e-300)
        score = m * ((n - 1) * np.log(misfit) + log_det + np.log(totals.sum() / n))
        return score, weights, precision, totals @ self.Y / totals.sum(), bumps

    def score_and_gradient(self, logs: Array) -> tuple[float, Array]:
        score, weights, precision, _, bumps = self.solve(logs)
        precision -= weights @ (weights.T * ((len(weights) - 1) / np.vdot(weights, self.Y)))
        d = self.distances * np.exp(-logs[0])
        stretch = bumps * (d * d * (1 + d)) / (3 + d * (3 + d))
        gradient = [
            np.vdot(precision, stretch),
            np.vdot(precision, bumps),
            precision.trace() * np.exp(logs[2]),
        ]
        return score / self.Y.size, np.array(gradient) / len(weights)


def _through_anchors(
    linear: Array, features: Array, Y: Array, logs: Array, anchors: Array
) -> tuple[Array, Array, Array]:
    """Slopes, weights and mean of the Nystroem approximation, in O(n anchors^2)."""
    among = matern(distances(anchors, anchors)) + 1e-7 * np.eye(len(anchors))
    root = solve_triangular(np.linalg.cholesky(among), np.eye(len(anchors)), lower=True).T
    root *= np.exp(logs[1] / 2)
    k, size = linear.shape[1], linear.shape[1] + len(anchors) + 1
    gram, pull = np.zeros((size, size)), np.zeros((size, Y.shape[1]))
    for rows in blocks(len(Y), 2048):
        bumps = matern(distances(features[rows], anchors)) @ root
        design = np.column_stack([linear[rows], bumps, np.ones(len(bumps))])
        gram += design.T @ design
        pull += design.T @ Y[rows]
    ridge = np.r_[np.full(size - 1, np.exp(logs[2])), 0.0] + 1e-12 * gram.diagonal().max()
    solution = cho_solve((np.linalg.cholesky(gram + np.diag(ridge)), True), pull)
    return solution[:k], root @ solution[k:-1], solution[-1]


def fit_gaussian_process(
    X: Array,
    Y: Array,
    scale: Array,
    *,
    whitening: float,
    components: int,
    tuning_rows: int,
    whiten_linear: bool = False,
    exact_rows: int = EXACT_ROWS,
    splits: Splits = (),
) -> Evidenced:
    """Fit by marginal likelihood on at most `tuning_rows`, then condition on every row.

    The Matern kernel sees principal components of X / scale divided by their deviation to the
    power `whitening`: raw distances see only the baseline, fully whitened ones mostly noise.
    Past `exact_rows` there is no score, and the residuals are those of the fit.
    """
    n, center, level = len(X), X.mean(axis=0), Y.mean(axis=0)
    A = (X - center) / scale
    axes, singular = principal_axes(A, components)
    projection = axes / singular**whitening
    features = A @ projection
    size = np.sqrt(np.sum(features**2) / n)
    projection, features = projection / size, features / size
    to_linear = np.sqrt(n / np.sum(A**2))
    linear = features if whiten_linear else A * to_linear

    rows = np.argsort(features[:, 0], kind="stable")[spread_rows(n, tuning_rows)]
    tuning = _Likelihood(linear[rows], features[rows], Y[rows] - level)
    options = {"ftol": 0.05 / tuning.Y.size, "maxfun": 25}
    logs = minimize(
        tuning.score_and_gradient,
        _START,
        jac=True,
        method="L-BFGS-B",
        bounds=_BOUNDS,
        options=options,
    ).x
    shrunk = features * np.exp(-logs[0])
    if n <= exact_rows:
        score, duals, precision, mean, _ = _Likelihood(linear, features, Y - level).solve(logs)
        slopes, anchors, weights = linear.T @ duals, shrunk, duals * np.exp(logs[1])
    else:
        anchors = shrunk[np.argsort(features[:, 0])[spread_rows(n, min(ANCHORS, exact_rows))]]
        slopes, weights, mean = _through_anchors(linear, shrunk, Y - level, logs, anchors)
    slopes = projection @ slopes if whiten_linear else slopes * to_linear
    line = LinearModel(center, slopes / scale[:, None], level + mean)
    model = GaussianProcess(line, projection * np.exp(-logs[0]) / scale[:, None], anchors, weights)
    if n > exact_rows:
        residuals = Y - model.predict(X)
        return Evidenced(model, np.nan, residuals, np.ones(n), residuals)
    held_out = duals / precision.diagonal()[:, None]
    apart = residuals_apart(precision, duals, splits) if splits else held_out
    return Evidenced(model, score, held_out, precision.diagonal() ** -0.5, apart)
