"""The best guess at the true relation, from the whole spectrum.

Choosing a few points on a few noisy reference values overfits. So an ensemble of full-spectrum
models first denoises the response, and the points are then chosen to reproduce the ensemble.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fdsel.calibration.base_models import (
    BaseModel,
    Function,
    Ridge,
    Targets,
    fit_pretreated,
    mean_model,
)
from fdsel.calibration.constants import (
    AMPLE_SAMPLES,
    DRIFT_LEVEL,
    GAIN_BEYOND_DRIFT,
    LEAST_WEIGHT,
    REFITTED_ROWS,
    SIGNIFICANT_GAIN,
    TEMPERATURE,
)
from fdsel.calibration.permutation import ridge_predicts
from fdsel.calibration.pretreatment import ALL_THE_SAME, Pretreated, Pretreatment
from fdsel.calibration.process_models import Kernel, with_rotated
from fdsel.calibration.sparse_models import curved_model, sparse_models
from fdsel.calibration.student_weights import relative_noise
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess
from fdsel.numerics.regression.ridge import Splits
from fdsel.numerics.threads import thread_map
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest

_JOINT_PRETREATMENTS, _JOINT_BANDS = 6, 32
# For the best and the second best pretreatment: the number of ARD variances, and the whitening.
_SINGLE_PRETREATMENTS = ((32, 0.5), (64, 0.25))
_BENDS = 12
_FOLDS, _REFITS = 10, 3


@dataclass(frozen=True)
class Ensemble:
    """Base models with weights that sum to 1.

    `candidates` are the pretreatments that a model on a few points may choose among.
    `least_error` is the mean square of the `leave_one_out` residuals before any stacking.
    """

    base_models: list[BaseModel]
    weights: Array
    candidates: Sequence[Pretreatment] = ()
    least_error: float = np.inf

    @property
    def held_out(self) -> Array:
        """The residuals of rows held out as the study design asks."""
        return np.tensordot(self.weights, [base.fit.cv for base in self.base_models], 1)

    @property
    def leave_one_out(self) -> Array:
        """The residuals of single rows, whatever the design."""
        return np.tensordot(self.weights, [base.fit.loo for base in self.base_models], 1)

    @property
    def studentised(self) -> Array:
        """The first output's leave-one-out residuals, less what an unusual spectrum explains."""
        scaled = [
            m.fit.loo[:, 0] * np.median(m.fit.spread) / m.fit.spread for m in self.base_models
        ]
        return self.weights @ scaled

    @property
    def is_mean(self) -> bool:
        """Whether nothing was related to the response."""
        return len(self.base_models) == 1 and self.base_models[0].columns == []

    def pretreatment_weights(self) -> dict[Pretreatment, float]:
        """The weight of each pretreatment that has any, largest first."""
        totals: dict[Pretreatment, float] = {}
        for base, weight in zip(self.base_models, self.weights, strict=True):
            for pretreatment in base.pretreatments:
                totals[pretreatment] = totals.get(pretreatment, 0.0) + float(weight) / len(
                    base.pretreatments
                )
        return dict(sorted(totals.items(), key=lambda item: -round(item[1], 9)))

    def _models(self, seen: Pretreated) -> Iterator[tuple[float, Function, Array]]:
        for base, weight in zip(self.base_models, self.weights, strict=True):
            sums = base.sums(seen)
            yield from ((weight * share, model, sums) for share, model in base.models)

    def on(self, seen: Pretreated) -> Array:
        """Its predictions, (n, outputs), for spectra whose pretreatments are at hand."""
        return np.sum([w * model.predict(sums) for w, model, sums in self._models(seen)], axis=0)

    def predict(self, values: Array) -> Array:
        """Its predictions for raw spectra."""
        return self.on(Pretreated(values))

    def tangents(self, seen: Pretreated, at: Indices) -> tuple[Array, Array]:
        """Linear functions of the spectra: the mean of its tangents at the rows `at`, and `bends`.

        The tangents differ along the bends, so points that can rebuild those keep what is curved
        in the relation. Each is as large as the error that its loss would cause.
        """
        lines = np.zeros((1, len(at), 1))
        for weight, model, X in self._models(seen):
            derivatives = (
                model.tangents(X, at)
                if isinstance(model, GaussianProcess)
                else model.predict(X)[:, None]
            )
            lines = lines + weight * (derivatives - derivatives.mean(axis=0))
        mean = lines.mean(axis=1)
        rest = (lines - mean[:, None]).reshape(len(mean), -1) / np.sqrt(len(at))
        if not np.abs(rest).max() > 1e-9:
            return mean, rest[:, :0]
        return mean, rest @ principal_axes(rest, _BENDS)[0]


def _voting(base_models: list[BaseModel], votes: Array) -> Ensemble:
    kept = np.flatnonzero(votes > LEAST_WEIGHT * votes.max())
    return Ensemble([base_models[k] for k in kept], votes[kept] / votes[kept].sum())


class _Survey(NamedTuple):
    """The pretreatments, likeliest first, and a `quick` ensemble that judges the references."""

    seen: Pretreated
    ridges: list[Ridge]
    sparse: list[BaseModel]
    quick: Ensemble
    known: Targets


def _survey(
    pretreatments: list[Pretreatment],
    values: Array,
    Y: Array,
    design: StudyDesign,
    n_jobs: int | None,
) -> _Survey:
    splits = [] if design.independent else design.splits(Y, _FOLDS, np.random.default_rng(0))
    seen, known = Pretreated(values), Targets(Y, 1 / design.row_weights, splits)
    surveyed = thread_map(
        lambda pretreatment: fit_pretreated(pretreatment, seen, known), pretreatments, n_jobs
    )
    ridges = sorted(filter(None, surveyed), key=lambda ridge: round(ridge.fit.score, 6))
    if not ridges:
        raise ValueError(ALL_THE_SAME)
    sparse = sparse_models(ridges, known, n_jobs)
    curved = Kernel.of(ridges[:_JOINT_PRETREATMENTS]).process(known, 0.5)
    left = min(curved, sparse[0], key=lambda base: round(base.fit.score, 3)).fit.loo
    sparse += filter(None, [curved_model(list(filter(None, surveyed)), known, left)])
    base_models = [ridges[0].base, curved, *sparse]
    scores = np.array([base.fit.score for base in base_models])
    votes = np.exp((scores.min() - scores) / (2 * TEMPERATURE * Y.shape[1]))
    return _Survey(seen, ridges, sparse, _voting(base_models, votes), known)


def _inflated(base: BaseModel, factor: float) -> BaseModel:
    return replace(base, fit=base.fit._replace(cv=factor * base.fit.cv, loo=factor * base.fit.loo))


def _processes(
    survey: _Survey, known: Targets, refits: Splits, n_jobs: int | None
) -> list[BaseModel]:
    """Gaussian processes that differ in their pretreatments, ARD variances and whitening."""

    def fit(plan: tuple[list[Ridge], tuple[int, float]]) -> BaseModel:
        ridges, (bands, whitening) = plan
        kernel = Kernel.of(ridges)
        weighted = kernel.weighted(known, bands)
        optimism = kernel.optimism(weighted.weights, known, bands, refits)
        base = with_rotated(weighted.process(known, whitening), survey.seen, known)
        return _inflated(base, optimism)

    singles = zip(([x] for x in survey.ridges), _SINGLE_PRETREATMENTS, strict=False)
    joint = survey.ridges[:_JOINT_PRETREATMENTS], (_JOINT_BANDS, 0.5)
    return thread_map(fit, [joint, *singles], n_jobs)


def _beats(errors: Array, others: Array, splits: Splits) -> bool:
    """Whether the squared errors are under half the `others`, or lower by two standard errors."""
    ours, other = (np.array([np.sum(x[held] ** 2) for _, held in splits]) for x in (errors, others))
    gains = other - ours
    return bool(gains.mean() > min(ours.mean(), 2 * gains.std() / np.sqrt(len(gains))))


def _owed_to_drift(gain: float, survey: _Survey, design: StudyDesign) -> bool:
    """Whether a drift may explain a modest `gain`: the predictions then fail the GLS test."""
    Y = survey.known.Y
    if design.drift is None or gain > GAIN_BEYOND_DRIFT * Y.shape[1]:
        return False
    return GLSTest(design, Y).of_term(Y - survey.quick.leave_one_out) > DRIFT_LEVEL


def _full_ensemble(
    survey: _Survey,
    tails: Array,
    design: StudyDesign,
    n_jobs: int | None,
) -> Ensemble:
    """`tails` are further factors on the rows' variances, for errors with a heavy tail."""
    best, (Y, noise, splits) = survey.ridges[0], survey.known
    mean_square = survey.known.mean_square
    # What the ARD variances owe to one row shows only in refits on nearly all the others.
    folds = int(np.clip(REFITTED_ROWS // len(Y), _REFITS, len(Y)))
    refits = design.splits(Y, folds, np.random.default_rng(0)) if len(Y) < AMPLE_SAMPLES else []
    refits = [(train, held) for train, held in refits if len(train) > 2]
    base_models = _processes(survey, Targets(Y, noise * tails, splits), refits, n_jobs)
    # A sparse base model's own errors owe too much to its choice of points; its score does not.
    for base in survey.sparse:
        loss = mean_square(base.fit.loo) + 1e-30
        fair = mean_square(best.fit.loo) * np.exp((base.fit.score - best.fit.score) / Y.size)
        base_models.append(_inflated(base, max(1.0, fair / loss) ** 0.5))
    errors = [mean_square(base.fit.loo) for base in base_models]
    if splits:  # a few batches are a shaky guide, so the single rows count for half
        errors = list(np.sqrt(np.multiply(errors, [mean_square(m.fit.cv) for m in base_models])))
    shares = np.array([1 + base.rotated_weight for base in base_models])
    return _voting(base_models, shares / (np.array(errors) + 1e-30))


def fit_ensemble(
    pretreatments: list[Pretreatment],
    values: Array,
    Y: Array,
    design: StudyDesign,
    *,
    error_sizes: Array | None,
    scans: tuple[Array, Array, Array] | None = None,
    n_jobs: int | None,
) -> Ensemble:
    """The weighted base models; or the plain mean, if nothing shows a relation to Y.

    With `error_sizes`, the usual size of each row's error, large errors in Y weigh less. Where the
    likelihood finds no relation, a permutation test has a second look at any independent `scans`:
    their spectra, their Y and their samples.
    """
    survey = _survey(pretreatments, values, Y, design, n_jobs)
    mean = mean_model(survey.ridges[0].pretreatment, survey.known)
    gain = mean.fit.score - min(base.fit.score for base in survey.quick.base_models)
    related = gain >= SIGNIFICANT_GAIN * np.sqrt(Y.shape[1]) or (
        scans is not None and ridge_predicts(pretreatments, *scans)
    )
    ensemble = Ensemble([mean], np.ones(1))
    if related and not _owed_to_drift(gain, survey, design):
        tails = np.ones(len(Y))
        if error_sizes is not None:
            tails = relative_noise(survey.quick.studentised / error_sizes)
        full = _full_ensemble(survey, tails, design, n_jobs)
        # Likelihood takes the rows as independent, so it can be fooled by shared batches or trends.
        if not (splits := survey.known.splits) or _beats(full.held_out, mean.fit.cv, splits):
            ensemble = full
    return replace(ensemble, least_error=float(np.mean(ensemble.leave_one_out**2)))
