"""A curve as a few of its points: local maxima of its distance correlation with the residuals."""

from dataclasses import replace
from functools import cached_property
from math import comb

import numpy as np

from fdsel.forward.forms import SCORE_BASIS, Form, Scores
from fdsel.forward.screen import ScoreTest
from fdsel.numerics.arrays import Array, Indices, spread_rows, standardize
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.dcov import correlation as dcov
from fdsel.numerics.dcov.peaks import local_maxima

_MOST_POINTS, _MOST_PEAKS = 6, 12
_MOST_VALUES, _FEWEST_ROWS = 100_000, 500  # of the curves, for finding the peaks


class Points:
    """The points of one curve."""

    def __init__(self, values: Array, axis: Array, heavy: Array | slice) -> None:
        """The peaks are found on the `heavy` rows."""
        self.values, self.stretches = values, segments(axis)
        self.heavy = np.arange(len(values))[heavy]

    @cached_property
    def _sorted(self) -> tuple[Array, dcov.SortedColumns]:
        n, p = len(self.heavy), self.values.shape[1]
        # By rank, whatever the order of the rows.
        order = self.heavy[np.argsort(self.values[self.heavy, p // 2], kind="stable")]
        rows = order[spread_rows(n, max(_FEWEST_ROWS, _MOST_VALUES // p))]
        return rows, dcov.SortedColumns(self.values[rows])

    def _peaks(self, residuals: Array) -> Indices:
        rows, columns = self._sorted
        dcor = columns.dcor(dcov.vector_variable(residuals[rows], _FEWEST_ROWS))
        peaks = local_maxima(dcor, self.stretches, dcor != 0)[:_MOST_PEAKS]
        return peaks[dcov.pointwise_pvalue(dcor[peaks], len(rows)) < 0.05]

    def _walk(self, screen: ScoreTest, peaks: Indices) -> list[int]:
        """The peaks in rank order, less those whose parabola adds too little to the ones before."""
        z = standardize(self.values[:, peaks])
        kept: list[int] = []
        columns, best = np.empty((len(z), 0)), 0.0
        for peak, x in zip(peaks.tolist(), z.T, strict=True):
            trial = np.column_stack([columns, x, x**2])
            ends = np.array([trial.shape[1] - 1, trial.shape[1]])
            if (bic := screen.bic(trial, ends, ends)).min() < best:
                kept, columns, best = [*kept, peak], trial[:, : ends[bic.argmin()]], bic.min()
            if len(kept) == _MOST_POINTS:
                break
        return kept

    def forms(self, screen: ScoreTest, rival: float) -> list[Form]:
        """Lines and smooths of the best few, where their BIC is below that of the `rival` form."""
        p = self.values.shape[1]
        if not (kept := self._walk(screen, self._peaks(screen.raw))):
            return []
        analysis = (np.arange(p)[:, None] == kept).astype(np.float64)
        scores = Scores("points", self.values[:, kept], np.zeros(p), analysis)
        sizes = np.arange(1, len(kept) + 1)
        choices = np.array([float(comb(p, size)) for size in sizes])
        bics = {"linear": screen.bic(standardize(scores.values), sizes, scores.costs)}
        if most := min(len(kept), screen.room // (2 * SCORE_BASIS)):
            bics["smooth"] = scores.smooth_bic(screen, sizes[:most])
        forms = []
        for shape, bic in bics.items():
            bic += 2 * np.log(choices[: len(bic)])
            if bic[best := int(bic.argmin())] < rival:
                forms.append(replace(scores.form(shape, best + 1), choices=choices[best]))
        return forms
