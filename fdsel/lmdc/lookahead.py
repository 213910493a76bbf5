"""Tests of many points at once beside a model, which spare the walk a fit for each."""

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.gam.term_tests import tail_probability


def line_tests(growth: Growth, points: Array) -> tuple[Array, Array]:
    """The t-test's p-value and the GCV of each row of `points`, as one more line.

    They are those of a fit, for a Gaussian model of lines without weights. A line that is nearly
    aliased gets NaN, as only a fit can tell.
    """
    factor, n, df = growth.factor, len(growth.y), growth.model.residual_df - 1
    if factor is None:
        raise TypeError("Only a Gaussian model has t-tests.")
    lines = standardize(points.T)
    lines -= factor.basis.T @ (factor.basis @ lines)
    sizes, rss = np.einsum("ij,ij->j", lines, lines), factor.residual @ factor.residual
    drops = (factor.residual @ lines) ** 2 / np.maximum(sizes, 1e-300)
    left = np.maximum(rss - drops, 1e-9 * rss)
    pvalues = np.where(sizes > 1e-5 * n, tail_probability(df * drops / left, 1, df), np.nan)
    return pvalues, n * (left / rss) * growth.model.deviance / df**2


def score_tests(growth: Growth, points: Array, degree: int) -> Array:
    """For each row of `points`, the least p-value of its polynomials up to that `degree`.

    Each is the score test, for which the model's weights and smoothness stay as they are.
    """
    fit, weights = growth.model.fit, growth.row_information()
    (count, n), outputs = points.shape, len(fit.coefficients)
    powers = np.polynomial.polynomial.polyvander(standardize(points.T).T, degree)
    added = np.sqrt(n) * np.linalg.qr(powers)[0][..., 1:].mT
    size, rows = degree * outputs, added.reshape(-1, n)
    scores = (rows @ growth.effective.scaled(growth.residuals())).reshape(count, size, 1)
    weighted = weights[..., None] * growth.design[:, None, None]
    shared = (rows @ weighted.reshape(n, -1)).reshape(count, size, -1)
    information = np.tensordot(added[:, :, None] * added[:, None], weights, 1).swapaxes(2, 3)
    left = (
        information.reshape(count, size, size) - shared @ (fit.covariance / fit.scale) @ shared.mT
    )
    left += (growth.ridge + 1e-6) * np.eye(size)

    def pvalues(df: int) -> Array:
        statistics = scores[:, :df].mT @ np.linalg.solve(left[:, :df, :df], scores[:, :df])
        return tail_probability(abs(statistics.ravel()) / fit.scale, df, growth.model.residual_df)

    return np.min([pvalues(k * outputs) for k in range(1, degree + 1)], axis=0)
