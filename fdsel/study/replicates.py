"""Replicate scans, found from the values alone: they share a reference and lie close together."""

from dataclasses import replace

import numpy as np

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.folds import linked_codes
from fdsel.study.evidence import MOST_NEIGHBOURS, WIDE_GAP, Clumps, Levels, ReplicateSigns, weigh
from fdsel.study.neighbours import (
    band_means,
    cells,
    discounted,
    nearest,
    smallest,
    squared_distances,
    views,
    without_scatter,
)

FEWEST_COLUMNS = 8  # with fewer, rows lie close together by chance
_FEWEST_SAMPLES = 8
_SCREENED_ROWS = 4000
_ATTEMPTS = 3
_ROUNDS = 3  # scans of a packing, then packings of a sample, then stragglers


def _best_view(bands: Array, levels: Levels) -> tuple[int, ReplicateSigns]:
    """Which of `views` shows replicates most clearly, and its evidence."""
    if len(bands) > _SCREENED_ROWS:
        everything, rng = np.arange(len(bands)), np.random.default_rng(0)
        rows = next(cells(without_scatter(bands), everything, _SCREENED_ROWS, rng))
        bands, levels = bands[rows], levels.take(rows)
    if not len(probes := levels.probes()):
        return 0, ReplicateSigns()
    weighed = [weigh(points, levels, probes) for points in views(bands)]
    return max(enumerate(weighed), key=lambda item: item[1].clarity)


def _likely_ties(tied: Mask, squared: Array) -> Mask:
    """The tied neighbours that are nearer than the distance at which ties turn to chance."""
    chance = max(tied[:, -tied.shape[1] // 4 :].mean(), 0.01)
    closeness = squared / squared[:, -1:]  # dense and sparse regions on one scale
    order = closeness.argsort(axis=None)
    gain = np.cumsum(tied.ravel()[order] - chance**0.3)
    return tied & (closeness <= closeness.ravel()[order[gain.argmax()]]) & (gain.max() > 0)


def _links(neighbours: Indices, squared: Array, levels: Levels, evidence: ReplicateSigns) -> Mask:
    """Which of each row's neighbours `evidence` makes scans of the same sample."""
    clumps = Clumps.of(
        np.arange(len(neighbours)), neighbours, squared, neighbours[neighbours[:, 0]], levels
    )
    accepted = clumps.closed & (clumps.gaps >= evidence.gap)
    if evidence.size:
        accepted[:, : evidence.size - 1] |= clumps.closed[:, : evidence.size - 1]
    # Up to the widest gap: a larger closed set may be several similar samples.
    reach = np.where(accepted, clumps.gaps, 0).argmax(axis=1)
    if evidence.size:
        reach = np.where(accepted[:, evidence.size - 2], evidence.size - 2, reach)
    settled = accepted.sum(axis=1) > 0
    linked = (np.arange(neighbours.shape[1]) <= reach[:, None]) & settled[:, None]
    if evidence.ties and settled.mean() < 0.9:
        likely = _likely_ties(levels.codes[neighbours] == levels.codes[:, None], squared)
        linked |= likely & ~(settled[:, None] & settled[neighbours])
    return linked


def _close_codes(points: Array, levels: Levels, evidence: ReplicateSigns) -> Indices:
    """A code shared by close rows. Loose scans get a metric learnt from the first links."""
    n = len(points)
    for attempt in range(_ATTEMPTS):
        neighbours, squared = nearest(points, min(MOST_NEIGHBOURS, n - 1))
        linked = _links(neighbours, squared, levels, evidence)
        first, second = np.nonzero(linked)[0], neighbours[linked]
        loose = evidence.gap == np.inf and len(first) >= _FEWEST_SAMPLES
        if not loose or n > _SCREENED_ROWS or attempt == _ATTEMPTS - 1:
            break
        paired = linked[:, 0]
        sharper = discounted(points, points[paired] - points[neighbours[paired, 0]])
        renewed = weigh(sharper, levels, levels.probes())
        if not renewed or renewed.strength < evidence.strength:
            break
        points, evidence = sharper, replace(renewed, ties=evidence.ties)
    return linked_codes(n, first, second)


def _whole_levels(levels: Levels, evidence: ReplicateSigns) -> Mask:
    """The rows whose level is one sample: ties are rarely chance, and it has the usual size."""
    usual = np.bincount(levels.sizes)[2:].argmax() + 2
    trusted = evidence.coincidence < (0.02 if evidence.gap < np.inf else 0.4)
    return trusted & (levels.sizes[levels.codes] < 2 * usual)


def _one_round(bands: Array, levels: Levels) -> Indices | None:
    n = len(bands)
    view, evidence = _best_view(bands, levels)
    if not evidence:
        return None
    codes, whole = levels.codes, _whole_levels(levels, evidence)
    if not whole.all():
        codes = np.where(whole, codes, n + _close_codes(views(bands)[view], levels, evidence))
    # Blanks, or zeros below a detection limit, are many samples with one reference.
    sizes = np.bincount(codes)
    crowded = sizes[codes] > max(12, 5 * np.median(sizes[sizes > 1]) if sizes.max() > 1 else 0)
    codes = np.unique(np.where(crowded, 2 * n + np.arange(n), codes), return_inverse=True)[1]
    return codes if _FEWEST_SAMPLES <= codes.max() + 1 < n else None


def replicate_codes(values: Array, levels: Levels, samples: Indices, ranks: Indices) -> Indices:
    """`samples`, merged further where the values show them to be scans of one sample.

    Samples are visited in the order of `ranks`, so the order of the rows plays no part.
    """
    if values.shape[1] < FEWEST_COLUMNS or levels.sizes.max() < 2:
        return samples
    bands, by_rank = None, np.argsort(ranks)
    for _ in range(_ROUNDS):
        firsts = by_rank[np.sort(np.unique(samples[by_rank], return_index=True)[1])]
        first_levels = levels.take(firsts)
        if (
            len(firsts) <= _FEWEST_SAMPLES
            or first_levels.sizes.max() < 2
            or len(first_levels.sizes) < 2
        ):
            break
        bands = band_means(values) if bands is None else bands
        means = bands[firsts]
        if not np.array_equal(bands, means[np.argsort(samples[firsts])][samples]):
            means = group_means(bands, samples)[samples[firsts]]
        if (codes := _one_round(means, first_levels)) is None:
            break
        samples = codes[np.argsort(samples[firsts])][samples]
    return samples


def clump_codes(values: Array, samples: Indices, ranks: Indices) -> Indices | None:
    """`samples`, merged where a wide gap sets near-identical spectra apart from all the others.

    The references play no part. None if there are no such clumps.
    """
    by_rank = np.argsort(ranks)
    firsts = by_rank[np.sort(np.unique(samples[by_rank], return_index=True)[1])]
    if values.shape[1] < FEWEST_COLUMNS or len(firsts) <= _FEWEST_SAMPLES:
        return None
    means = group_means(band_means(values), samples)[samples[firsts]]
    alike = Levels.of(np.zeros(len(firsts)), True)
    view, evidence = _best_view(means, alike)
    if evidence.gap == np.inf:
        return None
    codes = _close_codes(views(means)[view], alike, ReplicateSigns(gap=evidence.gap))
    if not _FEWEST_SAMPLES <= codes.max() + 1 < len(codes):
        return None
    return np.asarray(codes[np.argsort(samples[firsts])][samples])


def lone_rescans(values: Array, y: Array, samples: Indices, n_new: int) -> Mask:
    """Which of the first `n_new` rows are further scans of a later one, judged one by one.

    One or two are too few to be a pattern. So the row must have the other's numbers in `y`
    (n, m), and be far closer to it than to any other sample, as new rows seldom are.
    """
    rescans = np.zeros(n_new, bool)
    old = n_new + np.unique(samples[n_new:], return_index=True)[1]
    if values.shape[1] < FEWEST_COLUMNS or len(np.unique(y[old], axis=0)) < _FEWEST_SAMPLES:
        return rescans
    if not np.isin(y[:n_new, 0], y[old, 0]).any():
        return rescans
    chunks = np.array_split(np.arange(n_new), min(n_new, 1 + n_new * len(values) // 10**7))
    for points in views(band_means(values)):
        parts = [smallest(squared_distances(points, rows)[:, old], 2) for rows in chunks]
        neighbours, squared = map(np.vstack, zip(*parts, strict=True))
        gaps = np.sqrt(squared[:, 1] / squared[:, 0])
        tied = (y[old[neighbours[:, 0]]] == y[:n_new]).all(axis=1)
        if not tied.all():
            rescans |= tied & (gaps >= WIDE_GAP * np.median(gaps[~tied]) ** 3)
    return rescans
