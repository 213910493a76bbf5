"""Rearrangements of dependent samples that keep their dependence. Arrays have a row per sample."""

from collections.abc import Callable

import numpy as np
from scipy.fft import dct, idct

from fdsel.numerics.arrays import Array, standardize
from fdsel.study.design import StudyDesign
from fdsel.study.inference import batch_share
from fdsel.study.significance import Floor

_MANY_BATCHES = 20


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
    many, or where y varies only between them. Only in the last case, and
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


def shuffler(design: StudyDesign, y: Array, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Draws columns that are as likely as the given ones, if those have no relation with y.

    A series gets random signs on its cosine coefficients, as any reordering would break a trend.
    """
    if not Floor(design, y):
        return lambda columns: columns[rng.permutation(len(columns))]
    if design.order is None:
        batches, scores = design.units, standardize(y)
        return lambda columns: columns[batch_permutations(batches, scores, 1, rng)[0].argsort()]
    rows = np.argsort(design.steps(), kind="stable")

    def flipped(columns: Array) -> Array:
        signs = rng.choice([-1.0, 1.0], (len(rows), 1))
        return idct(signs * dct(columns[rows], axis=0), axis=0)[rows.argsort()]

    return flipped
