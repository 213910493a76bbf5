"""Gaussian process regression with a linear plus a Matern 5/2 kernel."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from fdsel.numerics import cholesky
from fdsel.numerics.arrays import Array, blocks, spread_rows
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, kernel_matrix
from fdsel.numerics.regression.inducing_points import scattered
from fdsel.numerics.regression.likelihood import START, Likelihood, Solved, add_noise
from fdsel.numerics.regression.ridge import ScoredModel, Splits, cv_residuals, fit_linear

_EXACT_ROWS = 1200
_INDUCING, _INDUCING_OF_MANY = 500, 700
_UNGUIDED = 1e-3


class TunedProcess(NamedTuple):
    """A process whose settings, `logs`, are chosen. It has yet to be conditioned on Y.

    Its two kernels read `linear` and `features`. These come from X - `center` by `to_linear`,
    which is a matrix or a diagonal, and by `projection`.
    """

    center: Array
    to_linear: Array
    projection: Array
    linear: Array
    features: Array
    Y: Array
    noise: Array
    logs: Array

    def _model(
        self, slopes: Array, mean: Array, inducing_points: Array, weights: Array
    ) -> GaussianProcess:
        back = self.to_linear
        line = LinearModel(
            self.center, back @ slopes if back.ndim > 1 else back[:, None] * slopes, mean
        )
        return GaussianProcess(line, self.projection, inducing_points, weights)

    def _exact(self) -> tuple[GaussianProcess, Solved]:
        height, level = np.exp(self.logs[1]), self.Y.mean(axis=0)
        covariance = kernel_matrix(self.features, self.features)
        covariance *= height
        covariance += self.linear @ np.ascontiguousarray(self.linear.T)
        solved = Solved.of(add_noise(covariance, self.noise, self.logs), self.Y - level)
        duals, mean = solved.duals, level + solved.mean
        return self._model(self.linear.T @ duals, mean, self.features, height * duals), solved

    def model(self, hidden: int = 0) -> GaussianProcess:
        """The exact one, unless there are many rows, or the first, `hidden` ones must not show."""
        if hidden or len(self.Y) > _EXACT_ROWS:
            return self.sparse(hidden or len(self.Y))
        return self._exact()[0]

    def score(self) -> float:
        """As in `ScoredModel`."""
        return self._exact()[1].score

    def judged(self, splits: Splits = ()) -> ScoredModel:
        """The exact one, with its held-out residuals."""
        model, solved = self._exact()
        precision, duals = solved.precision(), solved.duals
        loo = duals / precision.diagonal()[:, None]
        cv = cv_residuals(precision, duals, splits) if splits else loo
        return ScoredModel(model, solved.score, loo, precision.diagonal() ** -0.5, cv)

    def sparse(self, real: int) -> GaussianProcess:
        """The Nystroem approximation, on inducing points that are none of the `real` rows.

        What the inducing points cannot express of a row counts as noise in it (Snelson and
        Ghahramani 2006). Without that, a nearly noiseless fit swings wildly beyond the data.
        """
        (n, k), (height, noise) = self.linear.shape, np.exp(self.logs[1:])
        inducing_points = scattered(
            self.features, _INDUCING if n < 2000 else _INDUCING_OF_MANY, real
        )
        among = kernel_matrix(inducing_points, inducing_points) + 1e-10 * np.eye(
            len(inducing_points)
        )
        root = cholesky.inverse_factor(cholesky.factor(among)).T * np.sqrt(height)
        size, level = k + len(inducing_points) + 1, self.Y.mean(axis=0)
        gram, pull = np.zeros((size, size)), np.zeros((size, len(level)))
        for rows in blocks(n, 2048):
            bumps = kernel_matrix(self.features[rows], inducing_points) @ root
            design = np.column_stack([self.linear[rows], bumps, np.ones(len(bumps))])
            missed = np.maximum(height - np.einsum("ij,ij->i", bumps, bumps), 0)
            roots = (self.noise[rows] + missed / noise)[:, None] ** -0.5
            design *= roots
            gram += design.T @ design
            pull += design.T @ ((self.Y[rows] - level) * roots)
        ridge = np.r_[np.full(size - 1, noise), 0.0] + 1e-13 * gram.diagonal().max()
        solution = cho_solve((cholesky.factor(gram + np.diag(ridge)), True), pull)
        return self._model(
            solution[:k], level + solution[-1], inducing_points, root @ solution[k:-1]
        )


def stretching(gradients: Array, least: float) -> Array:
    """A linear map that lengthens the directions in which a function with these gradients changes.

    They come from the gradients' outer products (Xia, Tong, Li and Zhu 2002). Each direction counts
    as if it had at `least` this share of the largest eigenvalue.
    """
    squares, axes = np.linalg.eigh(gradients.T @ gradients)
    return axes * (squares.clip(0) / (squares.max() or 1.0) + least) ** 0.25


def tune_process(
    X: Array,
    Y: Array,
    scale: Array,
    *,
    whitening: float,
    components: int,
    tuning_rows: int,
    whiten_linear: bool = False,
    noise: Array | None = None,
    start: Array = START,
    guides: Array | None = None,
) -> TunedProcess:
    """By marginal likelihood on at most `tuning_rows`, from the logs at the `start`.

    The Matern kernel sees principal components of X / scale divided by their deviation to the
    power `whitening`: raw distances see only the baseline, fully whitened ones mostly noise.
    `noise` is each row's relative variance. The components are stretched along the directions
    that best rebuild any `guides`, which are further columns with a value for each row.
    """
    n, center = len(X), X.mean(axis=0)
    A = X - center
    A /= scale
    axes, singular = principal_axes(A, components)
    projection = axes / singular**whitening
    if guides is not None:
        projection = projection @ stretching(fit_linear(A @ projection, guides).slopes.T, _UNGUIDED)
    features = A @ projection
    size = np.sqrt(np.vdot(features, features) / n)
    projection, features = projection / size / scale[:, None], features / size
    if whiten_linear:
        to_linear, linear = projection, features
    else:
        size = np.sqrt(np.vdot(A, A) / n)
        to_linear, linear = 1 / (size * scale), A / size
    rows = np.argsort(features[:, 0], kind="stable")[spread_rows(n, tuning_rows)]
    noise, centered = np.ones(n) if noise is None else noise, Y[rows] - Y.mean(axis=0)
    logs = Likelihood(linear[rows], features[rows], centered, noise[rows]).best(start)
    shrink = np.exp(-logs[0])
    return TunedProcess(
        center, to_linear, shrink * projection, linear, shrink * features, Y, noise, logs
    )
