"""The regression of each point of the curves on the covariates, under the study design."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fdsel.effect.samples import EffectSamples
from fdsel.numerics.arrays import (
    Array,
    Indices,
    basis_beyond,
    beyond,
    blocks,
    center_and_scale,
    one_hot,
)
from fdsel.numerics.dcov.correlation import SortedColumns, column_blocks, vector_variable
from fdsel.numerics.folds import duplicate_codes
from fdsel.numerics.holes.rough import rough_fill
from fdsel.numerics.regression.max_t import Draws, Scores, critical_t, critical_value
from fdsel.numerics.threads import cluster_map
from fdsel.study.whitening import Whitening

_DRAWS = 25  # in one thread's job


class Statistics(NamedTuple):
    """The statistic at each point, and the largest of them in each draw."""

    observed: Array
    maxima: Array


class PointwiseRegression:
    """It holds the standardised and whitened samples, and the draws that all points share."""

    def __init__(
        self, samples: EffectSamples, n_draws: int, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self._holes, self._n_jobs = np.isnan(samples.values), n_jobs
        values, known = rough_fill(samples.values, samples.layout.axis), samples.known
        (level, y_scale), (middle, x_scale) = map(center_and_scale, (values, samples.tested))
        values, tested = (values - level) / y_scale, (samples.tested - middle) / x_scale
        self._unit = y_scale / x_scale[:, None]
        self.whitening = whiten = Whitening.of(samples.design.per_sample(), values, known)
        if whiten.blocks is not None:
            known = np.hstack([known, one_hot(whiten.blocks)])
        self._known = basis_beyond(whiten(known))
        self._values, self._tested = whiten(values), beyond(whiten(tested), self._known)
        self.draws = Draws.of(len(self._values), whiten.units, n_draws, rng)

    @property
    def confounded(self) -> bool:
        """Whether the known columns explain some contrast of the tested ones wholly."""
        return basis_beyond(self._tested).shape[1] < self._tested.shape[1]

    def _testable(self) -> Iterator[tuple[Indices, Array]]:
        """Points that have the same holes, and their known columns, if enough rows are left.

        An indicator for each row with a hole takes it out of the regression, and keeps the draws.
        """
        patterns = duplicate_codes(np.packbits(self._holes, axis=0).T.astype(np.float64))
        n, width = len(self._holes), self._tested.shape[1]
        for points in (np.flatnonzero(patterns == k) for k in np.unique(patterns)):
            known = self._known
            if len(rows := np.flatnonzero(self._holes[:, points[0]])):
                indicators = self.whitening(one_hot(rows, n).T)
                known = np.hstack([known, basis_beyond(indicators, known)])
            if basis_beyond(self._tested, known).shape[1] == width < n - known.shape[1]:
                yield points, known

    def linear(self) -> Statistics:
        """The score statistics of the tested columns; NaN where a point has too few values."""
        observed, maxima = np.full(self._holes.shape[1], np.nan), np.zeros(len(self.draws))
        for points, known in self._testable():
            scores = Scores(self._values[:, points], self._tested, known, self.draws.units)
            observed[points] = scores.statistics(self.draws, slice(1))[0]
            maxima = np.maximum(maxima, scores.maxima(self.draws, self._n_jobs))
        return Statistics(observed, maxima)

    def dcor(self) -> Statistics:
        """The distance correlations of the residuals of the curves and of the tested columns."""
        draws, known, rows = self.draws, self._known, self.whitening.rows
        scores = Scores(self._values, self._tested, known, draws.units)
        tiles = [scores.residuals[:, tile] for tile in column_blocks(*scores.residuals.shape)]
        fixed = [SortedColumns(rows(tile)) for tile in tiles]
        variable = vector_variable(rows(scores.basis))

        def largest(k: int) -> float:
            def drawn(columns: Array) -> Array:
                return beyond(draws.redraw(columns, slice(k, k + 1))[0], known)

            if draws.units is None:  # the same as shuffling the curves, and they stay sorted
                shuffled = vector_variable(drawn(scores.basis))
                return max(tile.dcor(shuffled).max() for tile in fixed)
            flipped = (SortedColumns(rows(drawn(x))) for x in tiles)
            return max(tile.dcor(variable).max() for tile in flipped)

        def job(part: slice) -> list[float]:
            return [largest(k) for k in range(part.start, part.stop)]

        maxima = np.concatenate(cluster_map(job, blocks(len(draws), _DRAWS), self._n_jobs))
        return Statistics(np.concatenate([tile.dcor(variable) for tile in fixed]), maxima)

    def effects(self, alpha: float, least: float) -> Array:
        """(coefficient, lower limit, upper limit), each for the tested columns and the points.

        The band's critical value is at `least` this much. Its draws are of the full model's
        residuals, which no effect distorts.
        """
        slopes, errors, df = np.full((3, *self._unit.shape), np.nan)
        maxima = np.zeros(len(self.draws))
        for points, known in self._testable():
            values, tested = self._values[:, points], beyond(self._tested, known)
            slopes[:, points] = np.linalg.pinv(tested) @ values
            residuals = values - tested @ slopes[:, points]
            for k in range(len(slopes)):
                others = np.delete(self._tested, k, axis=1)
                column = beyond(self._tested[:, [k]], basis_beyond(others))
                beside = np.hstack([known, basis_beyond(others, known)])
                scores = Scores(residuals, column, beside, self.draws.units)
                maxima = np.maximum(maxima, scores.maxima(self.draws, self._n_jobs))
                errors[k, points], df[k, points] = scores.standard_errors, scores.df
        t = critical_t(max(critical_value(maxima, alpha), least), df)
        reach = np.where(errors > 0, t, 0) * errors
        return np.array([slopes, slopes - reach, slopes + reach]) * self._unit
