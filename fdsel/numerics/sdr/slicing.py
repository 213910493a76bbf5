"""Ways to cut samples into slices of similar response."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices


class Slicing(NamedTuple):
    """Rows in `order`, and one array of `cuts` (from 0 to n) for each way to slice that order."""

    order: Array
    cuts: list[Array]


def by_labels(labels: Indices) -> Slicing:
    """Each label is a slice."""
    sizes = np.bincount(labels)
    return Slicing(np.argsort(labels, kind="stable"), [np.cumsum([0, *sizes[sizes > 0]])])


def _even_cuts(n: int, count: int, weights: Array | None) -> Indices:
    if weights is None:
        return np.array([k * (n // count) + min(k, n % count) for k in range(count + 1)])
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    return np.unique([0, *np.searchsorted(middles, np.arange(1, count) / count + 1e-9), n])


def by_rank(y: Array, counts: Sequence[int], weights: Array | None = None) -> Slicing:
    """Slices of about equal size, or weight. Tied responses stay together."""
    n, order = len(y), np.argsort(y)
    if weights is not None:
        order = np.lexsort([weights, y])
        weights = weights[order]
    ordered, cuts = y[order], []
    changes = ordered[1:] != ordered[:-1]
    edges = None if changes.all() else np.flatnonzero(np.r_[True, changes, True])
    for count in counts:
        even = _even_cuts(n, count, weights)
        if edges is None:
            cuts.append(even)
        elif len(edges) <= count + 1:
            cuts.append(edges)
        else:
            nearest = np.interp(even[1:-1], edges[1:-1], np.arange(1, len(edges) - 1))
            cuts.append(np.unique([0, *edges[nearest.round().astype(np.intp)], n]))
    return Slicing(order, cuts)


def nested_labels(Y: Array, counts: Sequence[int], weights: Array | None = None) -> Indices:
    """Slice on the first response, then on the second within each slice, and so on."""
    labels = np.zeros(len(Y), np.intp)
    for y, count in zip(Y.T, counts, strict=True):
        finer = labels * count
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            slice_weights = None if weights is None else weights[rows]
            order, (cuts,) = by_rank(y[rows], [min(count, len(rows))], slice_weights)
            finer[rows[order]] += np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
        labels = finer
    return labels
