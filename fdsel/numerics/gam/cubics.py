"""Natural cubic splines as sum_j delta_j (x - knot_j)^3 over the knots below x."""

import numpy as np

from fdsel.numerics.arrays import Array, namespace


def piecewise_cubics(knots: Array, delta: Array) -> Array:
    """Coefficients of 1, x, x^2, x^3 in each interval: (4, knots + 1, functions)."""
    table = np.zeros((4, len(knots) + 1, delta.shape[1]))
    powers = np.array([-knots * knots * knots, 3 * knots * knots, -3 * knots, np.ones_like(knots)])
    np.cumsum(powers[:, :, None] * delta, axis=1, out=table[:, 1:])
    table[2:, -1] = 0  # exactly a line past the last knot, as before the first
    return table


def evaluate_cubics(knots: Array, table: Array, x: Array) -> Array:
    """The functions at x: (n, functions)."""
    xp = namespace(x)
    pieces = xp.take(xp.asarray(table), xp.searchsorted(xp.asarray(knots), x), axis=1)
    a, b, c, d = (pieces[power, ...] for power in range(4))
    x = x[:, None]
    return ((d * x + c) * x + b) * x + a


def interpolate(knots: Array, values: Array) -> tuple[Array, Array]:
    """delta, and the intercepts and slopes to add, of the natural splines through `values`.

    The second derivatives solve a tridiagonal system (Green and Silverman 1994, section 2.1).
    """
    steps = np.diff(knots)
    chords = np.diff(values, axis=0) / steps[:, None]
    system = np.diag(2 * (steps[:-1] + steps[1:]))
    system += np.diag(steps[1:-1], 1) + np.diag(steps[1:-1], -1)
    curvature, third = np.zeros(values.shape), np.zeros((len(knots) + 1, values.shape[1]))
    curvature[1:-1] = np.linalg.solve(system, 6 * np.diff(chords, axis=0))
    third[1:-1] = np.diff(curvature, axis=0) / steps[:, None]
    slope = chords[0] - steps[0] * curvature[1] / 6
    return np.diff(third, axis=0) / 6, np.array([values[0] - slope * knots[0], slope])
