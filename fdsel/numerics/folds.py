"""Cross-validation folds that keep replicates and duplicates together."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fdsel.numerics.arrays import Array


def duplicate_codes(values: Array) -> Array:
    """One code per distinct row."""
    bits = np.ascontiguousarray(values + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    mixers = np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64) | 1
    hashes = [
        (block ^ (block >> 32)) @ mixers for block in np.array_split(bits, 1 + bits.size // 10**6)
    ]
    return np.unique(np.concatenate(hashes), return_inverse=True)[1]


def merge_codes(first: Array, second: Array | None) -> Array:
    """Codes under which rows go together if they do under either coding."""
    if second is None:
        return first
    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return connected_components(links, directed=False)[1][first]


def assign_folds(units: Array, y: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row. `units` stay whole, and each fold spans the range or classes of y.

    Units are ranked by y and dealt out in shuffled rounds, so the order of the rows matters only
    among ties.
    """
    level = np.bincount(units, y) / np.bincount(units)
    count = len(level)
    n_folds, rounds = min(n_folds, count), -(-count // min(n_folds, count))
    tied = len(np.unique(level)) * n_folds < count
    deal = np.tile(np.arange(n_folds), (rounds, 1))
    # Dealing classes strictly in turn keeps even the smallest from landing in one fold.
    dealt = (deal if tied else rng.permuted(deal, axis=1)).ravel()[:count]
    folds = np.empty(count, np.intp)
    folds[np.lexsort([rng.random(count), level])] = dealt
    return folds[units]
