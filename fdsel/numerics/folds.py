"""Cross-validation folds that keep samples, batches and runs together."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fdsel.numerics.arrays import Array, Indices, code_means


def duplicate_codes(values: Array) -> Indices:
    """One code per distinct row."""
    bits = np.ascontiguousarray(values + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    mixers = np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64) | 1
    hashes = [
        (block ^ (block >> 32)) @ mixers for block in np.array_split(bits, 1 + bits.size // 10**6)
    ]
    return np.unique(np.concatenate(hashes), return_inverse=True)[1]


def linked_codes(n: int, first: Indices, second: Indices) -> Indices:
    """A code for each of n items, shared by those that a chain of pairs (first, second) joins."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (n, n))
    return connected_components(links, directed=False)[1].astype(np.intp)


def merge_codes(first: Indices, second: Indices | None) -> Indices:
    """Codes under which rows go together if they do under either coding."""
    if second is None:
        return first
    size = first.max() + second.max() + 2
    return linked_codes(size, first, first.max() + 1 + second)[first]


def assign_folds(units: Indices, y: Array, n_folds: int, rng: np.random.Generator) -> Indices:
    """A fold for each row. `units` stay whole, and each fold spans the range or classes of y.

    Units are ranked by y and dealt out in shuffled rounds, so the order of the rows matters only
    among ties.
    """
    level = code_means(y, units)
    count = len(level)
    n_folds, rounds = min(n_folds, count), -(-count // min(n_folds, count))
    tied = len(np.unique(level)) * n_folds < count
    deal = np.tile(np.arange(n_folds), (rounds, 1))
    # Dealing classes strictly in turn keeps even the smallest from landing in one fold.
    dealt = (deal if tied else rng.permuted(deal, axis=1)).ravel()[:count]
    folds = np.empty(count, np.intp)
    folds[np.lexsort([rng.random(count), level])] = dealt
    return folds[units]


def balance_folds(
    units: Indices, strata: Indices, n_folds: int, rng: np.random.Generator
) -> Indices:
    """A fold for each row, where `units` differ in size and may mix `strata`, such as classes.

    The weightiest unit goes first, each to the fold that holds least of its strata (the greedy
    rule of Graham 1969). Every stratum weighs the same, so a rare one is spread too.
    """
    count, kinds = units.max() + 1, strata.max() + 1
    cells = np.bincount(units * kinds + strata, minlength=count * kinds).reshape(count, kinds)
    shares = cells / np.maximum(cells.sum(axis=0), 1)
    loads, folds = np.zeros((min(n_folds, count), kinds)), np.empty(count, np.intp)
    for unit in np.argsort(-shares.max(axis=1) * rng.uniform(0.5, 1, count)):
        folds[unit] = np.argmin(loads @ (shares[unit] + 1e-6))  # an empty fold wins any tie
        loads[folds[unit]] += shares[unit]
    return folds[units]


def run_folds(steps: Array, n_folds: int) -> Indices:
    """A fold for each row: consecutive runs of about equal size. Equal `steps` stay together."""
    _, codes, sizes = np.unique(steps, return_inverse=True, return_counts=True)
    if len(sizes) <= n_folds:
        return codes
    runs = ((np.cumsum(sizes) - sizes / 2) * n_folds / len(steps)).astype(np.intp)
    return np.unique(runs, return_inverse=True)[1][codes]
