"""Penalised least squares, on a QR factor that grows by a term at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.smoothness import PenalizedFit, Penalty, criterion_slopes, invert, minimize

_ALIASED = 1e-7  # a column this close to the span of the others adds nothing


@dataclass(frozen=True)
class LeastSquares:
    """X = Q R, kept as Q transposed and [R, Q'y], with the residual of y."""

    basis: Array
    triangle: Array
    residual: Array

    @classmethod
    def empty(cls, y: Array) -> "LeastSquares":
        """No columns yet."""
        return cls(np.empty((0, len(y))), np.empty((0, 1)), y)

    def extended(self, columns: Array) -> "LeastSquares":
        """With `columns` of unit mean square appended, by twice-repeated Gram-Schmidt."""
        (n, k), q = columns.shape, len(self.basis)
        triangle = np.zeros((q + k, q + k + 1))
        triangle[:q, :q], triangle[:q, -1] = self.triangle[:, :q], self.triangle[:, -1]
        new = columns.T.copy()
        for _ in range(2):
            overlap = new @ self.basis.T
            new -= overlap @ self.basis
            triangle[:q, q:-1] += overlap.T
        for j, row in enumerate(new):
            for _ in range(2 if j else 0):
                overlap = new[:j] @ row
                row -= overlap @ new[:j]
                triangle[q : q + j, q + j] += overlap
            length = np.sqrt(row @ row)
            live = length > _ALIASED * np.sqrt(n) / 100
            triangle[q + j, q + j] = length * live
            row *= 1 / length if live else 0.0
        triangle[q:, -1] = new @ self.residual
        residual = self.residual - triangle[q:, -1] @ new
        return LeastSquares(np.concatenate([self.basis, new]), triangle, residual)


def fit_gaussian(
    problem: LeastSquares,
    penalty: Penalty,
    rho: Array,
    *,
    reml: bool,
    tolerance: float,
    count: float,
    inflation: float = 1.0,
) -> PenalizedFit:
    """Fit with rho chosen by REML (Wood 2011) or GCV (Craven and Wahba 1979), from `rho` on.

    For REML, `inflation` rows count as one. The rows are worth `count` together.
    """
    q, n = len(problem.basis), count
    unpenalized = np.ones(q, bool)
    unpenalized[penalty.columns] = False
    order = np.concatenate([np.flatnonzero(unpenalized), penalty.columns, [q]])
    k = q - len(penalty.columns)
    # Unpenalised columns go first and are solved out, so the search sees only the others.
    stacked = np.zeros((q + k, q + 1), order="F")
    stacked[:q] = problem.triangle[:, order]
    stacked[q:, :k] = _ALIASED * np.sqrt(n) * np.eye(k)
    R = np.triu(lapack.dgeqrf(stacked, overwrite_a=True)[0][:q])
    tail, target = R[k:, k:q], R[k:, q]
    gram, pull, membership = tail.T @ tail, target @ tail, penalty.membership
    floor = max(problem.residual @ problem.residual, 1e-26 * n)

    def evaluate(rho: Array) -> tuple[float, tuple]:
        slack = 1 / np.sqrt(penalty.weights * np.exp(rho)[penalty.owners])
        hessian = gram * slack * slack[:, None]
        hessian.flat[:: q - k + 1] += 1
        P, log_det = invert(hessian)
        u = P @ (pull * slack)
        miss = target - tail @ (u * slack)
        rss, residual_df = floor + miss @ miss, max(n - q + P.trace(), 1e-3)
        if reml:
            score = max(n - k, 0) / (2 * inflation) * np.log(rss + u @ u) + log_det / 2
        else:
            score = n / 2 * np.log(rss) - n * np.log(residual_df)
        return score, (P, u, slack, rss, residual_df, score)

    def slopes(state: tuple) -> tuple[Array, Array]:
        P, u, _, rss, residual_df, _ = state
        gradients = criterion_slopes(P, u, membership, reml)
        misfit, weight = (rss + u @ u, max(n - k, 0) / (2 * inflation)) if reml else (rss, n / 2)
        relative, cost = gradients.misfit / misfit, 0.5 if reml else n / residual_df
        hessian = weight * (gradients.misfit_hessian / misfit - relative * relative[:, None])
        hessian += cost * gradients.complexity_hessian
        if not reml:
            hessian += cost / residual_df * gradients.complexity * gradients.complexity[:, None]
        return weight * relative + cost * gradients.complexity, hessian

    rho, (P, u, slack, rss, residual_df, score) = minimize(evaluate, slopes, rho, n, tolerance)
    root = lapack.dtrtri(R[:k, :k])[0]
    lift = np.concatenate([-root @ R[:k, k:q], np.eye(q - k)]) * slack
    coefficients, covariance = lift @ u, lift @ P @ lift.T
    coefficients[:k] += root @ R[:k, q]
    covariance[:k, :k] += root @ root.T
    edf, test_df, back = np.ones(q), np.ones(q), np.argsort(order[:-1])
    edf[penalty.columns] -= P.diagonal()
    test_df[penalty.columns] -= (P * P).sum(axis=0)
    scale = float(rss / residual_df)
    return PenalizedFit(
        coefficients[None, back],
        scale * covariance[back][:, back],
        edf[None],
        test_df[None],
        rho,
        float(rss),
        scale,
        float(score),
    )
