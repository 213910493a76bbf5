"""One set of bands for several responses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.design import Designer
from fdsel.calibration.filters.optics import with_noise
from fdsel.calibration.filters.search import shortlisted
from fdsel.calibration.pretreatment import Pretreated
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.regression.ridge import fit_linear
from fdsel.numerics.regression.subsets import least_squares_path
from fdsel.study.design import StudyDesign

_PILOTS = 3
_FIRST_GUESS = 0.01  # of the share of a response's variance that the bands will miss


def _pooled(distillation: Sequence[DistillationSet]) -> tuple[Array, int]:
    """An equal share of each response's spectra, the real ones first; and the number of those."""
    real = [part.values[: len(part.rows)] for part in distillation]
    made = [part.values[len(part.rows) :] for part in distillation]
    shares = [x[k % len(distillation) :: len(distillation)] for k, x in enumerate(real + made)]
    return np.vstack(shares), sum(map(len, shares[: len(distillation)]))


def _emphasis(readings: Array, targets: Array, noise: Array, most: int) -> Array:
    """One over each response's error, as a few greedy designs foretell it.

    The sum of squares under these weights then moves as the mean of the errors' logarithms does.
    """
    A, errors = standardize(readings), noise + _FIRST_GUESS
    for _ in range(_PILOTS):
        points = A[:, least_squares_path(A, targets / np.sqrt(errors), most)[0]]
        errors = noise + np.mean((targets - fit_linear(points, targets).predict(points)) ** 2, 0)
    return 1 / np.sqrt(errors + 1e-12)


class SharedBands:
    """Designs for all the ensembles at once. A per cent of each one's error weighs alike."""

    def __init__(
        self,
        candidates: Candidates,
        distillation: Sequence[DistillationSet],
        model: str,
        most: int,
    ) -> None:
        spectra, real = _pooled(distillation)
        seen, noise = Pretreated(spectra), np.array([part.noise for part in distillation])
        targets = np.hstack([one.ensemble.on(seen) for one in distillation])
        pooled = replace(distillation[0], seen=seen, targets=targets, rows=np.arange(real))
        candidates = shortlisted(candidates, pooled)
        readings = with_noise(candidates.bench.read(spectra, candidates.filters), candidates.noise)
        weights = _emphasis(readings, targets, noise, min(most, len(spectra) // 2))
        weights /= np.sqrt(np.mean(weights**2))
        cv_residuals = (weights * np.sqrt(noise))[None]
        pooled = replace(pooled, targets=weights * targets, cv_residuals=cv_residuals, weights=None)
        samples = StudyDesign(np.arange(min(len(part.rows) for part in distillation)))
        self._designer = Designer(candidates, pooled, pooled.targets[:real], samples, model, most)
        self.sizes, self.fixed = self._designer.sizes, candidates.filters[: candidates.fixed]
        self.size = self._designer.fewest(self._designer.scores())
        self._candidates: dict[int, Candidates] = {}

    def candidates(self, size: int) -> Candidates:
        """The best bands of that number, as a stock in which all are fixed."""
        if size not in self._candidates:
            search = self._designer.whole.search
            bands = [
                search.candidates.filters[k] for k in search.steadied(search.finalists(size)[0])
            ]
            bands.sort(key=lambda band: band.center)
            self._candidates[size] = replace(search.candidates, filters=bands, fixed=size)
        return self._candidates[size]
