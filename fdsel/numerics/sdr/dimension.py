"""How many directions are real: add one until the residuals no longer depend on the predictors.

The kernel's eigenvalues cannot tell. On skewed predictors the slices differ along directions
that merely go with the true one, and the leading eigenvector is bent towards them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.sdr.index_model import IndexFit, fit_indices
from fdsel.numerics.sdr.leftover import Leftover, Redraw, leftover

MOST_DIMENSIONS = 10
_MOST_RESPONSES = 10
_TAIL_DF = 4
_REAL_GAIN = 0.02  # in the log of the residuals' size


class Dimension(NamedTuple):
    """Orthonormal directions, and for d = 0, 1, ... the p-value of "d directions suffice"."""

    directions: Array
    pvalues: list[float]


def _tamed(Y: Array) -> Array:
    """Responses whose far tails grow as a logarithm. That changes no direction."""
    Y = standardize(Y)
    offsets = Y - np.median(Y, axis=0)
    typical = [np.median(gaps[gaps > 1e-12]) if gaps.any() else 1 for gaps in np.abs(offsets).T]
    Y = standardize(np.arcsinh(offsets / (3 * np.array(typical))))
    if Y.shape[1] > _MOST_RESPONSES:
        return standardize(Y @ principal_axes(Y, _MOST_RESPONSES)[0])
    return Y


def _bulk(Z: Array) -> tuple[Array, Array, Array]:
    """Z whitened as a multivariate t, which outliers do not sway; that map; and bounded rows."""
    (n, p), weights = Z.shape, np.ones(len(Z))
    for _ in range(8):
        centered = Z - weights @ Z / weights.sum()
        scatter = (centered.T * weights) @ centered / weights.sum() + 1e-6 * np.eye(p)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
        white = centered @ whitening
        weights = (p + _TAIL_DF) / (np.sum(white**2, axis=1) + _TAIL_DF)
    return white, whitening, white * np.sqrt(weights)[:, None]


def _next_directions(U: Array, R: Array, known: Array) -> Array:
    """Where the columns of R have their strongest trend and their strongest bends."""
    rest = np.linalg.qr(known, mode="complete")[0][:, known.shape[1] :]
    bends = np.hstack([rest.T @ (U.T * r) @ U for r in R.T])
    trend = np.linalg.svd(rest.T @ U.T @ R, full_matrices=False)[0][:, :1]
    return rest @ np.hstack([trend, np.linalg.svd(bends, full_matrices=False)[0][:, :3]])


def _within(fit: IndexFit, rng: np.random.Generator) -> list[Array]:
    """Starts with one direction fewer, inside the span of `fit`."""
    d = fit.directions.shape[1]
    return [fit.directions @ rng.standard_normal((d, d - 1)) for _ in range(5)]


def find_dimension(
    scores: Array,
    Y: Array,
    alpha: float,
    n_draws: int,
    shuffler: Callable[[Array], Redraw],
    dependent: Callable[[Array], bool],
    rng: np.random.Generator,
) -> Dimension:
    """`scores` are the whitened data along the kernel's eigenvectors, which start the search."""
    (n, p), targets = scores.shape, _tamed(Y)
    tested = targets.shape[1]
    Z, whitening, U = _bulk(scores)
    eigenvectors = np.linalg.inv(whitening)

    def flip(columns: Array) -> Array:  # keeps a variance that changes along the directions
        return columns * (2 * rng.integers(2, size=(n, 1)) - 1)

    def test(fit: IndexFit) -> Leftover:
        residuals, first = fit.residuals[:, :tested], not fit.directions.size
        redraws = [] if first else [flip]
        if first or dependent(residuals):
            redraws.append(shuffler(residuals))
        found = (leftover(fit, U, tested, redraw, n_draws) for redraw in redraws)
        return max(found, key=lambda one: one.pvalue)

    fit, pvalues = IndexFit.at(Z, targets, np.empty((p, 0)), 1), []
    for d in range(min(p, MOST_DIMENSIONS)):
        left = test(fit)
        pvalues.append(left.pvalue)
        if left.pvalue > alpha:
            break
        if left.in_spread:
            targets = np.hstack([targets[:, :tested], left.sizes])
        unexplained = fit.beyond_link(left.sizes) if left.in_spread else fit.residuals * fit.precision
        added = _next_directions(U, unexplained, fit.directions)
        starts = [np.column_stack([fit.directions, one]) for one in added.T]
        wider = fit_indices(Z, targets, [eigenvectors[:, : d + 1], *starts])
        if d:  # the wider fit may show that the last one was stuck in a local minimum
            again = fit_indices(Z, targets, _within(wider, rng))
            gain = IndexFit(Z, targets, fit.directions, fit.knots).loss - again.loss
            if gain > _REAL_GAIN and (second := test(again)).pvalue > alpha:
                fit, pvalues[-1] = again, second.pvalue
                break
        fit = wider
    return Dimension(np.linalg.qr(whitening @ fit.directions)[0], pvalues)
