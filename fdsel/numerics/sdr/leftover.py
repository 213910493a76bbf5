"""Whether the residuals of an index model still depend on the predictors.

Their mean and their size are each set against linear and quadratic functions of the predictors.
The largest of these statistics is compared with its values in redrawn residuals. Each is
the squared length of a score, so the test is a score test against trends and bends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, blocks, standardize
from fdsel.numerics.sdr.index_model import IndexFit

Redraw = Callable[[Array], Array]
_BLOCK = 2_000_000  # values
_EXACT = 1e-4  # share of a response's variance; less is the error of the spline


class Leftover(NamedTuple):
    """The test's p-value, the size of each residual, and whether that gave the most evidence."""

    pvalue: float
    sizes: Array
    in_spread: bool


def _alignments(U: Array, R: Array) -> Array:
    """For each column r: |sum r u|^2 and |sum r u u'|^2, each over its terms for single rows."""
    n, p = U.shape
    lengths, quadratic = np.sum(U**2, axis=1), np.zeros(R.shape[1])
    if p * p < n:
        for column in U.T:
            quadratic += np.sum(((U * column[:, None]).T @ R) ** 2, axis=0)
    else:
        for rows in blocks(n, _BLOCK // n):
            quadratic += np.sum(R[rows] * ((U[rows] @ U.T) ** 2 @ R), axis=0)
    alone = np.array([lengths, lengths**2]) @ R**2
    return np.array([np.sum((U.T @ R) ** 2, axis=0), quadratic]) / (alone + 1e-300)


def _refitted(fit: IndexFit, draws: Array) -> Array:
    """What a refit would leave of (n, responses, draws), to first order."""
    left = fit.beyond_link(draws.reshape(len(draws), -1)).reshape(draws.shape).transpose(1, 0, 2)
    left = left - fit.turns @ np.tensordot(fit.turns, left, axes=([0, 1], [0, 1]))
    return left.transpose(1, 0, 2)


def leftover(
    fit: IndexFit, views: list[Array], tested: int, redraw: Redraw, n_draws: int
) -> Leftover:
    """Test the first `tested` responses of `fit` against each table of bounded predictors."""
    n, q = fit.Y.shape
    residuals = _refitted(fit, (fit.residuals * fit.precision)[:, :, None])[:, :, 0]
    leverage = np.sum(fit.basis**2, axis=1)[:, None] + np.sum(fit.turns**2, axis=2).T
    unshrunk = residuals / np.sqrt(np.maximum(1 - leverage, 0.05))
    sizes = standardize(np.arcsinh(2 * np.abs(unshrunk[:, :tested])))
    spread = fit.beyond_link(sizes)
    live = fit.unexplained[:tested, None] > _EXACT

    def statistics(draws: Array) -> Array:
        columns = np.hstack([_refitted(fit, draws[:, :q])[:, :tested], draws[:, q:]])
        flat = fit.beyond_link(columns.reshape(n, -1))
        alignments = np.vstack([_alignments(U, flat) for U in views])
        alignments = alignments.reshape(-1, 2, tested, draws.shape[2]) * live
        return np.cbrt(alignments.max(axis=2)).reshape(-1, draws.shape[2])  # mean, size, mean, ...

    alignments = [statistics(np.hstack([residuals, spread])[:, :, None])]
    table = np.hstack([unshrunk, spread])
    for block in blocks(n_draws, _BLOCK // table.size):
        draws = [redraw(table) for _ in range(block.stop - block.start)]
        alignments.append(statistics(np.stack(draws, axis=2)))
    every = np.hstack(alignments)
    scores = (every - every.mean(axis=1, keepdims=True)) / (every.std(axis=1)[:, None] + 1e-9)
    largest = scores.max(axis=0)
    pvalue = float(np.mean(largest >= largest[0] - 1e-6))
    return Leftover(pvalue, sizes, bool(scores[:, 0].argmax() % 2))
