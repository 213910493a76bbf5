"""Reference outliers: values that the sample's own measurements contradict, such as a typo.

A ridge regression is fitted to the rows that agree best, as in least trimmed squares (Rousseeuw
and Van Driessen 2006). It then takes in every row whose studentised residual is not gross.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fdsel.numerics.arrays import Array, Mask, center_and_scale, varies
from fdsel.numerics.regression.ridge import fit_ridge
from fdsel.numerics.robust import GROSS, median_and_mad, once_each, robust_likelihood

_FEWEST = 10  # samples
_TRIMMED = 3.0  # robust standard deviations
_ROUNDS = 5
_LEAST_ERROR = 0.01  # of the response's deviation, so that a nearly exact fit excuses small misses
_MAD_EFFICIENCY = 0.37  # for a normal law


class _Pilot(NamedTuple):
    """Each row's held-out prediction, its error, the error's relative spread, and the verdict."""

    predicted: Array
    errors: Array
    spreads: Array
    gross: Array


def _held_out(X: Array, z: Array, fitted: Mask) -> tuple[Array, Array]:
    """Each row's error, and its relative spread, under a ridge on the other `fitted` rows."""
    errors, spreads, live = z - z[fitted].mean(), np.ones(len(z)), varies(X[fitted])
    if not live.any():
        return errors, spreads
    center, scale = center_and_scale(X[fitted][:, live])
    A = ((X[:, live] - center) / scale).clip(-1e50, 1e50)
    known, new = A[fitted], A[~fitted]
    ridge = fit_ridge(known, z[fitted, None], np.ones(A.shape[1]))
    errors[fitted], spreads[fitted] = ridge.loo[:, 0], ridge.spread
    if len(new):
        errors[~fitted] = z[~fitted] - ridge.model.predict(new)[:, 0]
        gram = known.T @ known + np.eye(A.shape[1]) / ridge.prior
        spreads[~fitted] = np.sqrt(1 + np.einsum("ij,ji->i", new, np.linalg.solve(gram, new.T)))
    return errors, spreads / np.median(spreads[fitted])


def _limit(n: int) -> float:
    """`GROSS`; or Bonferroni's limit at 1%, if a deviation from so few samples calls for more."""
    return max(GROSS, float(stdtrit(_MAD_EFFICIENCY * n, 1 - 0.005 / n)))


def _robust_sizes(residuals: Array, weights: Array) -> tuple[Array, float]:
    center, spread = median_and_mad(residuals, weights)
    return np.abs(residuals - center), max(spread, _LEAST_ERROR)


def _gross(residuals: Array, weights: Array) -> Mask:
    """Beyond the limit, in root mean squares of the residuals within it (sigma clipping).

    A long tail without a gap thus widens the limit, since that is how the response is.
    """
    (sizes, spread), limit = _robust_sizes(residuals, weights), _limit(len(residuals))
    while True:
        within = sizes <= limit * spread
        wider = float(np.sqrt(np.average(sizes[within] ** 2, weights=weights[within])))
        if wider <= spread:
            return ~within
        spread = wider


def _pilot(X: Array, z: Array, weights: Array) -> _Pilot:
    sizes, spread = _robust_sizes(z, weights)
    fitted = sizes <= _TRIMMED * spread
    for _ in range(_ROUNDS):
        errors, spreads = _held_out(X, z, fitted)
        sizes, spread = _robust_sizes(errors / spreads, weights)
        before, fitted = fitted, sizes <= _TRIMMED * spread
        if sizes.max() <= GROSS * spread or (fitted == before).all():
            break
    gross = _gross(errors / spreads, weights)
    for _ in range(_ROUNDS if gross.any() else 0):
        errors, spreads = _held_out(X, z, ~gross)
        before, gross = gross, gross & _gross(errors / spreads, weights)
        if (gross == before).all() or not gross.any():
            break
    return _Pilot(z - errors, errors, spreads, gross)


def _growing(plain: _Pilot, level: Array, power: float, weights: Array) -> _Pilot:
    """The same regression, with errors that grow as a power of the `level`."""
    spreads = plain.spreads * (level / np.median(level)) ** power
    gross = plain.gross & _gross(plain.errors / spreads, weights)
    return plain._replace(spreads=spreads, gross=gross)


def reference_outliers(X: Array, y: Array) -> tuple[Array, Array]:
    """Which values of y are gross errors, given X; and how the regression ranks the samples.

    Four laws of the errors are tried, and the likeliest decides: they have one size; they grow with
    the root of the level, as for counts, or with the level; or they have one size on the inverse
    hyperbolic sine (Johnson 1949), as for a skewed or heavy-tailed response.
    """
    if len(y) < _FEWEST or not varies(y):
        return np.zeros(len(y), bool), np.zeros(len(y))
    center, spread = median_and_mad(y, weights := once_each(y))
    z = ((y - center) / spread).clip(-1e100, 1e100)
    if not (plain := _pilot(X, z, weights)).gross.any():
        return plain.gross, plain.predicted
    curved = _pilot(X, np.arcsinh(z), weights)
    rows = ~(plain.gross & curved.gross)
    laws = [(plain, 0.0), (curved, -np.log1p(z[rows] ** 2).sum() / 2)]  # with their Jacobians
    if y[rows].min() >= 0 and y[rows].any():
        level = np.maximum(center + spread * plain.predicted, np.quantile(y[rows & (y > 0)], 0.1))
        both = plain._replace(gross=~rows)  # such a response is often curved as well
        laws += [(_growing(both, level, power, weights), 0.0) for power in (0.5, 1.0)]

    def likelihood(law: tuple[_Pilot, float]) -> float:
        errors, spreads = law[0].errors[rows], law[0].spreads[rows]
        return float(robust_likelihood(errors / spreads) - np.log(spreads).sum() + law[1])

    best = max(laws, key=likelihood)[0]
    return best.gross, best.predicted
