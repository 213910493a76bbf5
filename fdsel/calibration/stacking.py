"""Gaussian processes that learn from every sample, stacked with the ensemble."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from fdsel.calibration.base_models import BaseModel, Targets
from fdsel.calibration.constants import LEAST_WEIGHT
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.ensemble_samples import design_of_means, in_ensemble, sample_means
from fdsel.calibration.final_models import tuning_rows
from fdsel.calibration.pretreatment import Pretreated
from fdsel.calibration.process_models import rotated_process
from fdsel.calibration.targets import TunedTarget
from fdsel.curves.cubes import map_rows
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, spread_rows, varies
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.ridge import ScoredModel
from fdsel.numerics.threads import thread_map

_LINEAR_COMPONENTS, _CURVED_COMPONENTS = 100, 40
_FOLDS = 3
_JUDGED_ROWS = 3000


class JudgedEnsemble(NamedTuple):
    """For some `rows` of the calibration set, the `errors` of their samples when held out."""

    ensemble: Ensemble
    rows: Indices
    errors: Array

    @classmethod
    def of(cls, ensemble: Ensemble, target: TunedTarget, ranks: Indices) -> "JudgedEnsemble":
        """From an ensemble that was fitted on the `sample_means` under these `ranks`."""
        data, fitted, rows = target.data, in_ensemble(ranks), np.argsort(ranks, kind="stable")
        if not data.design.independent:  # the other rows share batches or runs with these
            rows = rows[fitted[rows]]
        rows = rows[spread_rows(len(rows), _JUDGED_ROWS)]
        known, errors = fitted[rows], np.empty(target.Y[rows].shape)
        places = np.searchsorted(np.unique(ranks[fitted]), ranks[rows[known]])
        errors[known] = ensemble.held_out[places]
        if len(others := rows[~known]):
            codes = np.unique(ranks[others], return_inverse=True)[1]
            misses = target.Y[others] - map_rows(ensemble.predict, data.values[others])
            errors[~known] = group_means(misses, codes)[codes]
        return cls(ensemble, rows, errors)


def _processes(scores: Array, known: Targets, hidden: int) -> list[GaussianProcess]:
    """A process on principal component scores, and the rotated one made from it."""
    Y, noise, rows = known.Y, known.noise, tuning_rows(len(scores))
    plain = tune_process(
        scores,
        Y,
        np.ones(scores.shape[1]),
        whitening=0.5,
        components=_CURVED_COMPONENTS,
        tuning_rows=rows,
        noise=noise,
    ).model(hidden)
    return [plain, rotated_process(plain, scores, Y, rows, noise, hidden=hidden)[0]]


def stacking_weights(errors: Array) -> Array:
    """The weights of least squared error that are not negative and sum to 1 (Breiman 1996).

    Each row of `errors` holds one model's held-out errors.
    """
    columns = errors.reshape(len(errors), -1).T
    system = np.vstack([columns / (np.linalg.norm(columns) or 1.0), np.ones(len(errors))])
    weights = nnls(system, np.r_[np.zeros(len(columns)), 1.0])[0]
    return weights / weights.sum()


def with_every_sample(
    judged: JudgedEnsemble, target: TunedTarget, ranks: Indices, n_jobs: int | None, *, kept: bool
) -> JudgedEnsemble:
    """The ensemble with those processes added. If it is to be `kept`, they hold no sample."""
    (ensemble, rows, errors), data, Y = judged, target.data, target.Y
    pretreatment = next(iter(ensemble.pretreatment_weights()))
    some = Pretreated(data.values[rows])(pretreatment)
    center = some.mean(axis=0)
    axes = principal_axes(some - center, _LINEAR_COMPONENTS)[0]
    scores = map_rows(lambda x: (Pretreated(x)(pretreatment) - center) @ axes, data.values)
    design = design_of_means(ranks, data.design, len(Y))
    means, Y_means = (sample_means(x, ranks, data.design, len(Y)) for x in (scores, Y))
    known = Targets(Y_means, 1 / design.row_weights)
    splits = design.splits(known.Y, _FOLDS, np.random.default_rng(0))
    trains = [np.arange(len(means)), *(train for train, _ in splits)]
    if any(len(train) < 3 or not varies(means[train]).any() for train in trains):
        return judged

    def fit(rows: Indices) -> list[GaussianProcess]:
        return _processes(means[rows], known.take(rows), len(rows) * (kept and rows is trains[0]))

    final, *refits = thread_map(fit, trains, n_jobs)

    def base_model(k: int) -> BaseModel:
        held_out, line = errors.copy(), final[k].line
        for refit, (_, samples) in zip(refits, splits, strict=True):
            if (held := np.isin(ranks[rows], samples)).any():
                at = ranks[rows[held]]
                held_out[held] = Y_means[at] - refit[k].predict(means[at])
        line = LinearModel(center + axes @ line.center, axes @ line.slopes, line.level)
        model = replace(final[k], line=line, projection=axes @ final[k].projection)
        fit = ScoredModel(model, np.nan, held_out, np.ones(len(rows)), held_out)
        return BaseModel((pretreatment,), slice(None), fit, holds_samples=not kept)

    added = [base_model(k) for k in range(len(final))]
    each = np.array([errors, *(base.fit.cv for base in added)])
    weights = stacking_weights(each * np.sqrt(data.design.row_weights[rows])[:, None])
    weights[weights <= LEAST_WEIGHT * weights.max()] = 0
    votes = np.r_[weights[0] * ensemble.weights, weights[1:]] / weights.sum()
    members = [*ensemble.base_models, *added]
    joined = replace(ensemble, base_models=list(compress(members, votes)), weights=votes[votes > 0])
    return JudgedEnsemble(joined, rows, np.tensordot(weights / weights.sum(), each, 1))
