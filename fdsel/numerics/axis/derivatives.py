"""Derivatives as linear operators on curves. None of them reaches across a gap in the axis."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.special import factorial

from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.axis.grid import allowed_stretches, segments, spread_along

Operator = Callable[[Array], Array]  # on curves in columns, (p, n)
_DENSE_POINTS = 400  # below this, one matrix product beats the banded steps


def bspline_knots(axis: Array, n_basis: int, degree: int = 3) -> Array:
    """Knots for `n_basis` B-splines that follow the spacing of the grid."""
    inner = spread_along(axis, n_basis - degree + 1)
    return np.r_[[inner[0]] * degree, inner, [inner[-1]] * degree]


def _normal_solver(design: sparse.sparray, degree: int) -> Operator:
    gram = design.T @ design
    bands = [np.r_[np.zeros(k), gram.diagonal(k)] for k in range(degree, -1, -1)]
    return partial(cho_solve_banded, (cholesky_banded(np.array(bands)), False), check_finite=False)


def _bspline_operator(axis: Array, order: int, n_basis: int, adjoint: bool) -> Operator:
    """Fit a spline, differentiate, and project the derivative back on the same basis."""
    degree = min(max(3, order + 1), len(axis) - 1)
    n_basis = int(np.clip(n_basis, degree + 1, len(axis)))
    axis = axis - axis[0]
    knots, fine = bspline_knots(axis, n_basis, degree), spread_along(axis, 10 * n_basis + 1)
    on_grid, on_fine = (BSpline.design_matrix(x, knots, degree) for x in (axis, fine))
    slope = sparse.eye_array(n_basis, format="csr")
    for k in range(order):
        size, inner = n_basis - k, knots[k : len(knots) - k]
        rate = (degree - k) / (inner[degree - k + 1 : -1] - inner[1:size])
        slope = sparse.diags_array([-rate, rate], offsets=[0, 1], shape=(size - 1, size)) @ slope
    lowered = BSpline.design_matrix(fine, knots[order : len(knots) - order], degree - order)
    overlap = on_fine.T @ lowered @ slope
    fit, project = _normal_solver(on_grid, degree), _normal_solver(on_fine, degree)
    if adjoint:
        return lambda curves: on_grid @ fit(overlap.T @ project(on_grid.T @ curves))
    return lambda curves: on_grid @ project(overlap @ fit(on_grid.T @ curves))


def local_polynomials(
    axis: Array, order: int, window: int, degree: int, at: Indices
) -> tuple[Array, Array]:
    """The positions and weights, (len(at), window) each, that give the derivative at some points.

    It is least squares on the true spacing: where that is even, Savitzky and Golay (1964).
    """
    window = min(window, len(axis))
    degree = min(degree, window - 1)
    near = np.clip(at - window // 2, 0, len(axis) - window)[:, None] + np.arange(window)
    offsets = axis[near] - axis[at, None]
    reach = np.abs(offsets).max(axis=1, keepdims=True) if window > 1 else np.ones((len(at), 1))
    powers = np.ones((len(at), degree + 1, window))
    for k in range(degree):
        powers[:, k + 1] = powers[:, k] * (offsets / reach)
    unit = np.broadcast_to(np.eye(degree + 1)[order], (len(at), degree + 1))
    row = np.linalg.solve(powers @ powers.mT, unit[..., None])
    return near, (row.mT @ powers)[:, 0] * factorial(order) / reach**order


def _polynomial_weights(axis: Array, order: int, window: int, degree: int) -> sparse.sparray:
    p = len(axis)
    near, weights = local_polynomials(axis, order, window, degree, np.arange(p))
    rows = np.arange(p + 1) * near.shape[1]
    return sparse.csr_array((weights.ravel(), near.ravel(), rows), (p, p))


def _check_segments(axis: Array, order: int) -> list[slice]:
    stretches = segments(axis)
    for stretch in stretches:
        if (size := stretch.stop - stretch.start) <= order:
            raise ValueError(
                f"A derivative of order {order} needs {order + 1} adjacent points, but the axis "
                f"has only {size} from {axis[stretch.start]:g} to {axis[stretch.stop - 1]:g} "
                f"(n_features={len(axis)}). Drop those points or lower the order."
            )
    return stretches


@lru_cache(maxsize=8)
def _operator(
    axis_bytes: bytes,
    allowed_bytes: bytes,
    method: str,
    order: int,
    size: int,
    degree: int,
    adjoint: bool,
) -> Operator:
    axis, allowed = np.frombuffer(axis_bytes), np.frombuffer(allowed_bytes, bool)
    if allowed.all():
        stretches = _check_segments(axis, order)
    else:
        stretches = [s for s in allowed_stretches(axis, allowed) if s.stop - s.start > order]

    def within(x: Array) -> Operator:
        if method == "bspline":
            return _bspline_operator(x, order, size * len(x) // len(axis), adjoint)
        weights = _polynomial_weights(x, order, size, degree)
        return (weights.T if adjoint else weights).__matmul__

    parts = [(stretch, within(axis[stretch])) for stretch in stretches]

    def on_columns(curves: Array) -> Array:
        if stretches == [slice(0, len(axis))]:
            return parts[0][1](curves)
        result = np.zeros(curves.shape)
        for stretch, part in parts:
            result[stretch] = part(curves[stretch])
        return result

    if len(axis) > _DENSE_POINTS or adjoint:
        return lambda rows: on_columns(np.ascontiguousarray(rows.T)).T
    matrix = np.ascontiguousarray(on_columns(np.eye(len(axis))).T)
    return lambda rows: rows @ matrix


def derivative_operator(
    axis: Array,
    allowed: Mask,
    *,
    method: str,
    order: int,
    size: int,
    degree: int,
    adjoint: bool = False,
) -> Operator:
    """Differentiates rows, and gives 0 where they are not `allowed`.

    `size` is the number of B-splines, or else the window. The `adjoint` turns weights on the
    derivative into weights on the curve.
    """
    return _operator(axis.tobytes(), allowed.tobytes(), method, order, size, degree, adjoint)
