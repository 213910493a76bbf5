"""The base models of the ensemble that are Gaussian processes on whole pretreatments."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from fdsel.calibration.base_models import TUNING_ROWS, BaseModel, Ridge, Targets
from fdsel.calibration.constants import MOST_UNEXPLAINED, ROTATED_WEIGHT
from fdsel.calibration.pretreatment import Pretreated, Pretreatment
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.regression.ard import ard_variances, optimism
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel
from fdsel.numerics.regression.gaussian_process import TunedProcess, stretching, tune_process
from fdsel.numerics.regression.ridge import Splits, fit_linear

_COMPONENTS = 20
_ROTATIONS = 2


class Kernel(NamedTuple):
    """Pretreated spectra side by side, with a prior variance of each slope on `X / scale`."""

    pretreatments: tuple[Pretreatment, ...]
    X: Array
    scale: Array
    weights: Array

    @classmethod
    def of(cls, ridges: list[Ridge]) -> "Kernel":
        """The mean of the ridges' own kernels."""
        weights = [np.full(len(ridge.scale), ridge.fit.prior / len(ridges)) for ridge in ridges]
        return cls(
            tuple(ridge.pretreatment for ridge in ridges),
            np.hstack([ridge.X for ridge in ridges]),
            np.concatenate([ridge.scale for ridge in ridges]),
            np.concatenate(weights),
        )

    def _learn(self, known: Targets, bands: int, rows: Array | slice) -> Array:
        edges = np.cumsum(
            [0, *(len(pretreatment.positions) for pretreatment in self.pretreatments)]
        )
        A = self.X[rows] / self.scale
        return ard_variances(A, known.Y[rows], self.weights, edges, bands, known.noise[rows])

    def weighted(self, known: Targets, bands: int) -> "Kernel":
        """With more weight on the regions that matter."""
        return self._replace(weights=self._learn(known, bands, slice(None)))

    def optimism(self, learnt: Array, known: Targets, bands: int, splits: Splits) -> float:
        """The factor by which the `learnt` weights make held-out errors too small."""
        refits = [self._learn(known, bands, train) for train, _ in splits]
        return optimism(self.X / self.scale, known.Y, learnt, refits, splits, known.noise)

    def process(self, known: Targets, whitening: float) -> BaseModel:
        """A Gaussian process with this linear kernel, and a curved one on its main components."""
        fit = tune_process(
            self.X,
            known.Y,
            self.scale * np.sqrt(self.weights.max() / self.weights),
            whitening=whitening,
            components=_COMPONENTS,
            tuning_rows=TUNING_ROWS,
            noise=known.noise,
        ).judged(known.splits)
        return BaseModel(self.pretreatments, slice(None), fit)


def rotated_process(
    model: GaussianProcess,
    X: Array,
    Y: Array,
    tuning_rows: int,
    noise: Array | None = None,
    *,
    hidden: int = 0,
) -> tuple[GaussianProcess, TunedProcess]:
    """A process on the model's components, stretched along the directions in which it changes.

    The process of the last round comes with it. It keeps nothing of the first, `hidden` rows.
    """
    onto, center = model.projection, model.line.center
    line = fit_linear((X - center) @ onto, model.line.predict(X))
    model = replace(model, line=LinearModel(center, onto @ line.slopes, line.level))
    X, back = X - center, np.linalg.pinv(onto).T  # gradients go to the components by `back`
    some = X[spread_rows(len(Y), tuning_rows)]
    for _ in range(_ROTATIONS):
        slopes = model.slopes(some @ model.projection) @ model.projection.T + model.line.slopes.T
        rotation = onto @ stretching(slopes.reshape(-1, len(onto)) @ back, 1e-6)
        process = tune_process(
            X @ rotation,
            Y,
            np.ones(onto.shape[1]),
            whitening=0,
            components=onto.shape[1],
            tuning_rows=tuning_rows,
            whiten_linear=True,
            noise=noise,
        )
        fit = process.model(hidden)
        line = LinearModel(center, rotation @ fit.line.slopes, fit.line.level)
        model = replace(fit, line=line, projection=rotation @ fit.projection)
    return model, process


def with_rotated(base: BaseModel, seen: Pretreated, known: Targets) -> BaseModel:
    """Adds the `rotated_process`, where the base model explains enough.

    Its directions are fitted to Y, which makes held-out errors optimistic, so the base model
    keeps its own.
    """
    Y, error = known.Y, known.mean_square(base.fit.loo)
    if error > MOST_UNEXPLAINED * np.mean(Y.var(axis=0)):
        return base
    plain = cast(GaussianProcess, base.reduced[2])
    model, process = rotated_process(plain, base.sums(seen), Y, TUNING_ROWS, known.noise)
    # It sees only the leading components, and so may miss fine detail that the line has.
    merit = error / (known.mean_square(process.judged().loo) + 1e-300)
    return replace(base, rotated=model, rotated_weight=ROTATED_WEIGHT * min(1.0, merit) ** 2)
