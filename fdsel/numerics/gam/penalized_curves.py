"""Penalised least squares with a curve as the response, and the test of further columns."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.smoothness import Penalty, criterion_slopes, invert, minimize

_TOLERANCE = 0.01  # in log likelihood


def curve_penalties(X: Array, Y: Array, penalty: Penalty, count: float) -> tuple[float, Array]:
    """The least REML score of all points of Y together (Wood 2011), and each column's penalty.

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
    return evaluate(rho)[0], penalty.weights * np.exp(rho)[penalty.owners]


class CurveFit(NamedTuple):
    """The `slopes` (columns, points) are `inverse` @ X'Y, with `inverse` of X'X + the penalties."""

    slopes: Array
    inverse: Array
    edf: Array


def fit_curves(X: Array, Y: Array, penalties: Array) -> CurveFit:
    """Ridge regression with a penalty for each of the centred columns."""
    inverse = invert(X.T @ X + np.diag(penalties))[0]
    return CurveFit(inverse @ (X.T @ Y), inverse, 1 - inverse.diagonal() * penalties)


def _positive_chance(weights: Array, df: float) -> float:
    """That a weighted sum of chi-squares is above 0, by its saddlepoint (Kuonen 1999)."""
    if weights.max() <= 1e-12 or weights.min() >= -1e-12:
        return float(weights.min() >= -1e-12)
    weights = weights / np.abs(weights).max()
    low, high = ((1 - 1e-12) / (2 * x) for x in (weights.min(), weights.max()))
    point = brentq(lambda s: np.sum(weights / (1 - 2 * s * weights)), low, high)
    w = np.sign(point) * np.sqrt(max(df * np.log1p(-2 * point * weights).sum(), 0))
    v = point * np.sqrt(2 * df) * np.linalg.norm(weights / (1 - 2 * point * weights))
    return float(ndtr(-w - np.log(v / w) / w)) if abs(w) > 1e-4 else 0.5


def functional_f_pvalue(gain: float, used: int, eigenvalues: Array, df: int) -> float:
    """That `used` columns explain as much as `gain` of residual curves by chance.

    The residuals have `df` left, and their cross products have these `eigenvalues`. Under normal
    errors, new columns point in a random direction among those (Shen and Faraway 2004). For one
    column the gain is then a ratio of weighted chi-squares; for more, their number of degrees of
    freedom is matched to its variance.
    """
    if not (total := eigenvalues.sum()) > 0 or used >= df:
        return 1.0
    shares = np.sort(np.r_[eigenvalues, np.zeros(df)])[-df:] / total
    each = (used * (df - 1) * (df + 2) / (df - used) - 2) / df
    return _positive_chance(shares - gain / total / used, each)
