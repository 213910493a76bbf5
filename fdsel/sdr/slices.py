"""From a response and the options to its slices (Kim and Yoo 2021, section 3)."""

from collections.abc import Sequence

import numpy as np

from fdsel.curves.labels import list_some
from fdsel.curves.options import check_count
from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, center_and_scale, standardize, unit_spread
from fdsel.numerics.sdr.slicing import Slicing, by_labels, by_rank, nested_labels
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize, heavy_rows

SliceCounts = int | Sequence[int] | None
FUSED_COUNTS = (2, 3, 4, 5, 6, 8)
WARD_ROWS = 4000
_LEAST_PER_SLICE = 2
_COMFORTABLE_PER_SLICE = 5


def _check_size(n: int, total: int, asked: SliceCounts) -> None:
    if total * _LEAST_PER_SLICE > n:
        raise ValueError(
            f"n_slices={asked!r} makes {total} slices, but each needs {_LEAST_PER_SLICE} samples, "
            f"so {n} samples allow at most {n // _LEAST_PER_SLICE}. "
            "Lower n_slices, or use method='pooled' for several responses."
        )


def _spread_out(labels: Indices, Y: Array, heavy: Array | slice) -> Indices:
    """The `labels` of the heavy rows, and for each other row that of the nearest centre."""
    if len(labels) == len(Y):
        return labels
    labels = np.unique(labels, return_inverse=True)[1]
    centers = group_means(Y[heavy], labels)
    nearest = (np.sum(centers**2, axis=1) - 2 * Y @ centers.T).argmin(axis=1)
    nearest[heavy] = labels
    return nearest


def _clusters(Y: Array, counts: Sequence[int], ward: bool, seed: int) -> list[Array]:
    if ward and len(Y) <= WARD_ROWS:
        from scipy.cluster.hierarchy import fcluster, linkage

        tree = linkage(Y, "ward")
        return [fcluster(tree, count, "maxclust") for count in counts]
    from sklearn.cluster import KMeans

    sample = Y[np.lexsort(Y.T)][:: 1 + len(Y) // 20_000]
    most = len(np.unique(sample, axis=0))
    fits = (KMeans(min(count, most), n_init=3, random_state=seed).fit(sample) for count in counts)
    return [fit.predict(Y) for fit in fits]


def make_slicings(
    response: Response,
    design: StudyDesign,
    *,
    method: str,
    n_slices: SliceCounts,
    clustering: str,
    scale: bool,
    seed: int,
) -> list[Slicing]:
    """Every slicing whose kernels are averaged."""
    n, weights = len(response.values), design.weights
    if response.classes is not None:
        if len(lone := response.classes[np.bincount(response.values) < _LEAST_PER_SLICE]):
            raise ValueError(
                f"Each class is a slice and needs {_LEAST_PER_SLICE} samples, but "
                f"{list_some(lone)} has fewer. Merge or drop it."
            )
        return [by_labels(response.values)]
    Y = response.columns()
    depth = Y.shape[1] if method == "slice" else 1
    if n_slices is None:
        effective = EffectiveSize.of(weights, n).count
        counts = [
            h for h in FUSED_COUNTS if h == 2 or h**depth * _COMFORTABLE_PER_SLICE <= effective
        ]
    else:
        counts = np.ravel(n_slices).tolist()
    for count in counts or (n_slices,):
        check_count("n_slices", count, 2)
    _check_size(n, max(counts) ** depth, 2 if n_slices is None else n_slices)
    if method == "cluster":
        heavy = heavy_rows(weights, design.ranks, _LEAST_PER_SLICE * max(counts))
        scaled = standardize(Y) if scale else unit_spread(Y)[0]
        if scale and weights is not None:
            scaled /= center_and_scale(scaled[heavy])[1]
        clustered = _clusters(scaled[heavy], counts, clustering == "ward", seed)
        return [by_labels(_spread_out(labels, scaled, heavy)) for labels in clustered]
    if depth > 1:
        return [by_labels(nested_labels(Y, [count] * depth, weights)) for count in counts]
    return [by_rank(y, counts, weights) for y in Y.T]
