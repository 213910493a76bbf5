"""What weighted rows are worth as evidence, and which of them a step without weights should see."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign

_HEAVIEST, _CAP = 5, 3.0  # a weight counts up to so many times the fifth largest
_LIGHT = 1 / 3  # of a typical weight
FEWEST_HEAVY = 8


def capped(weights: Array) -> Array:
    """So that a few very heavy rows do not make all the others count for nothing."""
    return np.minimum(weights, _CAP * np.sort(weights)[-min(_HEAVIEST, len(weights))])


@dataclass(frozen=True)
class EffectiveSize:
    """Weighted rows tell as much as `count` equal ones: Kish's (sum w)^2 / sum w^2.

    The `weights`, None if all are alike, add up to that, so a row of almost no weight is as good as
    absent. Only rows beyond the cap add more.
    """

    weights: Array | None
    count: float

    @classmethod
    def of(cls, weights: Array | None, n: int) -> "EffectiveSize":
        """For `n` rows."""
        if weights is None:
            return cls(None, n)
        trimmed = capped(weights)
        unit = (trimmed @ trimmed) / trimmed.sum()
        return cls(weights / unit, round(float(trimmed.sum() / unit), 9))

    def rooted(self, rows: Array) -> Array:
        """The rows as weighted least squares sees them."""
        return rows if self.weights is None else (rows.T * np.sqrt(self.weights)).T

    def scaled(self, rows: Array) -> Array:
        """Each row times its weight."""
        return rows if self.weights is None else (rows.T * self.weights).T


def heavy_rows(
    weights: Array | None, ranks: Indices | None = None, least: int = FEWEST_HEAVY
) -> Array | slice:
    """For a step that takes no weights: each row at most once, and light ones thinned out.

    They are thinned and not cut off, since many light rows may weigh much together. The choice
    follows their `ranks`, and so not the order of the rows. At the `least`, so many remain.
    """
    if (
        weights is None
        or (capped_weights := EffectiveSize.of(weights, len(weights)).weights) is None
    ):
        return slice(None)
    chances = np.minimum(capped_weights / _LIGHT, 1).round(9)
    order = np.lexsort([np.arange(len(capped_weights)) if ranks is None else ranks, chances])
    reached = np.floor(np.cumsum(chances[order]) + 0.5)
    kept = np.diff(reached, prepend=0) > 0
    kept[-least:] = True
    return np.sort(order[kept])


def heavy_part(design: StudyDesign, least: int = FEWEST_HEAVY) -> tuple[Array | slice, StudyDesign]:
    """The `heavy_rows` of a design, and theirs, which has no weights."""
    rows = heavy_rows(design.weights, design.ranks, least)
    return rows, design if design.weights is None else design.take(rows).weighted(None)
