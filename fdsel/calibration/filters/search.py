"""The bands that best reproduce the ensemble, for a straight or a curved model."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.exchange import Moments, distinct, exchanged, random_sets
from fdsel.numerics.arrays import Array, Indices, Mask, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.exchange import grown

_MOST_CANDIDATES = 2000
_STARTS = 60  # for up to six bands; more bands have many equally good optima
_RANKED, _REFINED, _REFINEMENTS = 25, 5, 3
_CURVED_COMPONENTS = 8
_CURVE_PENALTY = 1e-2
_NEAR_EQUAL = 0.02  # of the squared error; or, if it is more, what chance gives a few samples:
_CHANCE = 4.0  # over their number
_DRIFT_PRICES = (0.03, 0.1, 0.3, 1.0, 10.0)  # of the squared error, for the present sensitivity


def shortlisted(candidates: Candidates, distillation: DistillationSet) -> Candidates:
    """Of very many candidates, the one in each run of neighbours that follows the targets best."""
    free = np.arange(candidates.fixed, len(candidates.filters))
    if len(free) <= _MOST_CANDIDATES:
        return candidates
    readings = standardize(candidates.bench.read(distillation.values, candidates.filters))
    pull = np.sum((distillation.targets.T @ readings) ** 2, axis=0)
    kept = [run[pull[run].argmax()] for run in np.array_split(free, _MOST_CANDIDATES)]
    return replace(
        candidates, filters=[candidates.filters[k] for k in [*range(candidates.fixed), *kept]]
    )


def _terms(points: Array) -> tuple[Array, Array]:
    """Whitened readings, and the products of their pairs: a cheap stand-in for a curved model.

    The products are bounded, so that a few far samples do not decide.
    """
    A = standardize(points)
    axes, singular = principal_axes(A, A.shape[1])
    scores = A @ (axes / singular) * np.sqrt(len(A))
    soft = 3 * np.tanh(scores[:, :_CURVED_COMPONENTS] / 3)
    i, j = np.triu_indices(soft.shape[1])
    products = soft[:, i] * soft[:, j]
    return scores, products - products.mean(axis=0)


class BandSearch:
    """Sets of candidates, judged on the `train` rows of the distillation set's `readings`."""

    def __init__(
        self,
        candidates: Candidates,
        distillation: DistillationSet,
        readings: Array,
        train: Mask,
        curved: bool,
    ) -> None:
        self.candidates, self.distillation, self.readings = candidates, distillation, readings
        self.train, self.curved = train, curved
        self.moments = Moments.of(
            readings[train], distillation.targets[train], candidates.noise, candidates.places
        )
        self._optima: dict[int, Array] = {}

    def judging(self, curved: bool) -> "BandSearch":
        """The same search, for that kind of model."""
        other = copy(self)
        other.curved = curved
        return other

    @cached_property
    def _noise(self) -> Array:
        """One draw for all sets, so that they differ by their merit and not by luck."""
        shape = len(self.readings), min(self.readings.shape[1], 64)
        return self.candidates.noise * np.random.default_rng(0).standard_normal(shape)

    def points(self, bands: Indices) -> Array:
        """What the detector would give for every lesson."""
        if not self.candidates.noise:
            return self.readings[:, bands]
        return self.readings[:, bands] + self._noise.take(range(len(bands)), 1, mode="wrap")

    def error(self, bands: Indices) -> float:
        """The mean squared miss of a line, or of the stand-in for a curved model."""
        Y = self.moments.Y
        if not (self.curved and len(bands)):
            return float(self.moments.misfit(bands[None])[0]) / Y.shape[1]
        scores, products = _terms(self.points(bands)[self.train])
        design = np.column_stack([scores, products])
        penalty = np.r_[np.zeros(scores.shape[1]), np.full(products.shape[1], _CURVE_PENALTY)]
        slopes = np.linalg.solve(design.T @ design + np.diag(len(Y) * penalty), design.T @ Y)
        return float(np.mean((Y - design @ slopes) ** 2))

    def _starts(self, size: int, count: int) -> Indices:
        rng = np.random.default_rng(size)
        return random_sets(self.moments.places, self.candidates.fixed, size, count, rng)

    def optima(self, size: int, effort: float = 1.0) -> Indices:
        """Local optima for a line, best first. A smaller design that is known is one start."""
        if size not in self._optima:
            smaller = [k for k in self._optima if k < size]
            seed = (
                self._optima[max(smaller)][:1]
                if smaller
                else self._starts(self.candidates.fixed, 1)
            )
            count = int(effort * _STARTS * min(1, (6 / size) ** 2))
            starts = np.vstack(
                [grown(self.moments.products, seed, size), self._starts(size, count)]
            )
            self._optima[size] = exchanged(self.moments, starts, self.candidates.fixed)
        return self._optima[size]

    def best(self, sets: Indices) -> tuple[float, Array]:
        """The least error among the sets, and the set that has it."""
        errors = np.round([self.error(bands) for bands in sets], 12)
        return errors.min(), sets[errors.argmin()]

    def _straightened(self, bands: Indices) -> Moments:
        """What is left to a line, once the curvature in these bands is taken out."""
        if not self.curved:
            return self.moments
        return self.moments.beyond(_terms(self.points(bands)[self.train])[1])

    def _refined(self, bands: Indices) -> tuple[float, Array]:
        error, others = self.error(bands), self._starts(len(bands), max(1, 30 // len(bands)))
        for _ in range(_REFINEMENTS):
            starts = np.vstack([bands, others])
            improved = self.best(
                exchanged(self._straightened(bands), starts, self.candidates.fixed)
            )
            if improved[0] >= 0.999 * error:
                break
            error, bands = improved
        return error, bands

    def finalists(self, size: int, count: int = _REFINED) -> Indices:
        """The best design for a line; or up to `count` for a curved model, best first."""
        optima = self.optima(size)
        if not self.curved:
            return optima[:1]
        ranked = sorted(optima[:_RANKED], key=lambda bands: round(self.error(bands), 12))
        refined = sorted(
            map(self._refined, ranked[:count]), key=lambda ranked_set: round(ranked_set[0], 12)
        )
        return np.array(list(dict.fromkeys(tuple(bands) for _, bands in refined)))

    @cached_property
    def _steepness(self) -> Array:
        """The mean square change of each candidate's reading, as its centre moves a little."""
        bench, real = self.candidates.bench, self.distillation.values[: len(self.distillation.rows)]
        up, down = (
            bench.read(real, self.candidates.filters, side * bench.step / 4) for side in (1, -1)
        )
        still = self.readings[: len(real)]
        return np.mean((up - still) ** 2 + (down - still) ** 2, axis=0)

    def steadied(self, bands: Indices) -> Indices:
        """Among the designs that are nearly as good, the one that a drift of centres harms least.

        To first order a drift is one more error in each reading, so exchange can avoid it.
        """
        moments, noise = self._straightened(bands), self.distillation.noise

        def sensitivity(sets: Indices) -> Array:
            slopes = np.sum(moments.slopes(sets) ** 2, axis=2) / moments.scale[sets] ** 2
            return np.sum(slopes * self._steepness[sets], axis=1)

        error, present = self.error(bands) + noise, sensitivity(bands[None])[0]
        if not present > 0:
            return bands
        size = len(bands)
        others = [self.optima(size)[:_REFINED], self._starts(size, max(1, 30 // size))]
        tried = [starts := bands[None] if self.curved else np.vstack([bands, *others])]
        for price in _DRIFT_PRICES:
            drifting = moments.disturbed(self._steepness * (price * error / present))
            tried.append(exchanged(drifting, starts, self.candidates.fixed))
        sets = distinct(np.vstack(tried))
        slack = max(_NEAR_EQUAL, _CHANCE / len(self.distillation.rows))
        near = [self.error(candidate) + noise <= (1 + slack) * error for candidate in sets]
        sets = np.vstack([bands, sets[near]])
        return sets[(sensitivity(sets) / present).round(6).argmin()]
