"""What each region is worth, and whether it is needed or another can take its place."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Mask, root_mean_square
from fdsel.validation.metrics import class_recall, paired_intervals
from fdsel.validation.region_fits import RegionFits

NEEDED, REPLACEABLE, INCONCLUSIVE, NOT_NEEDED = VERDICTS = (
    "needed",
    "replaceable",
    "inconclusive",
    "not needed",
)
_ROUNDING = 1e-6  # of the guess's error: the least error that counts as one


class Judged(NamedTuple):
    """A region's figures. `other` is the region that replaces it, if a single one does."""

    region: Mask
    loss: float
    low: float
    high: float
    alone: float
    verdict: str
    other: Mask | None


class RegionJudge:
    """Compares the fits without a region, and on it alone, with that on all `allowed` channels.

    A rise of the error by no more than the share `tolerance` counts as none.
    """

    def __init__(self, fits: RegionFits, allowed: Mask, classify: bool, tolerance: float) -> None:
        self._fits, self._allowed, self._classify = fits, allowed, classify
        self._tolerance, self._done = tolerance, dict[bytes, Array]()
        self._whole = fits.predict(allowed, False)
        self.error, self.guess_error = self._error(self._whole), self._error(fits.guess)
        self._base = max(self.error, _ROUNDING * self.guess_error)

    def _error(self, predicted: Array, reference: Array | None = None) -> float:
        y = self._fits.reference if reference is None else reference
        if self._classify:
            return 1 - float(class_recall(y, predicted, self._fits.design.weights).mean())
        return root_mean_square(predicted - y, self._fits.design.weights)

    def _without(self, region: Mask) -> Array:
        if not (kept := self._allowed & ~region).any():
            return self._fits.guess
        if (key := kept.tobytes()) not in self._done:
            self._done[key] = self._fits.predict(kept, False)
        return self._done[key]

    def _replaces(self, other: Mask | None, region: Mask, loss: float, alone: float) -> bool:
        """Whether the error less than doubles, and the loss at least does once `other` is gone too.

        The second tells a substitute from a region that merely matters as well. With no `other`,
        the rest of the axis is meant.
        """
        if loss >= self._base:
            return False
        if other is None:
            return 2 * loss <= self.guess_error - alone
        both, one = self._without(region | other), self._without(other)
        return 2 * loss <= self._error(both) - self._error(one)

    def _intervals(self, worse: Sequence[Array], better: Sequence[Array]) -> Array:
        y, design = self._fits.reference, self._fits.design
        pairs = np.array(worse), np.array(better)
        return paired_intervals(y, *pairs, design.held_together, self._classify, design.weights)

    def judge(self, regions: Sequence[Mask], wider: Sequence[Judged]) -> Iterator[Judged]:
        """Each of the regions, which may replace one another where they do not overlap.

        Whatever replaces a `wider` region replaces its parts too.
        """
        count, guess = len(regions), self._fits.guess
        without = [self._without(region) for region in regions]
        alone = [self._fits.predict(region, True) for region in regions]
        low, high = self._intervals(without + [guess] * count, [self._whole] * count + alone)
        errors = np.array([self._error(x) for x in alone])
        predicts = (low[count:] > 0) & (errors < (1 - self._tolerance) * self.guess_error)
        for k, region in enumerate(regions):
            loss = self._error(without[k]) - self.error
            # Of the other regions that predict, the one whose predictions are most alike.
            apart = [j for j in range(count) if predicts[j] and not (regions[j] & region).any()]
            nearest = min(apart, key=lambda j: self._error(alone[j], alone[k]), default=None)
            other = None if nearest is None else regions[nearest]
            covering = [x for x in wider if x.verdict == REPLACEABLE and x.region[region].all()]
            if loss <= self._tolerance * self._base:
                verdict, other = (REPLACEABLE, other) if predicts[k] else (NOT_NEEDED, None)
            elif predicts[k] and self._replaces(other, region, loss, errors[k]):
                verdict = REPLACEABLE
            elif covering:
                verdict, other = REPLACEABLE, covering[0].other
            else:
                verdict, other = NEEDED if low[k] > 0 else INCONCLUSIVE, None
            yield Judged(region, loss, low[k], high[k], errors[k], verdict, other)
