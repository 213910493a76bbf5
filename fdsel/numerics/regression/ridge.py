"""Linear models, and ridge regression averaged over its penalty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import LinearModel, Predictor

_PENALTIES = 10.0 ** np.arange(-11, 1.1, 0.25)  # as shares of the total variance


class ScoredModel(NamedTuple):
    """A model, minus twice its log marginal likelihood, and its leave-one-out residuals.

    The noise variance is profiled out and the mean has a flat prior, so that scores of different
    models on the same response can be compared.
    """

    model: Predictor
    score: float
    loo: Array
    spread: Array  # of each such residual, up to a factor: wider for a row far from the others
    cv: Array  # the residuals when whole folds are left out, if `splits` were given
    prior: float = 1.0  # of a ridge: the likeliest variance of a slope, over that of the noise


Splits = Sequence[tuple[Array, Array]]


def noise_score(precisions: Array) -> float:
    """What rows of unequal precision add to the score of one output."""
    return float(np.log(precisions.mean()) - np.log(precisions).sum())


def cv_residuals(precision: Array, duals: Array, splits: Splits) -> Array:
    """Each held-out row's residual from a fit on its training rows, without refitting.

    It is the block form of the leave-one-out formula (Rasmussen and Williams 2006, eq. 5.12).
    """
    residuals = np.zeros(duals.shape)
    for train, held in splits:
        gone = np.delete(np.arange(len(duals)), train)
        block = precision[np.ix_(gone, gone)]
        block.flat[:: len(gone) + 1] += 1e-12 * precision.diagonal().max()
        residuals[held] = np.linalg.solve(block, duals[gone])[np.searchsorted(gone, held)]
    return residuals


def fit_linear(X: Array, Y: Array) -> LinearModel:
    """Least squares."""
    center, level = X.mean(axis=0), Y.mean(axis=0)
    scale = np.abs(X - center).max(axis=0, initial=1e-300)
    slopes = np.linalg.lstsq((X - center) / scale, Y - level, rcond=1e-10)[0]
    return LinearModel(center, slopes / scale[:, None], level)


def ridge_fits(
    X: Array,
    responses: Sequence[Array],
    scale: Array,
    splits: Splits = (),
    noise: Array | None = None,
) -> list[ScoredModel]:
    """Ridge regression of each response on X / scale, with penalties weighted by their evidence.

    `noise` is each row's relative variance.
    """
    n, p = X.shape
    precisions = np.ones(n) if noise is None else 1 / noise
    shares, roots = precisions / precisions.sum(), np.sqrt(precisions)[:, None]
    center, flat = shares @ X, np.sqrt(shares)
    A = X - center
    A /= scale
    A *= roots
    squares, vectors = np.linalg.eigh(A @ A.T if n <= p else A.T @ A)
    keep = squares > 1e-13 * squares.max(initial=0)
    squares, vectors = squares[keep], vectors[:, keep]
    left = vectors if n <= p else A @ (vectors / np.sqrt(squares))

    def fit(Y: Array) -> ScoredModel:
        level = shares @ Y
        Y = (Y - level) * roots
        along, penalties = left.T @ Y, _PENALTIES * squares.sum()
        slack = penalties / (squares[:, None] + penalties)
        outside = np.sum((Y - left @ along) ** 2)
        misfit = outside + (along**2).sum(axis=1) @ slack
        scores = Y.shape[1] * ((n - 1) * np.log(misfit + 1e-300) - np.log(slack).sum(axis=0))
        scores += Y.shape[1] * noise_score(precisions)
        weights = np.exp((scores.min() - scores) / 2)
        kept = 1 - slack @ weights / weights.sum()
        residuals = Y - left @ (kept[:, None] * along)
        free = np.maximum(1 - shares - left**2 @ kept, 1e-12)
        slopes = A.T @ (left @ ((kept / squares)[:, None] * along))
        model = LinearModel(center, slopes / scale[:, None], level)
        cv = loo = residuals / free[:, None] / roots
        if splits:
            precision = np.eye(n) - np.outer(flat, flat) - (left * kept) @ left.T
            cv = cv_residuals(precision, residuals, splits) / roots
        prior = 1 / penalties[scores.argmin()]
        return ScoredModel(model, scores.min(), loo, (free * precisions) ** -0.5, cv, prior)

    return [fit(Y) for Y in responses]


def fit_ridge(
    X: Array, Y: Array, scale: Array, splits: Splits = (), noise: Array | None = None
) -> ScoredModel:
    """The same, of one response."""
    return ridge_fits(X, [Y], scale, splits, noise)[0]
