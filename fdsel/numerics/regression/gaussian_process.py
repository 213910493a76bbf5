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
_STRETCH_PRICE = 2.0  # the precision of the prior on the log of each component's own length scale


class _Likelihood:
    """The marginal likelihood of Y, with a flat prior on its mean.

    Any logs after the first three stretch one feature each.
    """

    def __init__(self, linear: Array, features: Array, Y: Array, noise: Array) -> None:
        self.gram, self.features, self.Y, self.noise = linear @ linear.T, features, Y, noise
        self.distances = self._among(features)

    @staticmethod
    def _among(features: Array) -> Array:
        among = distances(features, features)
        np.fill_diagonal(among, 0)
        return among

    def _factor(self, logs: Array, bumps: Array) -> Array:
        kernel = self.gram + bumps
        kernel.flat[:: len(kernel) + 1] += self.noise * np.exp(logs[2]) + 1e-11 * np.exp(logs[1])
        return lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)[0]

    def weights(self, logs: Array, bumps: Array) -> tuple[Array, Array]:
        """Only the weights and the mean of `solve`, at a third of its cost."""
        both = np.column_stack([np.ones(len(self.Y)), self.Y])
        solved = lapack.dpotrs(self._factor(logs, bumps), both, lower=True)[0]
        mean = solved[:, 0] @ self.Y / solved[:, 0].sum()
        return solved[:, 1:] - np.outer(solved[:, 0], mean), mean

    def solve(self, logs: Array, bumps: Array) -> tuple[float, Array, Array, Array]:
        """The score, the weights, the precision matrix and the mean, given the Matern kernel."""
        (n, m), factor = self.Y.shape, self._factor(logs, bumps)
        log_det = 2 * np.log(factor.diagonal()).sum()
        precision = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        precision = precision + precision.T
        precision.flat[:: n + 1] /= 2
        totals = precision.sum(axis=0)
        precision -= np.outer(totals, totals / totals.sum())
        weights = precision @ self.Y
        misfit = max(np.vdot(weights, self.Y), 1e-300)
        score = m * ((n - 1) * np.log(misfit) + log_det + np.log(totals.sum() / n))
        return score, weights, precision, totals @ self.Y / totals.sum()

    def score_and_gradient(self, logs: Array) -> tuple[float, Array]:
        stretches, shrunk = logs[3:], self.features * _inverse_lengths(logs)
        d = self._among(shrunk) if len(stretches) else self.distances * np.exp(-logs[0])
        decay = np.exp(logs[1] - d)
        slope, d = (1 + d) * decay, d * d
        bumps = slope + d * decay / 3
        score, weights, precision, _ = self.solve(logs, bumps)
        precision -= weights @ (weights.T * ((len(weights) - 1) / np.vdot(weights, self.Y)))
        slope *= precision
        gradient = [
            np.vdot(slope, d) / 3,
            np.vdot(precision, bumps),
            precision.diagonal() @ self.noise * np.exp(logs[2]),
        ]
        if len(stretches):
            pulls = np.sum((slope @ shrunk) * shrunk, axis=0) - slope.sum(axis=0) @ shrunk**2
            price = _STRETCH_PRICE / self.Y.shape[1]
            gradient += list(2 * pulls / 3 + 2 * price * stretches)
            score += _STRETCH_PRICE * float(stretches @ stretches)
        return score / self.Y.size, np.array(gradient) / len(weights)

    def best(self, start: Array) -> Array:
        """The likeliest logs."""
        return minimize(
            self.score_and_gradient,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[*_BOUNDS, *[(-5, 5)] * (len(start) - 3)],
            options={"ftol": 0.05 / self.Y.size, "maxfun": 25},
        ).x


def _inverse_lengths(logs: Array) -> Array:
    return np.exp((logs[3:] if len(logs) > 3 else 0) - logs[0])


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
    stretch: bool = False,
    noise: Array | None = None,
    judged: bool = True,
    exact_rows: int = EXACT_ROWS,
    splits: Splits = (),
) -> Evidenced:
    """Fit by marginal likelihood on at most `tuning_rows`, then condition on every row.

    The Matern kernel sees principal components of X / scale divided by their deviation to the
    power `whitening`: raw distances see only the baseline, fully whitened ones mostly noise.
    With `stretch`, each component has its own length scale. `noise` is each row's relative
    variance. Past `exact_rows` it is ignored, there is no score, and the residuals are the fit's.
    Unless it is `judged`, only the model is of use.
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
    noise = np.ones(n) if noise is None else noise
    tuning = _Likelihood(linear[rows], features[rows], Y[rows] - level, noise[rows])
    logs = tuning.best(np.array(_START))
    if stretch:
        logs = tuning.best(np.r_[logs, np.zeros(features.shape[1])])
    shrunk = features * _inverse_lengths(logs)
    if n <= exact_rows:
        whole = _Likelihood(linear, shrunk, Y - level, noise)
        bumps = matern(whole.distances)
        bumps *= np.exp(logs[1])
        if judged:
            score, duals, precision, mean = whole.solve(logs, bumps)
        else:
            duals, mean = whole.weights(logs, bumps)
        slopes, anchors, weights = linear.T @ duals, shrunk, duals * np.exp(logs[1])
    else:
        anchors = shrunk[np.argsort(features[:, 0])[spread_rows(n, min(ANCHORS, exact_rows))]]
        slopes, weights, mean = _through_anchors(linear, shrunk, Y - level, logs, anchors)
    slopes = projection @ slopes if whiten_linear else slopes * to_linear
    line = LinearModel(center, slopes / scale[:, None], level + mean)
    projection = projection * _inverse_lengths(logs) / scale[:, None]
    model = GaussianProcess(line, projection, anchors, weights)
    if n > exact_rows or not judged:
        residuals = Y - model.predict(X) if judged else np.full(Y.shape, np.nan)
        return Evidenced(model, np.nan, residuals, np.ones(n), residuals)
    held_out = duals / precision.diagonal()[:, None]
    apart = residuals_apart(precision, duals, splits) if splits else held_out
    return Evidenced(model, score, held_out, precision.diagonal() ** -0.5, apart)
