"""Permutation tests of one distance correlation, and of the largest of many."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy import uint64
from scipy.special import chdtri

from fdsel.numerics.arrays import Array, Indices, blocks
from fdsel.numerics.dcov.correlation import SortedColumns, Variable, pointwise_pvalue
from fdsel.numerics.dcov.shortlist import Shortlist
from fdsel.numerics.jit import kernel
from fdsel.numerics.threads import thread_map

# The chi-square tail is an approximation, so Bonferroni alone decides only with this margin.
BONFERRONI_MARGIN = 20
_WORK_LIMIT = 4e8  # pairs of samples x columns: a few seconds for 999 permutations
_FIRST_ROUND = 128
_PAIRS = 4096


@kernel
def _pair_gaps(values: Array, first: int, last: int, out: Array) -> None:
    """|x_i - x_j| for first <= i < last and j < i, one row per variable."""
    for c in range(len(values)):
        at = uint64(0)
        for i in range(first, last):
            for j in range(i):
                out[c, at + uint64(j)] = abs(values[c, i] - values[c, j])
            at += uint64(i)


@kernel
def _permuted_pairs(matrix: Array, shuffles: Array, first: int, last: int, out: Array) -> None:
    """The same pairs of `matrix` after each shuffle of its rows and columns."""
    for s in range(len(shuffles)):
        at = uint64(0)
        for i in range(first, last):
            row = uint64(shuffles[s, i])
            for j in range(i):
                out[s, at + uint64(j)] = matrix[row, uint64(shuffles[s, j])]
            at += uint64(i)


def _maxima(
    columns: SortedColumns, centered: Array, shuffles: Indices, n_jobs: int | None
) -> Array:
    """For each shuffle, the largest covariance over the columns, per unit of their deviation.

    With one side U-centred the other need not be, and all shuffles are one matrix product.
    """
    p, n = columns.values.shape
    cuts = np.unique(np.r_[np.sqrt(2 * np.arange(0, n * n / 2, _PAIRS)).astype(int), n])
    weight = np.zeros(p)
    np.divide(2 / (n * (n - 3)), np.sqrt(columns.variance), out=weight, where=columns.variance > 0)

    def part(job: tuple[slice, slice]) -> Array:
        values, orders = columns.values[job[0]], shuffles[job[1]]
        cross = np.zeros((len(orders), len(values)))
        for first, last in pairwise(cuts):
            pairs = (last * (last - 1) - first * (first - 1)) // 2
            gaps = np.empty((len(values), pairs), np.float32)
            shuffled = np.empty((len(orders), pairs), np.float32)
            _pair_gaps(values, first, last, gaps)
            _permuted_pairs(centered, orders, first, last, shuffled)
            cross += shuffled @ gaps.T
        return (cross * weight[job[0]]).max(axis=1)

    halves = blocks(len(shuffles), min(512, (len(shuffles) + 1) // 2))
    tiles = blocks(p, 1024)
    maxima = thread_map(part, [(tile, half) for tile in tiles for half in halves], n_jobs)
    return np.concatenate(maxima).reshape(len(tiles), -1).max(axis=0)


def familywise_pvalues(
    dcor: Array,
    searched: Callable[[], Array],
    response: Variable,
    *,
    n_tests: int,
    alpha: float,
    n_permutations: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> tuple[Array, float]:
    """P-values of `dcor`, adjusted for a search over the `n_tests` columns of `searched()`.

    Also gives the critical correlation. Permutations run only if they can change a verdict and
    are affordable; otherwise the answer is Bonferroni's. They are the single-step test of the
    maximum (Westfall and Young 1993).
    """
    n = len(response.row_sums)
    pointwise = pointwise_pvalue(dcor, n)
    bonferroni = np.minimum(1.0, pointwise * n_tests)
    in_doubt = (pointwise <= alpha) & (bonferroni > alpha / BONFERRONI_MARGIN)
    affordable = n * n / 2 * (n_tests + 100) <= _WORK_LIMIT
    if not (in_doubt.any() and affordable and alpha * (n_permutations + 1) >= 1 > alpha):
        return bonferroni, float((chdtri(1, alpha / max(n_tests, 1)) - 1) / n)

    values, observed = searched(), dcor
    largest: Callable[[Array, int | None], Array]
    if shortlist := Shortlist.of(values, response):
        largest = shortlist.maxima
        # The data face the same search as each shuffle, which keeps the test exact.
        observed = np.minimum(dcor, largest(np.arange(n)[None], n_jobs))
    else:
        centered = response.centered_distances() / np.sqrt(response.variance)
        largest = partial(_maxima, SortedColumns(values), centered.astype(np.float32))
    shuffles = rng.permuted(np.tile(np.arange(n), (n_permutations, 1)), axis=1)
    allowed = int(alpha * (n_permutations + 1))
    maxima = np.empty(0)
    for batch in np.split(shuffles, [_FIRST_ROUND]):
        if len(batch):
            maxima = np.r_[maxima, largest(batch, n_jobs)]
        exceeded = (maxima >= observed[:, None] - 1e-6).sum(axis=1)  # the slack keeps ties tied
        # Giving up early on hopeless peaks can only lower the error rate.
        if (exceeded[in_doubt] > 3 * alpha * len(maxima) + 2).all():
            allowed = max(1, int(alpha * (len(maxima) + 1)))
            break
    permuted = np.maximum((1 + exceeded) / (1 + len(maxima)), pointwise)
    clear = bonferroni <= alpha / BONFERRONI_MARGIN
    return np.where(clear, bonferroni, permuted), float(np.sort(maxima)[-allowed])


def permutation_pvalue(a: Variable, b: Variable, count: int, rng: np.random.Generator) -> float:
    """The share of `count` shuffles, and the data itself, that are at least as dependent."""
    n = len(a.row_sums)
    fixed, moving = a.centered_distances()[np.tril_indices(n, -1)], b.centered_distances()
    pairs = np.empty((1, len(fixed)), np.float32)
    fixed, moving = fixed.astype(np.float32), moving.astype(np.float32)

    def product(shuffle: Indices) -> float:
        _permuted_pairs(moving, shuffle[None], 0, n, pairs)
        return float(pairs[0] @ fixed)

    observed = product(np.arange(n)) - 1e-6 * np.linalg.norm(pairs) * np.linalg.norm(fixed)
    exceeded = sum(product(rng.permutation(n)) >= observed for _ in range(count))
    return float((1 + exceeded) / (1 + count))
