"""What a base model of the ensemble is, and the two plainest: the mean and ridge regression."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from fdsel.calibration.pretreatment import Pretreated, Pretreatment
from fdsel.numerics.arrays import Array, Indices, center_and_scale, varies
from fdsel.numerics.regression.ard import centered
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel
from fdsel.numerics.regression.ridge import (
    ScoredModel,
    Splits,
    cv_residuals,
    fit_ridge,
    noise_score,
)

TUNING_ROWS = 220
Function = LinearModel | GaussianProcess


@dataclass(frozen=True)
class BaseModel:
    """A model on some `columns` of its pretreatments, which stand side by side.

    A `rotated` process on the same sums may join it, with `rotated_weight` times its weight.
    `holds_samples` is whether a process's inducing points are samples.
    """

    pretreatments: tuple[Pretreatment, ...]
    columns: slice | list[int]
    fit: ScoredModel
    rotated: GaussianProcess | None = None
    rotated_weight: float = 0.0
    holds_samples: bool = True

    @cached_property
    def reduced(self) -> tuple[list[Array], Array, Function]:
        """The few weighted sums that it reads: their weights, their offsets, and their model."""
        model = cast(Function, self.fit.model)
        line = model.line if isinstance(model, GaussianProcess) else model
        weights, outputs = line.slopes, len(line.level)
        if isinstance(model, GaussianProcess):
            weights = np.hstack([weights, model.projection])
        parts = np.eye(weights.shape[1])
        small: Function = LinearModel(np.zeros(len(parts)), parts[:, :outputs], line.level)
        if isinstance(model, GaussianProcess) and isinstance(small, LinearModel):
            small = replace(model, line=small, projection=parts[:, outputs:])
        edges = np.cumsum(
            [len(pretreatment.positions[self.columns]) for pretreatment in self.pretreatments]
        )
        return np.split(weights, edges[:-1]), -line.center @ weights, small

    @property
    def models(self) -> list[tuple[float, Function]]:
        """Each function of its `sums`, with its share."""
        inputs = (1 / (1 + self.rotated_weight), self.reduced[2])
        return [inputs] if self.rotated is None else [inputs, (1 - inputs[0], self.rotated)]

    def sums(self, seen: Pretreated) -> Array:
        """What the `reduced` model reads."""
        weights, total, _ = self.reduced
        for pretreatment, block in zip(self.pretreatments, weights, strict=True):
            total = total + seen(pretreatment)[:, self.columns] @ block
        return total


class Targets(NamedTuple):
    """Y, the relative variance of each row's error, and the folds of a dependent design."""

    Y: Array
    noise: Array
    splits: Splits = ()

    def take(self, rows: Indices) -> "Targets":
        """Without folds."""
        return Targets(self.Y[rows], self.noise[rows])

    def weighed(self, table: Array) -> Array:
        """Each row's deviation from the mean, over that of its error."""
        return centered(table, self.noise)

    def mean_square(self, residuals: Array) -> float:
        """By the rows' precision."""
        return float(np.average(np.mean(residuals**2, axis=1), weights=1 / self.noise))


class Ridge(NamedTuple):
    """Pretreated spectra `X`, and their ridge regression on the likelier `scale`."""

    pretreatment: Pretreatment
    X: Array
    scale: Array
    fit: ScoredModel

    @property
    def base(self) -> BaseModel:
        """The regression itself."""
        return BaseModel((self.pretreatment,), slice(None), self.fit)


def fit_pretreated(pretreatment: Pretreatment, seen: Pretreated, known: Targets) -> Ridge | None:
    """With the columns as they are, or each with unit variance. None if they are all constant."""
    X = seen(pretreatment)
    deviation, live = center_and_scale(X)[1], varies(X)
    if not live.any():
        return None
    scales = (np.where(live, deviation[live].max(), np.inf), np.where(live, deviation, np.inf))
    fits = (
        Ridge(pretreatment, X, scale, fit_ridge(X, known.Y, scale, noise=known.noise))
        for scale in scales
    )
    return min(fits, key=lambda ridge: ridge.fit.score)


def mean_model(pretreatment: Pretreatment, known: Targets) -> BaseModel:
    """The model that reads nothing."""
    (n, m), precisions = known.Y.shape, 1 / known.noise
    shares = precisions / precisions.sum()
    residuals = known.Y - (level := shares @ known.Y)
    apart = held_out = residuals / np.maximum(1 - shares, 1e-12)[:, None]
    if known.splits:
        precision = np.diag(shares) - np.outer(shares, shares)
        apart = cv_residuals(precision, shares[:, None] * residuals, known.splits)
    misfit = np.sum(precisions @ residuals**2) + 1e-300
    score = m * ((n - 1) * np.log(misfit) + noise_score(precisions))
    line = LinearModel(np.empty(0), np.empty((0, m)), level)
    return BaseModel(
        (pretreatment,), [], ScoredModel(line, score, held_out, np.sqrt(known.noise), apart)
    )
