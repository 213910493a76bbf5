"""What the model on a few points learns from."""

from dataclasses import dataclass

import numpy as np

from fdsel.calibration.constants import SYNTHETIC_SPECTRA
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.ensemble_samples import ENSEMBLE_ROWS
from fdsel.calibration.pretreatment import Pretreated
from fdsel.calibration.targets import TunedTarget
from fdsel.curves.cubes import map_rows
from fdsel.curves.response import group_means
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.conformal import HeldOut
from fdsel.numerics.arrays import Array, Indices, spread_rows
from fdsel.numerics.axis.augment import with_synthetic_spectra
from fdsel.numerics.folds import assign_folds
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.heads import Head

_N_FOLDS = 3
_SEARCH_ROWS = 3000
_TANGENTS = 100


@dataclass(frozen=True)
class DistillationSet:
    """Spectra, with the `ensemble`'s predictions of the `target` as the values to learn.

    The first spectra are some `rows` of the calibration set, where the ensemble errs by
    `cv_residuals` when they are held out. The others are synthetic. The `trend` is the linear part
    of the targets, and the `bends` are the further directions along which their slopes vary.
    `least_noise` is `noise` without the part that whole batches or runs share.
    """

    target: TunedTarget
    ensemble: Ensemble
    seen: Pretreated
    targets: Array
    folds: Indices
    rows: Indices
    cv_residuals: Array
    trend: Array
    bends: Array
    least_noise: float
    references: Array  # of every row; past `ENSEMBLE_ROWS`, tempered by their weights
    weights: Array | None = None  # of `rows`

    @property
    def data(self) -> CalibrationSet:
        """The whole calibration set."""
        return self.target.data

    @property
    def values(self) -> Array:
        """The spectra themselves."""
        return self.seen.values

    @property
    def denoised(self) -> bool:
        """Whether the targets are the ensemble's, and not the reference values."""
        return len(self.values) > len(self.rows)

    @property
    def noise(self) -> float:
        """The error variance that remains if the targets are matched exactly."""
        return float(np.average(np.mean(self.cv_residuals**2, axis=1), weights=self.weights))

    def without_optimism(self, held_out: Array) -> Array:
        """The errors of predictions for `rows` that were cross-validated on this set.

        The ensemble saw every reference, and so leans towards each. The share of that lean which
        the predictions inherit is estimated by least squares, and taken out.
        """
        y = self.target.Y[self.rows]
        blind = y - self.cv_residuals
        optimism = self.targets[: len(y)] - blind
        share = np.clip(
            np.vdot(held_out - blind, optimism) / (np.vdot(optimism, optimism) or 1.0), 0, 1
        )
        return y - held_out + share * optimism

    def head(self, model: Predictor, width: int, errors: Array) -> tuple[Head, HeldOut]:
        """The head of a `model` on `width` features, whose `errors` are `without_optimism`."""
        return self.target.head(model, width, self.rows, errors)

    def splits(self) -> list[Array]:
        """For each fold, which rows it holds out."""
        return [self.folds == fold for fold in np.unique(self.folds)]


def _partners(folds: Indices, parents: Indices, rng: np.random.Generator) -> Indices:
    """For each parent, a random row of its fold."""
    sizes, home = np.bincount(folds), folds[parents]
    starts = np.cumsum(sizes) - sizes
    return np.argsort(folds, kind="stable")[starts[home] + rng.integers(sizes[home])]


def _by_weight(Y: Array, fitted: Array, weights: Array) -> Array:
    """Each reference keeps as much pull as its weight allows. The rest is the ensemble's."""
    return fitted + np.minimum(1, weights / np.quantile(weights, 0.9))[:, None] * (Y - fitted)


def distillation_set(
    ensemble: Ensemble, target: TunedTarget, ranks: Indices, rng: np.random.Generator
) -> DistillationSet:
    """From an ensemble that was fitted on the `sample_means` under these `ranks`."""
    values, design, Y = target.data.values, target.data.design, target.Y
    count = ranks.max() + 1
    denoise = count <= ENSEMBLE_ROWS
    cv_residuals = ensemble.held_out if denoise else np.zeros((count, Y.shape[1]))
    rows = np.argsort(ranks, kind="stable")
    rows = rows[spread_rows(len(rows), _SEARCH_ROWS)]
    codes = np.unique(ranks[rows], return_inverse=True)[1]
    if not denoise and design.weights is not None:
        Y = _by_weight(Y, map_rows(ensemble.predict, values), design.weights)
    spectra, targets, folds = values[rows], Y[rows], assign_folds(codes, codes, _N_FOLDS, rng)
    if (
        not design.independent
        and (by_design := design.take(rows).folds(targets, _N_FOLDS, rng)).any()
    ):
        folds = by_design
    if denoise:
        parents = np.arange(SYNTHETIC_SPECTRA) * len(rows) // SYNTHETIC_SPECTRA
        spectra = with_synthetic_spectra(spectra, parents, _partners(folds, parents, rng), rng)
        folds = np.r_[folds, folds[parents]]
    seen = Pretreated(spectra)
    if denoise:
        targets = ensemble.on(seen)
        targets[: len(rows)] = group_means(targets[: len(rows)], codes)[codes]
    at = spread_rows(len(rows), max(10, _TANGENTS // Y.shape[1]))
    trend, bends = ensemble.tangents(seen, at)
    trend = trend if denoise else targets
    cv_residuals, weights = cv_residuals[ranks[rows]], design.take(rows).weights
    least = float(np.average(np.mean(cv_residuals**2, axis=1), weights=weights))
    if not design.independent:
        least = min(least, float(np.mean(ensemble.leave_one_out**2)))
    return DistillationSet(
        target, ensemble, seen, targets, folds, rows, cv_residuals, trend, bends, least, Y, weights
    )
