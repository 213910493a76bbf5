"""Whether spectra hold replicate scans, judged on a few probe rows.

Rounded references tie, and similar samples are close, so each sign of replicates is set against
what independent rows would show. A `level` is a distinct reference value or class.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import pdtrc

from fdsel.numerics.arrays import Array, Indices, Mask, spread_rows
from fdsel.study.neighbours import smallest, squared_distances

MOST_NEIGHBOURS = 48
WIDE_GAP = 4.0
_PROBES = 64
_LADDER_LEVELS = 12


@dataclass(frozen=True)
class Levels:
    """Each row's level, in ascending order of the reference unless they are `classes`.

    `batches` holds each row's batch, where the user has named them.
    """

    codes: Indices
    sizes: Array
    classes: bool
    batches: Indices | None = None

    @classmethod
    def of(cls, codes: Array, classes: bool) -> "Levels":
        """From codes that may skip values."""
        _, dense, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        return cls(dense, sizes, classes)

    def take(self, rows: Indices) -> "Levels":
        """Those of some rows."""
        batches = None if self.batches is None else self.batches[rows]
        return replace(Levels.of(self.codes[rows], self.classes), batches=batches)

    def cell_sizes(self) -> Array:
        """For each row, how many have both its level and its batch."""
        cells = self.codes if self.batches is None else self.batches * len(self.sizes) + self.codes
        _, codes, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        return sizes[codes]

    def probes(self) -> Indices:
        """Rows that share their level, drawn evenly so that no one level carries the evidence."""
        rows = np.argsort(self.codes, kind="stable")
        rows = rows[self.sizes[self.codes[rows]] > 1]
        codes = self.codes[rows]
        turn = np.arange(len(rows)) - np.searchsorted(codes, codes)
        each = max(3, -(-_PROBES // max(1, (self.sizes > 1).sum())))
        rows = rows[turn % -(-self.sizes[codes] // each) == 0]
        return rows[spread_rows(len(rows), _PROBES)]


@dataclass(frozen=True)
class Clumps:
    """(rows, m): whether a row and its m + 1 nearest are a closed set, and the gap beyond them."""

    closed: Mask
    gaps: Array

    @classmethod
    def of(
        cls, rows: Indices, neighbours: Indices, squared: Array, onward: Indices, levels: Levels
    ) -> "Clumps":
        """`neighbours` are the neighbours of `rows`, and `onward` those of each row's nearest."""
        marks = np.random.default_rng(0).integers(2**50, size=len(levels.codes))
        running = marks[rows, None] + marks[neighbours].cumsum(axis=1)
        same_set = running == marks[neighbours[:, :1]] + marks[onward].cumsum(axis=1)
        tied = np.logical_and.accumulate(
            levels.codes[neighbours] == levels.codes[rows, None], axis=1
        )
        closed = same_set & tied
        if levels.classes or len(levels.sizes) <= _LADDER_LEVELS:
            # A whole class or dose that stands apart is signal, not one sample.
            sizes = np.arange(2, neighbours.shape[1] + 2)
            few_scans = (sizes <= 5) & (not levels.classes)
            closed &= few_scans | (sizes < levels.sizes[levels.codes[rows], None])
        return cls(closed[:, :-1], np.sqrt(squared[:, 1:] / squared[:, :-1]))

    def widest(self) -> Array:
        """For each row, the widest gap around a closed set, or 1."""
        return np.where(self.closed, self.gaps, 1.0).max(axis=1)


@dataclass(frozen=True)
class ReplicateSigns:
    """The signs of replicates under one metric. Any of the first three is enough.

    Attributes:
        ties: The nearest spectrum shares the reference far more often than chance allows.
        gap: Closed sets with at least this gap around them are samples; infinite if none are.
        size: Closed sets of this size are too regular for chance; 0 if there are none.
        coincidence: The share of tied pairs that are no closer than strangers.
        strength: How often the nearest spectrum shares the reference, to choose among metrics.
    """

    ties: bool = False
    gap: float = np.inf
    size: int = 0
    coincidence: float = 1.0
    strength: float = 0.0

    @property
    def clarity(self) -> tuple[bool, float, float]:
        """Sorts the clearest evidence last: that of the widest gaps, or else the strongest."""
        return bool(self), self.gap if self.gap < np.inf else 0.0, self.strength

    def __bool__(self) -> bool:
        return self.ties or self.gap < np.inf or self.size > 0


def _ties_beat_adjacent_levels(squared: Array, tied: Mask, rows: Indices, levels: Levels) -> bool:
    """Were ties due to rounding, the nearest untied row would as often be one level away."""
    row_levels, sizes = levels.codes[rows], levels.sizes
    hits = tied[np.arange(len(rows)), squared.argmin(axis=1)]
    adjacent = (
        np.abs(levels.codes[np.where(tied, np.inf, squared).argmin(axis=1)] - row_levels) == 1
    )
    padded = np.r_[0, sizes, 0]
    odds = np.clip((sizes[row_levels] - 1) / (padded[row_levels] + padded[row_levels + 2]), 0.5, 2)
    chance = max(adjacent @ odds, (sizes[row_levels] - 1).sum() / (len(levels.codes) - 1))
    # Mutual neighbours are one event seen twice.
    surprising = pdtrc(max(hits.sum() // 2 - 1, 0), chance / 2) < 1e-4
    widespread = hits.mean() >= 0.3 and len(np.unique(row_levels[hits])) >= 3
    return bool(surprising and widespread and hits.sum() >= 3 * chance)


def _agreement_drops(tied: Mask, cell_sizes: Array) -> bool:
    """Among independent rows, agreement with the k-th nearest fades slowly, not in one step."""
    for m in (2, 3, 6, 12):
        # Agreement also drops where a level has no more rows, or a subject no more of that level.
        roomy = cell_sizes > 4 * m
        if roomy.sum() < 16:
            break
        rate = tied[roomy].mean(axis=0)
        near, middle, far = rate[: m // 3 + 1].mean(), rate[m : 2 * m].mean(), rate[2 * m : 4 * m]
        least = max(0.28 + 0.015 * m, 2.2 / np.sqrt(roomy.sum()))
        if near - middle >= max(least, 4 * (middle - far.mean())):
            return True
    return False


def _telling_gap(clumps: Clumps) -> float:
    """The gap that marks a sample, if wide gaps are commoner than even a line of points gives."""
    widest = clumps.widest()
    margin = 1 / np.sqrt(len(widest))
    if np.mean(widest >= 2.5) >= 0.6 + margin:
        return float(max(1.5, np.sqrt(np.median(widest))))
    # In many dimensions chance leaves no wide gaps, so even a few are replicates.
    others, wide = clumps.gaps[widest < WIDE_GAP].max(axis=1), (widest >= WIDE_GAP).sum()
    return WIDE_GAP if wide >= 5 and len(others) and np.median(others) < 1.5 else np.inf


def _telling_size(clumps: Clumps) -> int:
    """On a line, 2/3 of random points are mutual nearest neighbours."""
    shares = clumps.closed.mean(axis=0)
    # Nor do random sets favour one size over the next.
    chance = np.maximum(4 / 3 / np.arange(2, len(shares) + 2), 1.3 * np.r_[shares[1:], 1])
    excess = shares - chance - 2 / np.sqrt(len(clumps.closed))
    # The smallest: its multiples are closed too, as sets of whole samples.
    return int(np.argmax(excess > 0)) + 2 if excess.max() > 0 else 0


def weigh(points: Array, levels: Levels, rows: Indices) -> ReplicateSigns:
    """The evidence in `points`, from the probe `rows`."""
    squared = squared_distances(points, rows)
    row_levels = levels.codes[rows, None]
    strength = float(np.mean(levels.codes[squared.argmin(axis=1)] == row_levels[:, 0]))
    if strength < 0.1:
        return ReplicateSigns()
    count = min(MOST_NEIGHBOURS, len(points) - 1)
    neighbours, closest = smallest(squared, count)
    onward, _ = smallest(squared_distances(points, neighbours[:, 0]), count)
    clumps, tied = Clumps.of(rows, neighbours, closest, onward, levels), levels.codes == row_levels
    numbers = not levels.classes and len(levels.sizes) > 2
    ties = _agreement_drops(levels.codes[neighbours] == row_levels, levels.cell_sizes()[rows]) or (
        numbers and _ties_beat_adjacent_levels(squared, tied, rows, levels)
    )
    coincidence = 1.0
    if ties and numbers:
        # Half of all strangers lie beyond the median. One is the row itself.
        remote = (tied & (squared > np.median(squared, axis=1, keepdims=True))).sum(axis=1) - 1
        coincidence = 2 * float(np.mean(remote / (tied.sum(axis=1) - 1)))
    return ReplicateSigns(ties, _telling_gap(clumps), _telling_size(clumps), coincidence, strength)
