"""What tests of dependence need when samples share batches or follow one another.

Every array here has one entry per sample.
"""

import numpy as np
from scipy.fft import dct, idct

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, spread_rows, standardize
from fdsel.study.series import autocorrelations

_MANY_BATCHES = 20
_COLUMNS = 64


def probe_columns(data: Array) -> Array:
    """A few evenly spaced columns, standardised."""
    data = data.reshape(len(data), -1)
    return standardize(data[:, spread_rows(data.shape[1], _COLUMNS)].astype(np.float64))


def batch_share(columns: Array, batches: Array) -> Array:
    """The intraclass correlation of each column, by one-way analysis of variance (Donner 1986)."""
    n, sizes = len(batches), np.bincount(batches)
    if not 1 < len(sizes) < n:
        return np.zeros(columns.shape[1])
    means = group_means(columns, batches)
    between = sizes @ means**2 / (len(sizes) - 1)
    within = ((columns - means[batches]) ** 2).sum(axis=0) / (n - len(sizes))
    size = (n - sizes @ sizes / n) / (len(sizes) - 1)
    return np.clip((between - within) / (between + (size - 1) * within + 1e-300), 0, 1)


def batch_inflation(x: Array, y: Array, batches: Array) -> float:
    """How much batches inflate the variance of a correlation (Scott and Holt 1982)."""
    sizes = np.bincount(batches)
    shared = batch_share(x, batches).max() * batch_share(y, batches).max()
    return float(1 + (sizes @ sizes / len(batches) - 1) * shared)


def series_inflation(x: Array, y: Array) -> float:
    """The same for a series in order: 1 + 2 sum over lags of r_x r_y (Bartlett 1935)."""
    lags = slice(1, max(2, len(x) // 2))
    products = autocorrelations(x)[lags].T @ autocorrelations(y)[lags]
    return float(1 + 2 * max(products.max(), 0))


def shuffles_within(batches: Array, count: int, rng: np.random.Generator) -> Array:
    """(count, n) permutations that move no sample out of its batch."""
    shuffles = np.empty((count, len(batches)), np.intp)
    keys = batches + rng.random(shuffles.shape)
    shuffles[:, np.argsort(batches, kind="stable")] = keys.argsort(axis=1)
    return shuffles


def _equal_partners(sizes: Array, rng: np.random.Generator) -> Array:
    """Batches of one size change places freely."""
    return shuffles_within(sizes, 1, rng)[0]


def _similar_partners(sizes: Array, rng: np.random.Generator) -> Array:
    """Batches of like size trade places in pairs. An odd one out keeps its place."""
    queue = np.argsort(np.log(sizes) + rng.normal(0, 0.2, len(sizes)))
    queue = np.delete(queue, rng.integers(len(queue))) if len(queue) % 2 else queue
    partner = np.arange(len(sizes))
    partner[queue] = queue.reshape(-1, 2)[:, ::-1].ravel()
    return partner


def batch_permutations(batches: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """Shuffles within batches, which are exact whatever the batch effects.

    They are blind to a relation between batches. So batches also change places where there are
    many, or where y varies only between them (Winkler et al. 2015). Only in the last case, and
    only if it must, does a batch trade with one of another size, which is not exact.
    """
    shuffles, sizes = shuffles_within(batches, count, rng), np.bincount(batches)
    between = batch_share(y, batches).min() > 0.98
    if not between and len(sizes) < _MANY_BATCHES:
        return shuffles
    exact = not between or np.mean(np.bincount(sizes)[sizes] >= 4) >= 0.8
    rows, starts = np.argsort(batches, kind="stable"), np.cumsum(sizes) - sizes
    places = np.arange(len(rows))
    turn = places - starts[batches[rows]]
    for shuffle in shuffles:
        other = (_equal_partners if exact else _similar_partners)(sizes, rng)[batches[rows]]
        shuffle[rows] = shuffle[rows[np.where(turn < sizes[other], starts[other] + turn, places)]]
    return shuffles


def series_permutations(order: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """The values of y, rearranged to follow the ranks of series as smooth as y is.

    Those are y with random signs on its cosine coefficients, which are independent for a random
    walk and nearly so for a stationary series (surrogates as in Theiler et al. 1992). Cyclic
    shifts would break a trend at the seam. Of several columns, the smoothest leads.
    """
    n, rows = len(order), np.argsort(order, kind="stable")
    lead = y[rows, (np.diff(y[rows], axis=0) ** 2).sum(axis=0).argmin()]
    surrogates = idct(dct(lead) * rng.choice([-1.0, 1.0], (count, n)), axis=1)
    shuffles = np.empty((count, n), np.intp)
    np.put_along_axis(shuffles, rows[surrogates.argsort(axis=1)], rows[lead.argsort()][None], 1)
    return shuffles
