"""Tests of a term in an additive model."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import chdtrc, fdtrc

from fdsel.numerics.arrays import Array


def tail_probability(statistic: Array | float, df: float, residual_df: float) -> Array:
    """Of a chi-square statistic, or its F form where the scale was estimated (finite df)."""
    statistic = np.maximum(statistic, 0)
    if np.isinf(residual_df):
        return chdtrc(df, statistic)
    return fdtrc(df, residual_df, statistic / df)


def wald_pvalue(coefficients: Array, covariance: Array, rank: float, residual_df: float) -> float:
    """Wood's (2013) test on orthogonal columns of equal length; at full rank, the t or F test.

    Heavily penalised directions carry no information, so only `rank` of them are used. A
    fractional rank blends in the next one, with a sign that is arbitrary, so both are averaged.
    """
    variances, axes, _ = lapack.dsyev(covariance)
    z = (coefficients @ axes / np.sqrt(np.maximum(variances, 1e-300)))[::-1]
    rank = min(max(rank, 1.0), len(z))
    whole, fraction = int(rank), rank % 1
    statistic = z[:whole] @ z[:whole]
    if fraction:
        cross = np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]
        statistic = statistic + fraction * z[whole] ** 2 + np.array([cross, -cross])
    return float(np.mean(tail_probability(statistic, rank, residual_df)))
