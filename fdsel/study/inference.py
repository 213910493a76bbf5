"""How much less samples tell when they share batches or follow one another.

Every array here has one entry per sample.
"""

import numpy as np

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, spread_rows, standardize
from fdsel.study.series import autocorrelations

_COLUMNS = 64


def probe_columns(data: Array) -> Array:
    """A few evenly spaced columns, standardised."""
    data = data.reshape(len(data), -1)
    return standardize(data[:, spread_rows(data.shape[1], _COLUMNS)].astype(np.float64))


def batch_share(columns: Array, batches: Indices) -> Array:
    """The intraclass correlation of each column, by one-way analysis of variance."""
    n, sizes = len(batches), np.bincount(batches)
    if not 1 < len(sizes) < n:
        return np.zeros(columns.shape[1])
    means = group_means(columns, batches)
    between = sizes @ means**2 / (len(sizes) - 1)
    within = ((columns - means[batches]) ** 2).sum(axis=0) / (n - len(sizes))
    size = (n - sizes @ sizes / n) / (len(sizes) - 1)
    return np.clip((between - within) / (between + (size - 1) * within + 1e-300), 0, 1)


def batch_inflation(x: Array, y: Array, batches: Indices) -> float:
    """How much batches inflate the variance of a correlation: the design effect (Kish 1965)."""
    sizes = np.bincount(batches)
    shared = batch_share(x, batches).max() * batch_share(y, batches).max()
    return float(1 + (sizes @ sizes / len(batches) - 1) * shared)


def series_inflation(x: Array, y: Array) -> float:
    """The same for a series in order: 1 + 2 sum over lags of r_x r_y (see Quenouille 1948)."""
    lags = slice(1, max(2, len(x) // 2))
    products = autocorrelations(x)[lags].T @ autocorrelations(y)[lags]
    return float(1 + 2 * max(products.max(), 0))
