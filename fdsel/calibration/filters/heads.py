"""The model on a design's readings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.calibration.filters.search import BandSearch
from fdsel.calibration.final_models import fit_family, process_on
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, spread_rows, varies
from fdsel.numerics.regression.functions import Predictor
from fdsel.numerics.regression.gaussian_process import TunedProcess
from fdsel.numerics.regression.ridge import fit_linear
from fdsel.numerics.robust import NORMAL_MAD
from fdsel.study.design import StudyDesign

_WHITENING = 0.75  # a few broad bands are so alike that their differences hold the signal
_TUNING_ROWS = 250
_FOLDS = 5
_FAR = 5.0  # robust standard deviations
_EQUAL = 2.0  # in twice the log likelihood: not worth a mention (Kass and Raftery 1995)


def _process(points: Array, Y: Array, noise: Array | None = None) -> TunedProcess:
    return process_on(points, Y, _TUNING_ROWS, whitening=_WHITENING, noise=noise)


def _curve(points: Array, Y: Array, hidden: int = 0, noise: Array | None = None) -> Predictor:
    tuned = _process(points, Y, noise)
    process = tuned.model(hidden)
    # With a very long length scale the weights are huge, and rounding shifts the level.
    level = process.line.level + np.average(
        Y - process.predict(points), axis=0, weights=1 / tuned.noise
    )
    return replace(process, line=replace(process.line, level=level))


@dataclass(frozen=True)
class Heads:
    """Fits models on the training rows of a `search`. `Y` and `design` are its real spectra's."""

    search: BandSearch
    Y: Array
    design: StudyDesign

    @cached_property
    def _tempered(self) -> Array:
        """References that lie far from the ensemble are pulled in, as by Huber (1964)."""
        if self.Y.shape[1] > 1 or len(np.unique(self.Y)) == 2:  # no label of a class is in doubt
            return self.Y
        errors = self.search.distillation.cv_residuals
        limit = _FAR * NORMAL_MAD * np.median(np.abs(errors))
        return self.Y - errors + errors.clip(-limit, limit)

    def _samples(self, bands: Indices) -> tuple[Array, Array, StudyDesign]:
        """Replicates are averaged, or a Gaussian process would learn them by heart."""
        rows = np.flatnonzero(self.search.train[: len(self.Y)])
        design, points = self.design.take(rows), self.search.points(bands)[rows]
        means = (group_means(table, design.samples) for table in (points, self._tempered[rows]))
        return next(means), next(means), design.per_sample()

    def _line(self, bands: Indices) -> Predictor:
        """Least squares. These extra rows add exactly the detector's noise to the covariance."""
        search = self.search
        points, Y = (
            search.readings[search.train][:, bands],
            search.distillation.targets[search.train],
        )
        steps = search.candidates.noise * np.sqrt(len(Y) / 2) * np.eye(len(bands))
        extra = points.mean(axis=0) + np.vstack([steps, -steps])
        level = np.tile(Y.mean(axis=0), (len(extra), 1))
        return fit_linear(np.vstack([points, extra]), np.vstack([Y, level]))

    def fit(self, family: str, bands: Indices, *, final: bool = False) -> Predictor:
        """A `final` one holds no sample's values.

        A Gaussian process takes half of its targets from one on the references themselves. That
        one sees what the ensemble missed, and the ensemble steadies it against wrong references.
        """
        search = self.search
        points, Y = search.points(bands)[search.train], search.distillation.targets[search.train]
        if family == "lm" or not (varies(points).any() and varies(Y).any()):
            return self._line(bands)
        hidden = int(search.train[: len(self.Y)].sum()) if final else 0
        if family == "gam":
            return fit_family(family, points, Y, hidden=hidden)
        measured, references, design = self._samples(bands)
        if varies(measured).any() and varies(references).any():
            Y = (Y + _curve(measured, references, noise=1 / design.row_weights).predict(points)) / 2
        return _curve(points, Y, hidden)

    def evidence(self, bands: Indices) -> float:
        """Minus twice the log likelihood of the references under a Gaussian process."""
        points, Y, design = self._samples(bands)
        rows = spread_rows(len(Y), _TUNING_ROWS)
        if not (varies(points[rows]).any() and varies(Y[rows]).any()):
            return np.inf
        process = _process(points[rows], Y[rows], 1 / design.row_weights[rows])
        if design.independent:
            return round(process.score(), 1)
        # The rows' own likelihood would be fooled by shared batches or trends.
        splits = design.take(rows).splits(Y[rows], _FOLDS, np.random.default_rng(0))
        errors = process.judged(splits).cv
        return round(errors.size * float(np.log(np.mean(errors**2) + 1e-300)), 1)

    def choose(self, size: int) -> Indices:
        """The best design, or one that is as good and tolerates drift better."""
        search = self.search
        finalists = search.finalists(size)
        if not search.curved or search.candidates.noise:
            return search.steadied(finalists[0])
        scores = [self.evidence(bands) for bands in finalists]
        best = finalists[np.argmin(scores)]
        steady = search.steadied(best)
        as_good = np.array_equal(steady, best) or self.evidence(steady) <= min(scores) + _EQUAL
        return steady if as_good else best
