"""Forward selection of columns by least squares (Miller 2002, chapter 3.2)."""

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.jit import kernel
from fdsel.numerics.regression.recursion import EQUAL, SPENT


@kernel
def _greedy(A: Array, rows: Array, residuals: Array, chosen: Array, left: Array) -> int:
    """Fills `chosen` and `left`, and gives their length. `residuals` are (outputs, rows)."""
    (m, n), p = residuals.shape, A.shape[1]
    basis, pulls = np.empty((len(chosen) + 1, n)), np.empty((m, p))
    for c in range(m):
        _sum_rows(A, rows, residuals[c], pulls[c])
    sizes, shared, gains = np.zeros(p), np.zeros(p), np.zeros(p)
    for i in range(n):
        for j in range(p):
            sizes[j] += A[rows[i], j] ** 2
        basis[0, i] = n**-0.5
    for k in range(len(chosen) + 1):
        _sum_rows(A, rows, basis[k], shared)
        for j in range(p):
            gains[j] = 0.0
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
            gains[j] = gains[j] / sizes[j] if sizes[j] > 100 * SPENT * n else 0.0
            most = max(most, gains[j])
        if k == len(chosen) or not most > 0 or left[k] <= 1e-20 * left[0]:
            return k
        chosen[k] = 0
        while gains[chosen[k]] < most * EQUAL:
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
def _sum_rows(A: Array, rows: Array, weights: Array, total: Array) -> None:
    """weights @ A[rows]. Four rows at a time keep the memory busy."""
    for j in range(len(total)):
        total[j] = 0.0
    for i in range(0, len(rows) - 3, 4):
        a, b, c, d = A[rows[i]], A[rows[i + 1]], A[rows[i + 2]], A[rows[i + 3]]
        u, v, w, x = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(total)):
            total[j] += u * a[j] + v * b[j] + w * c[j] + x * d[j]
    for i in range(len(rows) // 4 * 4, len(rows)):
        for j in range(len(total)):
            total[j] += weights[i] * A[rows[i], j]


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
    A: Array, Y: Array, most: int, rows: Indices | None = None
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
