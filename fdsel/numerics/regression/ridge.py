"""Linear models, and ridge regression averaged over its penalty."""

from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import LinearModel, Predictor

_PENALTIES = 10.0 ** np.arange(-11, 1.1, 0.25)  # as shares of the total variance


class Evidenced(NamedTuple):
    """A model, minus twice its log marginal likelihood, and its leave-one-out residuals.

    The noise variance is profiled out and the mean has a flat prior, so that scores of different
    models on the same response can be compared.
    """

    model: Predictor
    score: float
    held_out: Array
    spread: Array  # of each such residual, up to a factor: wider for a row far from the others


def fit_linear(X: Array, Y: Array) -> LinearModel:
    """Least squares."""
    center, level = X.mean(axis=0), Y.mean(axis=0)
    scale = np.abs(X - center).max(axis=0, initial=1e-300)
    slopes = np.linalg.lstsq((X - center) / scale, Y - level, rcond=1e-10)[0]
    return LinearModel(center, slopes / scale[:, None], level)


def fit_ridge(X: Array, Y: Array, scale: Array) -> Evidenced:
    """Ridge regression on X / scale, with penalties weighted by their marginal likelihood."""
    (n, p), center, level = X.shape, X.mean(axis=0), Y.mean(axis=0)
    A, Y = (X - center) / scale, Y - level
    squares, vectors = np.linalg.eigh(A @ A.T if n <= p else A.T @ A)
    keep = squares > 1e-13 * squares.max(initial=0)
    squares, vectors = squares[keep], vectors[:, keep]
    left = vectors if n <= p else A @ (vectors / np.sqrt(squares))
    along, penalties = left.T @ Y, _PENALTIES * squares.sum()
    slack = penalties / (squares[:, None] + penalties)
    outside = np.sum((Y - left @ along) ** 2)
    misfit = outside + (along**2).sum(axis=1) @ slack
    scores = Y.shape[1] * ((n - 1) * np.log(misfit + 1e-300) - np.log(slack).sum(axis=0))
    weights = np.exp((scores.min() - scores) / 2)
    kept = 1 - slack @ weights / weights.sum()
    residuals = Y - left @ (kept[:, None] * along)
    free = np.maximum(1 - 1 / n - left**2 @ kept, 1e-12)
    slopes = A.T @ (left @ ((kept / squares)[:, None] * along))
    model = LinearModel(center, slopes / scale[:, None], level)
    return Evidenced(model, scores.min(), residuals / free[:, None], free**-0.5)
