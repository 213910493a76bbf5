"""Choosing columns one at a time, each for what the earlier ones leave unexplained."""

import numpy as np
from scipy.linalg.blas import dger

from fdsel.numerics.arrays import Array, Indices, standardize

LEADING_PEAKS = 10
EQUAL = 1 - 1e-9
SPENT = 1e-13  # the share of a column's variance below which only rounding is left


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
        return np.where(sizes > SPENT * len(self.columns), pulls / (sizes + 1e-300), -1.0)

    def take(self, column: int) -> None:
        """Project one more column out."""
        unit = self.columns[:, column] / np.linalg.norm(self.columns[:, column])
        self.columns = dger(-1.0, unit @ self.columns, unit, a=self.columns.T, overwrite_a=True).T
        self.residuals = self.residuals - np.outer(unit, unit @ self.residuals)
        self.chosen.append(column)


def best_of(gains: Array, among: Indices) -> int:
    """The column of greatest gain; of those equal to rounding, the first."""
    return int(among[np.argmax(gains[among] >= gains[among].max() * EQUAL)])
