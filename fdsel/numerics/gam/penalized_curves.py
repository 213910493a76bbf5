"""Penalised least squares with a curve as the response, and the test of further columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.smoothness import Penalty, criterion_slopes, invert, minimize

_TOLERANCE = 0.01  # in log likelihood


def curve_penalties(X: Array, Y: Array, penalty: Penalty, count: float) -> Array:
    """Each column's penalty, by the restricted likelihood of all points of Y together (Wood 2011).

    X and Y are centred, and their rows are worth `count`. Every column of X is penalised.
    """
    basis, triangle = np.linalg.qr(X)
    seen, membership = basis.T @ Y, penalty.membership
    floor = max(np.sum((Y - basis @ seen) ** 2), 1e-26 * np.sum(Y**2), 1e-300)
    target = np.linalg.qr(seen.T)[1].T  # as many columns as X has say all that Y can
    gram, pull = triangle.T @ triangle, triangle.T @ target

    def evaluate(rho: Array) -> tuple[float, tuple]:
        slack = 1 / np.sqrt(penalty.weights * np.exp(rho)[penalty.owners])[:, None]
        P, log_det = invert(gram * slack * slack.T + np.eye(len(gram)))
        u = P @ (pull * slack)
        misfit = floor + np.sum((target - triangle @ (u * slack)) ** 2) + np.sum(u**2)
        return ((count - 1) * np.log(misfit) + log_det) / 2, (P, u / np.sqrt(misfit))

    def slopes(state: tuple) -> tuple[Array, Array]:
        each = [criterion_slopes(state[0], u, membership, True) for u in state[1].T]
        misfit = np.sum([x.misfit for x in each], axis=0)
        hessian = sum(x.misfit_hessian for x in each) - misfit * misfit[:, None]
        return (
            ((count - 1) * misfit + each[0].complexity) / 2,
            ((count - 1) * hessian + each[0].complexity_hessian) / 2,
        )

    rho = minimize(evaluate, slopes, np.zeros(len(membership)), count, _TOLERANCE)[0]
    return np.asarray(penalty.weights * np.exp(rho)[penalty.owners])


class CurveFit(NamedTuple):
    """The `slopes` (columns, points) are `inverse` @ X'Y, with `inverse` of X'X + the penalties."""

    slopes: Array
    inverse: Array
    edf: Array


def fit_curves(X: Array, Y: Array, penalties: Array) -> CurveFit:
    """Ridge regression with a penalty for each of the centred columns."""
    inverse = invert(X.T @ X + np.diag(penalties))[0]
    return CurveFit(inverse @ (X.T @ Y), inverse, 1 - inverse.diagonal() * penalties)


def functional_f_pvalue(axes: Array, residuals: Array, df: int) -> float:
    """That orthonormal `axes` explain no more than chance of residual curves with `df` left.

    Under normal errors the share that they explain has a known mean and variance, given the
    residuals' eigenvalues. A beta law is matched to those (Box 1954; Shen and Faraway 2004). For
    one column of residuals, this is the F test.
    """
    gram = (
        residuals.T @ residuals if len(residuals) > residuals.shape[1] else residuals @ residuals.T
    )
    if not (total := gram.trace()) or (used := axes.shape[1]) >= df:
        return 1.0
    unevenness = max(df * np.sum(gram**2) / total**2 - 1, 1e-9)
    points = ((df - 1) * (df + 2) / unevenness - 2) / df  # as many independent ones
    left = np.clip(1 - np.sum((axes.T @ residuals) ** 2) / total, 0, 1)
    return float(betainc(points * (df - used) / 2, points * used / 2, left))
