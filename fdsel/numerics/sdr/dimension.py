"""How many directions are real: add one until the residuals no longer depend on the predictors.

The kernel's eigenvalues cannot tell. On skewed predictors the slices differ along directions
that merely go with the true one, and the leading eigenvector is bent towards them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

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


class DesignTest(Protocol):
    """True if the residuals show batches or an order. It gives the least p-value of terms."""

    def __bool__(self) -> bool: ...

    def own_slopes(self, columns: Array) -> bool:
        """Whether the slopes on these columns differ by batch."""

    def of_any(self, terms: Sequence[Array], own_slopes: bool, extra_df: float = 0.0) -> float:
        """For any one of `terms`, which were shaped by the response at the cost of `extra_df`."""


def _tamed(Y: Array) -> Array:
    """Responses whose far tails grow as a logarithm. That changes no direction."""
    Y = standardize(Y)
    offsets = Y - np.median(Y, axis=0)
    typical = [np.median(gaps[gaps > 1e-12]) if gaps.any() else 1 for gaps in np.abs(offsets).T]
    Y = standardize(np.arcsinh(offsets / (3 * np.array(typical))))
    if Y.shape[1] > _MOST_RESPONSES:
        return standardize(Y @ principal_axes(Y, _MOST_RESPONSES)[0])
    return Y


class _Bulk(NamedTuple):
    """Predictors whitened as a multivariate t, which outliers do not sway; and bounded rows."""

    Z: Array
    whitening: Array
    bounded: Array

    @classmethod
    def of(cls, scores: Array) -> "_Bulk":
        p, weights = scores.shape[1], np.ones(len(scores))
        for _ in range(8):
            centered = scores - weights @ scores / weights.sum()
            scatter = (centered.T * weights) @ centered / weights.sum() + 1e-6 * np.eye(p)
            whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
            Z = centered @ whitening
            weights = (p + _TAIL_DF) / (np.sum(Z**2, axis=1) + _TAIL_DF)
        return cls(Z, whitening, Z * np.sqrt(weights)[:, None])

    def directions_of(self, indices: Array) -> Array:
        """The directions whose scores come closest to `indices`."""
        return np.linalg.lstsq(self.Z - self.Z.mean(axis=0), indices, rcond=None)[0]

    def widened(self, known: Array, R: Array) -> list[Array]:
        """`known` with one more direction: where the columns of R have a trend, or a bend."""
        U, rest = self.bounded, np.linalg.qr(known, mode="complete")[0][:, known.shape[1] :]
        bends = np.hstack([rest.T @ (U.T * r) @ U for r in R.T])
        trend = np.linalg.svd(rest.T @ U.T @ R, full_matrices=False)[0][:, :1]
        added = rest @ np.hstack([trend, np.linalg.svd(bends, full_matrices=False)[0][:, :3]])
        return [np.column_stack([known, one]) for one in added.T]


def _wider(fit: IndexFit, views: list[_Bulk], targets: Array, unexplained: Array) -> IndexFit:
    """The best model with one more direction."""
    whole, d = views[0], fit.directions.shape[1]
    eigenvectors = np.linalg.inv(whole.whitening)[:, : d + 1]
    starts = [eigenvectors, *whole.widened(fit.directions, unexplained)]
    for view in views[1:]:
        known = view.directions_of(fit.indices)
        narrow = fit_indices(view.Z, targets, view.widened(known, unexplained))
        starts.append(whole.directions_of(narrow.indices))
    return fit_indices(whole.Z, targets, starts)


def _within(fit: IndexFit, rng: np.random.Generator) -> list[Array]:
    """Starts with one direction fewer, inside the span of `fit`."""
    d = fit.directions.shape[1]
    return [fit.directions @ rng.standard_normal((d, d - 1)) for _ in range(5)]


def find_dimension(
    scores: Array,
    leading: Array | None,
    Y: Array,
    alpha: float,
    n_draws: int,
    shuffler: Callable[[Array], Redraw],
    floor: Callable[[Array, Array | None], DesignTest],
    rng: np.random.Generator,
) -> Dimension:
    """`scores` are the whitened data along the kernel's eigenvectors, which start the search.

    Among many predictors a bend is lost in the noise, so their `leading` principal scores get a
    look of their own. `shuffler` redraws residuals as the study design allows, and `floor` takes
    responses and the columns that are given.
    """
    (n, p), targets = scores.shape, _tamed(Y)
    tested = targets.shape[1]
    views = [_Bulk.of(table) for table in (scores, leading) if table is not None]
    Z, bounded = views[0].Z, [view.bounded for view in views]

    def flip(columns: Array) -> Array:  # keeps a variance that changes along the directions
        return columns * (2 * rng.integers(2, size=(n, 1)) - 1)

    def test(fit: IndexFit) -> Leftover:
        residuals, first = fit.residuals[:, :tested], not fit.directions.size
        redraws: list[Redraw] = [] if first else [flip]
        if first or floor(residuals, None):
            redraws.append(shuffler(residuals))
        tests = (leftover(fit, bounded, tested, redraw, n_draws) for redraw in redraws)
        return max(tests, key=lambda one: one.pvalue)

    fit, pvalues = IndexFit.at(Z, targets, np.empty((p, 0)), 1), []
    for d in range(min(p, MOST_DIMENSIONS)):
        left = test(fit)
        pvalues.append(left.pvalue)
        if left.pvalue > alpha:
            break
        unexplained = fit.residuals * fit.precision
        own_slopes = floor(fit.residuals[:, :tested], None).own_slopes(Z)
        # Slopes that differ by subject spread the residuals, though they may have a mean of 0.
        in_spread = left.in_spread and not own_slopes
        if in_spread:  # from here on, the directions must also explain the residuals' size
            targets = np.hstack([targets[:, :tested], left.sizes])
            unexplained = fit.beyond_link(left.sizes)
        wider = _wider(fit, views, targets, unexplained)
        if d:  # the wider fit may show that the last one was stuck in a local minimum
            again = fit_indices(Z, targets, _within(wider, rng))
            gain = IndexFit(Z, targets, fit.directions, fit.knots).loss - again.loss
            if gain > _REAL_GAIN and (second := test(again)).pvalue > alpha:
                fit, pvalues[-1] = again, second.pvalue
                break
        # A curved link can learn a few batches by heart, so the design has a say in the gain.
        given = np.hstack([fit.basis, fit.turns[0]]) if tested == 1 else fit.basis
        least = floor(left.sizes if in_spread else targets[:, :tested], given)
        terms = (wider.indices, wider.basis)
        pvalues[-1] = max(left.pvalue, least.of_any(terms, own_slopes, p - d - 1))
        if pvalues[-1] > alpha:
            break
        fit = wider
    return Dimension(np.linalg.qr(views[0].whitening @ fit.directions)[0], pvalues)
