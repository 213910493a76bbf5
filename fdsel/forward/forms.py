"""A form is one way for a covariate to enter. Those of a curve or block are built on scores."""

from dataclasses import dataclass

import numpy as np

from fdsel.additive.growth import START
from fdsel.additive.terms import Built, linear_term, scores_term, shrunk_lines, smooth_term
from fdsel.forward.screen import ScoreTest
from fdsel.numerics.arrays import Array

SCORE_BASIS = 5


@dataclass(frozen=True)
class Form:
    """One way to enter. PLS looks at the response, so it owes `extra_df` beyond its columns.

    In the entry test it owes `extra_test_df`: every direction that it could have taken. Points
    were picked by looking at the response too, as the best of so many `choices`. The plain
    ridge has the effective `rank` of its scores: a number of them to test that y had no say in.
    """

    shape: str  # "linear", "smooth", "cyclic" or "factor"
    built: Built
    basis: str = ""
    size: int = 1
    extra_df: float = 0.0
    extra_test_df: float = 0.0
    choices: float = 1.0
    rank: int = 0

    @property
    def plain(self) -> bool:
        """Whether it is the ridge on all scores, which involves no search."""
        return self.rank > 0


class Scores:
    """Scores of a curve or block, as candidates for nested sets of terms."""

    def __init__(self, basis: str, values: Array, center: Array, analysis: Array) -> None:
        self.basis, self.values, self.center, self.analysis = basis, values, center, analysis
        self.count = values.shape[1]
        self.costs = np.arange(1.0, self.count + 1)  # degrees of freedom of each size
        self.searched = 0
        self._smooths: list[Built] = []

    def smooths(self, size: int) -> list[Built]:
        """Of the leading scores."""
        for z in self.values.T[len(self._smooths) : size]:
            self._smooths.append(smooth_term(z, SCORE_BASIS))
        return self._smooths[:size]

    def smooth_bic(self, screen: ScoreTest, sizes: Array) -> Array:
        """For smooths of the leading scores. Smoothing will spend about half of their curves."""
        parts = [part.columns for part in self.smooths(sizes[-1])]
        ends = np.cumsum([part.shape[1] for part in parts])[sizes - 1]
        return screen.bic(np.hstack(parts), ends, self.costs[sizes - 1] + (ends - sizes) / 2)

    def _leading(self, shape: str, size: int) -> list[Built]:
        lines = map(linear_term, self.values.T[:size])
        return self.smooths(size) if shape == "smooth" else list(lines)

    def form(self, shape: str, size: int) -> Form:
        """Lines or smooths of the leading scores."""
        built = scores_term(self._leading(shape, size), self.center, self.analysis[:, :size])
        extra = self.costs[size - 1] - size
        return Form(shape, built, self.basis, size, extra, max(0, self.searched - size))

    def shrunk_form(self, shape: str, free: int, penalties: Array) -> Form:
        """Lines or smooths of the `free` leading scores, then lines with `penalties` per row."""
        size = len(penalties)
        lines = shrunk_lines(self.values[:, free:size], penalties[free:] / np.exp(START))
        parts = [*self._leading(shape, free), lines]
        built = scores_term(parts, self.center, self.analysis[:, :size])
        variances = (self.values[:, :size] / np.abs(self.values).max()).var(axis=0)
        rank = round(variances.sum() ** 2 / (variances @ variances))
        return Form(shape, built, "ridge", size, rank=0 if free else rank)
