"""Choosing columns one at a time, each for what the earlier ones leave unexplained."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dger

from fdsel.numerics.arrays import Array, standardize

LEADING_PEAKS = 10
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
    return int(among[np.argmax(gains[among] >= gains[among].max() * (1 - 1e-9))])


def least_squares_path(A: Array, Y: Array, most: int) -> tuple[list[int], Array]:
    """Greedy selection among standardised columns, and the share of Y left after each step.

    Only sums of squares are updated, so a step reads A once.
    """
    residuals, basis = Y - Y.mean(axis=0), np.empty((most, len(A)))
    sizes, pulls, total = np.einsum("ij,ij->j", A, A), residuals.T @ A, np.sum(residuals**2)
    chosen: list[int] = []
    left = [1.0]
    while (k := len(chosen)) < most and left[-1] > 1e-20:
        gains = (
            (sizes > 100 * _SPENT * len(A)) * np.sum(pulls**2, axis=0) / np.maximum(sizes, 1e-300)
        )
        if not gains.max() > 0:
            break
        chosen.append(best_of(gains, np.arange(len(gains))))
        unit = A[:, chosen[-1]]
        for _ in range(2):  # the second pass restores orthogonality lost to rounding
            unit = unit - (basis[:k] @ unit) @ basis[:k]
        basis[k] = unit / np.linalg.norm(unit)
        shared, fitted = basis[k] @ A, basis[k] @ residuals
        sizes, pulls = sizes - shared**2, pulls - np.outer(fitted, shared)
        residuals = residuals - np.outer(basis[k], fitted)
        left.append(np.sum(residuals**2) / total)
    return chosen, np.array(left[1:])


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
