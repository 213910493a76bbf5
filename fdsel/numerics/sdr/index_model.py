"""Least squares for y = g(Z B) + noise, with a smooth g and a few directions B.

Unlike inverse regression, this asks nothing of the distribution of Z.
"""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from fdsel.numerics.arrays import Array, Indices, beyond

_ROWS_PER_KNOT = 6
_FINEST = 1e-4  # share of a response's variance; a closer fit earns it no more weight
_SETTLED = 1e-3


def _span(columns: Array) -> tuple[Array, Array]:
    """An orthonormal basis, and the map from the columns to it."""
    sizes = np.linalg.norm(columns, axis=0) + 1e-300
    scaled = columns / sizes
    squares, vectors = np.linalg.eigh(scaled.T @ scaled)
    kept = squares > 1e-12 * squares[-1]
    turn = vectors[:, kept] / np.sqrt(squares[kept]) / sizes[:, None]
    return columns @ turn, turn


def _knot_rows(indices: Array, count: int) -> Indices:
    """Rows far from one another. The tails are drawn in first, or they would take every knot."""
    radius = np.linalg.norm(indices, axis=1, keepdims=True)
    points, rows = indices / (1 + radius / 2), [radius.argmin()]
    gaps = np.full(len(points), np.inf)
    for _ in range(min(count, len(points) // _ROWS_PER_KNOT) - 1):
        gaps = np.minimum(gaps, ((points - points[rows[-1]]) ** 2).sum(axis=1))
        rows.append(gaps.argmax())
    return np.array(rows)


class IndexFit:
    """The best g for given directions: a plane plus cubed distances to the `knots`, which are rows.

    The columns of Y have unit variance. With no direction, g is their mean.
    """

    def __init__(self, Z: Array, Y: Array, directions: Array, knots: Array) -> None:
        self.Z, self.Y, self.knots = Z, Y, knots
        self.directions = np.linalg.qr(directions)[0]
        self.indices = Z @ self.directions
        self._distances = cdist(self.indices, self.indices[knots])
        cubes = self._distances * self._distances * self._distances
        self.basis, self._turn = _span(np.column_stack([np.ones(len(Z)), self.indices, cubes]))
        self.residuals = self.beyond_link(Y)
        self.unexplained = np.mean(self.residuals**2, axis=0)
        self.precision = 1 / np.sqrt(self.unexplained + _FINEST)
        self.loss = -float(np.log(self.precision).sum())  # each response has its own variance

    @classmethod
    def at(cls, Z: Array, Y: Array, directions: Array, n_knots: int) -> "IndexFit":
        """With knots placed for these directions."""
        return cls(Z, Y, directions, _knot_rows(Z @ np.linalg.qr(directions)[0], n_knots))

    def beyond_link(self, columns: Array) -> Array:
        """What no smooth function of the indices explains."""
        return beyond(columns, self.basis)

    @cached_property
    def _others(self) -> Array:
        return np.linalg.qr(self.directions, mode="complete")[0][:, self.directions.shape[1] :]

    @cached_property
    def jacobian(self) -> Array:
        """How the weighted fit moves as the directions turn, (responses, n, turns)."""
        d, others = self.indices.shape[1], self.Z @ self._others
        parts = []
        for weights in (self._turn @ (self.basis.T @ self.Y) * self.precision).T:
            pull = 3 * self._distances * weights[1 + d :]
            slopes = self.indices * pull.sum(axis=1)[:, None] - pull @ self.indices[self.knots]
            moves = others[:, :, None] * (slopes + weights[1 : 1 + d])[:, None]
            parts.append(self.beyond_link(moves.reshape(len(others), -1)))
        return np.array(parts)

    @cached_property
    def turns(self) -> Array:
        """An orthonormal basis of `jacobian`, in its shape."""
        if not self.jacobian.size:
            return self.jacobian
        return _span(np.concatenate(self.jacobian))[0].reshape(*self.jacobian.shape[:2], -1)

    def improved(self, steps: int) -> "IndexFit":
        """After Gauss-Newton steps on the directions, with g solved for at each."""
        if not self._others.size:
            return self
        fit = self
        for _ in range(steps):
            J = np.concatenate(fit.jacobian)
            normal = J.T @ J
            normal += (1e-9 * normal.trace() + 1e-12) * np.eye(len(normal))
            step = np.linalg.solve(normal, J.T @ (fit.residuals * fit.precision).T.ravel())
            move = fit._others @ step.reshape(-1, fit.directions.shape[1])
            for share in (1, 0.4, 0.1):
                trial = IndexFit(fit.Z, fit.Y, fit.directions + share * move, fit.knots)
                if trial.loss < fit.loss:
                    break
            if trial.loss > fit.loss - _SETTLED:
                return min(fit, trial, key=lambda one: one.loss)
            fit = trial
        return fit


def _criterion(fit: IndexFit) -> float:
    """Generalised cross-validation, on the scale of the loss."""
    n, q = fit.Y.shape
    return fit.loss - q * float(np.log(max(1 - 1.2 * fit.basis.shape[1] / n, 1e-3)))


def fit_indices(Z: Array, Y: Array, starts: list[Array]) -> IndexFit:
    """Try each start briefly, pursue the best two, and give the winner the knots that it needs."""
    few = 3 + 4 * starts[0].shape[1]
    tried = sorted((IndexFit.at(Z, Y, start, few).improved(4) for start in starts), key=_criterion)
    pursued = (IndexFit.at(Z, Y, fit.directions, few).improved(15) for fit in tried[:2])
    best = min(pursued, key=_criterion)
    finer = (IndexFit.at(Z, Y, best.directions, k * few).improved(6) for k in (2, 4))
    return min(best, *finer, key=_criterion)
