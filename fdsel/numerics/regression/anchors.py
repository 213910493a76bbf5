"""A Gaussian process on anchors that are not its samples."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, distances, matern

_ANCHORS_PER_DIMENSION = 100
_BLUR = 0.5  # of the rows' deviation: an anchor lands about as far from a row as the next row is
_FAR, _FAR_WEIGHT = 3.0, 0.1  # rows that far out keep the two functions alike for odd samples
_MOST_ROWS = 4000
_RIDGE_ROOT = 1e-6


def move_anchors(process: GaussianProcess, X: Array, most: int = 700) -> GaussianProcess:
    """Nearly the same function, by least squares at the rows of X and around them."""
    line, rng = process.line, np.random.default_rng(0)
    rows = (X - line.center) @ process.projection
    rows = rows[np.argsort(rows[:, 0], kind="stable")[spread_rows(len(rows), _MOST_ROWS)]]
    count = min(most, _ANCHORS_PER_DIMENSION * rows.shape[1])
    blur = rows.std(axis=0) * rng.standard_normal((3, count, rows.shape[1]))
    blur *= np.array([_BLUR, _BLUR, _FAR])[:, None, None]
    anchors, around, far = rows[np.arange(count) * len(rows) // count] + blur
    at = np.vstack([far, rows, anchors, around])
    target = matern(distances(at, process.anchors)) @ process.weights
    known = np.column_stack([matern(distances(at, anchors)), at, np.ones(len(at)), target])
    known[:count] *= _FAR_WEIGHT
    size = known.shape[1] - target.shape[1]
    # By QR, since the normal equations of a smooth kernel lose every digit.
    stacked = np.vstack([known, _RIDGE_ROOT * np.eye(size, known.shape[1])])
    triangle = lapack.dgeqrt(32, stacked)[0]
    solution = solve_triangular(triangle[:size, :size], triangle[:size, size:])
    slopes = line.slopes + process.projection @ solution[count:-1]
    moved = LinearModel(line.center, slopes, line.level + solution[-1])
    return GaussianProcess(moved, process.projection, anchors, solution[:count])
