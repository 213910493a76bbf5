"""What the model on a few points learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdsel.calibration.constants import SYNTHETIC_SPECTRA
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.pretreatment import Pretreated
from fdsel.calibration.stacking import JudgedEnsemble
from fdsel.calibration.targets import TunedTarget
from fdsel.curves.response import group_means
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.conformal import HeldOut
from fdsel.numerics.arrays import Array, Indices, spread_rows
from fdsel.numerics.axis.augment import with_synthetic_spectra
from fdsel.numerics.folds import assign_folds
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.heads import Head

_N_FOLDS = 3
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
    weights: Array | None = None  # of `rows`

    @property
    def data(self) -> CalibrationSet:
        """The whole calibration set."""
        return self.target.data

    @property
    def values(self) -> Array:
        """The spectra themselves."""
        return self.seen.values

    @cached_property
    def directions(self) -> Array:
        """The `trend` and the `bends`: all that the ensemble reads from a spectrum."""
        return np.hstack([self.trend, self.bends])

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


def distillation_set(
    judged: JudgedEnsemble, target: TunedTarget, ranks: Indices, rng: np.random.Generator
) -> DistillationSet:
    """From an ensemble that was fitted on the `sample_means` under these `ranks`."""
    (ensemble, rows, cv_residuals), data = judged, target.data
    design, codes = data.design.take(rows), np.unique(ranks[rows], return_inverse=True)[1]
    folds = assign_folds(codes, codes, _N_FOLDS, rng)
    if not data.design.independent and (kept := design.folds(target.Y[rows], _N_FOLDS, rng)).any():
        folds = kept
    parents = np.arange(SYNTHETIC_SPECTRA) * len(rows) // SYNTHETIC_SPECTRA
    partners = _partners(folds, parents, rng)
    seen = Pretreated(with_synthetic_spectra(data.values[rows], parents, partners, rng))
    targets = ensemble.on(seen)
    targets[: len(rows)] = group_means(targets[: len(rows)], codes)[codes]
    at = spread_rows(len(rows), max(10, _TANGENTS // targets.shape[1]))
    trend, bends = ensemble.tangents(seen, at)
    least = float(np.average(np.mean(cv_residuals**2, axis=1), weights=design.weights))
    if not data.design.independent:
        least = min(least, ensemble.least_error)
    folds = np.r_[folds, folds[parents]]
    return DistillationSet(
        target,
        ensemble,
        seen,
        targets,
        folds,
        rows,
        cv_residuals,
        trend,
        bends,
        least,
        design.weights,
    )
