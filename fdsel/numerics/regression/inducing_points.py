"""A Gaussian process on inducing points that are not its samples."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, kernel_matrix

_POINTS_PER_DIMENSION = 100
_POINTS_PER_ROW = 3  # the mean of many more would come close to the row
_BLUR = 0.5  # of the rows' deviation: a point lands about as far from a row as the next row is
_SLIGHT_BLUR = 0.1
_FAR, _FAR_WEIGHT = 3.0, 0.1  # rows that far out keep the two functions alike for odd samples
_RIDGE_ROOT = 1e-6
_GAPS = 32


def _seed_of(rows: Array) -> list[int]:
    """Where the widest gaps between the rows lie, since noise from a known seed can be subtracted.

    Unlike a hash, that stays the same under rounding errors and a change of unit.
    """
    gaps = np.diff(np.sort(rows[:, 0])) / (np.ptp(rows[:, 0]) or 1.0)
    return np.argsort(-gaps.round(9), kind="stable")[:_GAPS].tolist()


def _blurred(rows: Array, count: int, blurs: list[float], seed: int | list[int]) -> Array:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    shape = len(blurs), (count := min(count, _POINTS_PER_DIMENSION * rows.shape[1])), rows.shape[1]
    blur = rows.std(axis=0) * np.random.default_rng(seed).standard_normal(shape)
    return rows[np.arange(count) * len(rows) // count] + blur * np.array(blurs)[:, None, None]


def scattered(rows: Array, most: int, real: int) -> Array:
    """Points among the rows that give none of the first, `real` ones away."""
    if real < len(rows):
        return _blurred(rows[real:], most, [_SLIGHT_BLUR], 0)[0]
    return _blurred(rows, min(most, _POINTS_PER_ROW * len(rows)), [_BLUR], _seed_of(rows))[0]


def move_inducing_points(process: GaussianProcess, X: Array, most: int) -> GaussianProcess:
    """Nearly the same function, by least squares at the rows of X and around them."""
    line, most = process.line, min(most, _POINTS_PER_ROW * len(process.inducing_points))
    rows = (X - line.center) @ process.projection
    inducing_points, around, far = _blurred(rows, most, [_BLUR, _BLUR, _FAR], _seed_of(rows))
    at, count = np.vstack([far, rows, inducing_points, around]), len(inducing_points)
    target = kernel_matrix(at, process.inducing_points) @ process.weights
    known = np.column_stack([kernel_matrix(at, inducing_points), at, np.ones(len(at)), target])
    known[:count] *= _FAR_WEIGHT
    size = known.shape[1] - target.shape[1]
    # By QR, since the normal equations of a smooth kernel lose every digit.
    stacked = np.vstack([known, _RIDGE_ROOT * np.eye(size, known.shape[1])])
    triangle = lapack.dgeqrt(min(32, *stacked.shape), stacked)[0]
    solution = solve_triangular(triangle[:size, :size], triangle[:size, size:])
    slopes = line.slopes + process.projection @ solution[count:-1]
    moved = LinearModel(line.center, slopes, line.level + solution[-1])
    return GaussianProcess(moved, process.projection, inducing_points, solution[:count])
