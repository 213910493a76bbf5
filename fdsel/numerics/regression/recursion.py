"""Choosing columns one at a time, each for what the earlier ones leave unexplained."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dger

from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.jit import kernel

LEADING_PEAKS = 10
_EQUAL = 1 - 1e-9
_SPENT = 1e-13  # the share of a column's variance below which only rounding is left


class Deflation:
    """X and Y, with the `chosen` columns projected out of both."""

    def __init__(self, X: Array, Y: Array) -> None:
        self.columns = np.ascontiguousarray(standardize(X))
        self.residuals = Y - Y.mean(axis=0)
        self.total = float(np.sum(self.residuals**2))
        self.chosen: list[int] = []

    @property
    def unexplained(self) -> float:
        """The share of the variance of Y that is left."""
        return float(np.sum(self.residuals**2)) / (self.total or 1.0)

    def gains(self) -> Array:
        """How much each column would lower the residual sum of squares; -1 if it is spent."""
        sizes = np.einsum("ij,ij->j", self.columns, self.columns)
        pulls = ((self.residuals.T @ self.columns) ** 2).sum(axis=0)
        return np.where(sizes > _SPENT * len(self.columns), pulls / (sizes + 1e-300), -1.0)

    def take(self, column: int) -> None:
        """Project one more column out."""
        unit = self.columns[:, column] / np.linalg.norm(self.columns[:, column])
        self.columns = dger(-1.0, unit @ self.columns, unit, a=self.columns.T, overwrite_a=True).T
        self.residuals = self.residuals - np.outer(unit, unit @ self.residuals)
        self.chosen.append(column)


def best_of(gains: Array, among: Array) -> int:
    """The column of greatest gain; of those equal to rounding, the first."""
    return int(among[np.argmax(gains[among] >= gains[among].max() * _EQUAL)])


@kernel
def _greedy(A: Array, rows: Array, residuals: Array, chosen: Array, left: Array) -> int:
    """Fills `chosen` and `left`, and gives their length. `residuals` are (outputs, rows)."""
    (m, n), p = residuals.shape, A.shape[1]
    basis, pulls = np.empty((len(chosen) + 1, n)), np.zeros((m, p))
    sizes, shared, gains = np.zeros(p), np.zeros(p), np.zeros(p)
    for i in range(n):
        for j in range(p):
            sizes[j] += A[rows[i], j] ** 2
        for c in range(m):
            for j in range(p):
                pulls[c, j] += residuals[c, i] * A[rows[i], j]
        basis[0, i] = n**-0.5
    for k in range(len(chosen) + 1):
        for j in range(p):
            shared[j] = gains[j] = 0.0
        for i in range(n):
            for j in range(p):
                shared[j] += basis[k, i] * A[rows[i], j]
        left[k] = 0.0
        for c in range(m):
            fitted = _project(residuals[c], basis[k])
            for i in range(n):
                left[k] += residuals[c, i] ** 2
            for j in range(p):
                pulls[c, j] -= fitted * shared[j]
                gains[j] += pulls[c, j] ** 2
        most = 0.0
        for j in range(p):
            sizes[j] -= shared[j] ** 2
            gains[j] = gains[j] / sizes[j] if sizes[j] > 100 * _SPENT * n else 0.0
            most = max(most, gains[j])
        if k == len(chosen) or not most > 0 or left[k] <= 1e-20 * left[0]:
            return k
        chosen[k] = 0
        while gains[chosen[k]] < most * _EQUAL:
            chosen[k] += 1
        unit = basis[k + 1]
        for i in range(n):
            unit[i] = A[rows[i], chosen[k]]
        for step in range(2 * k + 2):  # the second pass restores orthogonality lost to rounding
            _project(unit, basis[step % (k + 1)])
        length = 0.0
        for i in range(n):
            length += unit[i] ** 2
        for i in range(n):
            unit[i] /= length**0.5
    return 0


@kernel
def _project(x: Array, unit: Array) -> float:
    """Takes out of x its part along the unit vector, and gives that part's length."""
    along = 0.0
    for i in range(len(x)):
        along += x[i] * unit[i]
    for i in range(len(x)):
        x[i] -= along * unit[i]
    return along


def least_squares_path(
    A: Array, Y: Array, most: int, rows: Array | None = None
) -> tuple[list[int], Array]:
    """Greedy selection among standardised columns, and the share of Y left after each step.

    Only sums of squares are updated, so a step reads the `rows` of A once.
    """
    rows = np.arange(len(A)) if rows is None else rows
    residuals = np.ascontiguousarray((Y[rows] - Y[rows].mean(axis=0)).T)
    chosen, left = np.empty(most, np.intp), np.empty(most + 1)
    count = _greedy(np.ascontiguousarray(A), rows, residuals, chosen, left)
    return chosen[:count].tolist(), left[1 : count + 1] / (left[0] or 1.0)


def nested_predictions(X: Array, Y: Array, new: Array) -> Array:
    """(columns + 1, len(new), outputs): by least squares on the first 0, 1, ... columns of X."""
    center, level, k = X.mean(axis=0), Y.mean(axis=0), X.shape[1]
    triangle = np.asarray(np.linalg.qr(np.hstack([X - center, Y - level]), mode="r"))
    scores = np.linalg.solve(triangle[:k, :k].T, (new - center).T)
    steps = [np.zeros((1, len(new), len(level))), scores[:, :, None] * triangle[:k, None, k:]]
    return level + np.cumsum(np.vstack(steps), axis=0)


def exchange(A: Array, Y: Array, chosen: list[int], rounds: int) -> list[int]:
    """Swap each chosen column for the best one given all the others: early choices were blind.

    The columns of A are standardised.
    """
    Y, chosen, stale = Y - Y.mean(axis=0), list(chosen), True
    for slot in list(range(len(chosen))) * rounds:
        if stale:
            basis, triangle = np.linalg.qr(A[:, chosen])
            # Row k is the direction that only the k-th chosen column contributes.
            own = solve_triangular(triangle, np.eye(len(chosen)))
            own /= np.linalg.norm(own, axis=1, keepdims=True)
            inside, fitted = basis.T @ A, basis.T @ Y
            sizes = np.maximum(len(A) * A.any(axis=0) - np.einsum("kj,kj->j", inside, inside), 0)
            pulls = (Y - basis @ fitted).T @ A
        freed = own[slot] @ inside
        size = sizes + freed**2
        gains = ((pulls + np.outer(own[slot] @ fitted, freed)) ** 2).sum(axis=0) / (size + 1e-300)
        gains *= size > 100 * _SPENT * len(A)
        if stale := gains.max() > gains[chosen[slot]] * (1 + 1e-6):
            chosen[slot] = best_of(gains, np.arange(len(gains)))
    return chosen
