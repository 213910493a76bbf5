"""What the model on a few points learns from."""

from dataclasses import dataclass

import numpy as np

from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.pretreatment import Pretreated
from fdsel.curves.cubes import map_rows
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.axis.augment import with_synthetic_spectra
from fdsel.numerics.folds import assign_folds
from fdsel.study.design import StudyDesign

ENSEMBLE_ROWS = 1000  # with more samples than this, the response needs no denoising
_N_FOLDS = 3
_SEARCH_ROWS = 3000
_SYNTHETIC_ROWS = 700
_TANGENTS = 100


@dataclass(frozen=True)
class DistillationSet:
    """Spectra, the response to learn from each, and their folds.

    The first are the calibration's `rows`, where the ensemble errs by `cv_residuals` when they are
    held out. Any others are synthetic.
    The `trend` is the linear part of the targets, and the `bends` are the ensemble's.
    `least_noise` is `noise` without the part that whole batches or runs share.
    """

    seen: Pretreated
    targets: Array
    folds: Array
    rows: Array
    cv_residuals: Array
    trend: Array
    bends: Array
    least_noise: float
    references: Array  # of every row; past `ENSEMBLE_ROWS`, tempered by their weights
    weights: Array | None = None  # of `rows`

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

    def without_optimism(self, Y: Array, held_out: Array) -> Array:
        """The errors of predictions for `rows` that were cross-validated on these distillation set.

        The ensemble saw every reference, and so leans towards each. The share of that lean which
        the predictions inherit is estimated by least squares, and taken out.
        """
        y = Y[self.rows]
        blind = y - self.cv_residuals
        optimism = self.targets[: len(y)] - blind
        share = np.clip(
            np.vdot(held_out - blind, optimism) / (np.vdot(optimism, optimism) or 1.0), 0, 1
        )
        return y - held_out + share * optimism

    def splits(self) -> list[Array]:
        """For each fold, which rows it holds out."""
        return [self.folds == fold for fold in np.unique(self.folds)]


@dataclass(frozen=True)
class Units:
    """A code per row for its sample, ranked by the data, so that the rows' order is immaterial.

    The ensemble sees up to `ENSEMBLE_ROWS` of the samples: the rows `seen`.
    """

    codes: Array
    seen: Array
    design: StudyDesign

    @classmethod
    def of(cls, values: Array, Y: Array, design: StudyDesign) -> "Units":
        """Rank the samples of `design`."""
        probes = np.column_stack([values[:, spread_rows(values.shape[1], 3)], Y])
        keys = group_means(probes, design.samples)
        keys = ((keys - keys.min(axis=0)) / (np.ptp(keys, axis=0) + 1e-300)).round(9)
        codes = np.argsort(np.lexsort(keys.T))[design.samples]
        return cls(codes, np.isin(codes, spread_rows(design.n_samples, ENSEMBLE_ROWS)), design)

    def means(self, table: Array) -> Array:
        """One row per sample that the ensemble sees."""
        codes = np.unique(self.codes[self.seen], return_inverse=True)[1]
        return group_means(table[self.seen], codes, self.design.row_weights[self.seen])

    def among_means(self) -> StudyDesign:
        """The design of those rows."""
        first = np.unique(self.codes[self.seen], return_index=True)[1]
        return self.design.per_sample().take(self.design.samples[self.seen][first])


def _partners(folds: Array, parents: Array, rng: np.random.Generator) -> Array:
    """For each parent, a random row of its fold."""
    sizes, own = np.bincount(folds), folds[parents]
    starts = np.cumsum(sizes) - sizes
    return np.argsort(folds, kind="stable")[starts[own] + rng.integers(sizes[own])]


def _by_weight(Y: Array, fitted: Array, weights: Array) -> Array:
    """Each reference keeps as much pull as its weight allows. The rest is the ensemble's."""
    return fitted + np.minimum(1, weights / np.quantile(weights, 0.9))[:, None] * (Y - fitted)


def distillation_set(
    ensemble: Ensemble,
    values: Array,
    Y: Array,
    samples: Units,
    rng: np.random.Generator,
) -> DistillationSet:
    """From an ensemble that was fitted on the means of up to `ENSEMBLE_ROWS` units."""
    units, design = samples.codes, samples.design
    count = units.max() + 1
    denoise = count <= ENSEMBLE_ROWS
    cv_residuals = ensemble.held_out if denoise else np.zeros((count, Y.shape[1]))
    rows = np.argsort(units, kind="stable")
    rows = rows[spread_rows(len(rows), _SEARCH_ROWS)]
    codes = np.unique(units[rows], return_inverse=True)[1]
    if not denoise and design.weights is not None:
        Y = _by_weight(Y, map_rows(ensemble.predict, values), design.weights)
    spectra, targets, folds = values[rows], Y[rows], assign_folds(codes, codes, _N_FOLDS, rng)
    if not design.independent and (own := design.take(rows).folds(targets, _N_FOLDS, rng)).any():
        folds = own
    if denoise:
        parents = np.arange(_SYNTHETIC_ROWS) * len(rows) // _SYNTHETIC_ROWS
        spectra = with_synthetic_spectra(spectra, parents, _partners(folds, parents, rng), rng)
        folds = np.r_[folds, folds[parents]]
    seen = Pretreated(spectra)
    if denoise:
        targets = ensemble.on(seen)
        targets[: len(rows)] = group_means(targets[: len(rows)], codes)[codes]
    at = spread_rows(len(rows), max(10, _TANGENTS // Y.shape[1]))
    trend, bends = ensemble.tangents(seen, at)
    trend = trend if denoise else targets
    cv_residuals, weights = cv_residuals[units[rows]], design.take(rows).weights
    least = float(np.average(np.mean(cv_residuals**2, axis=1), weights=weights))
    if not design.independent:
        least = min(least, float(np.mean(ensemble.leave_one_out**2)))
    return DistillationSet(
        seen, targets, folds, rows, cv_residuals, trend, bends, least, Y, weights
    )
