"""Sparse Gaussian processes that learn from every sample, stacked with the ensemble."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.optimize import nnls

from fdsel.calibration.base_models import BaseModel, Targets
from fdsel.calibration.constants import LEAST_WEIGHT
from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.ensemble_samples import design_of_means, ranked_samples, sample_means
from fdsel.calibration.final_models import tuning_rows
from fdsel.calibration.pretreatment import Pretreated
from fdsel.calibration.process_models import rotated_process
from fdsel.curves.cubes import map_rows
from fdsel.numerics.arrays import Array, Indices, varies
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.ridge import ScoredModel
from fdsel.numerics.threads import thread_map

_LINEAR_COMPONENTS, _CURVED_COMPONENTS = 100, 40
_FOLDS = 3


def _processes(scores: Array, known: Targets) -> list[GaussianProcess]:
    """A sparse process on principal component scores, and the rotated one made from it."""
    Y, noise, rows = known.Y, known.noise, tuning_rows(len(scores))
    plain = tune_process(
        scores,
        Y,
        np.ones(scores.shape[1]),
        whitening=0.5,
        components=_CURVED_COMPONENTS,
        tuning_rows=rows,
        noise=noise,
    ).sparse(len(Y))
    return [plain, rotated_process(plain, scores, Y, rows, noise, sparse=True)[0]]


def stacking_weights(errors: Array) -> Array:
    """The weights of least squared error that are not negative and sum to 1 (Breiman 1996).

    Each row of `errors` holds one model's held-out errors.
    """
    columns = errors.reshape(len(errors), -1).T
    system = np.vstack([columns / (np.linalg.norm(columns) or 1.0), np.ones(len(errors))])
    weights = nnls(system, np.r_[np.zeros(len(columns)), 1.0])[0]
    return weights / weights.sum()


def with_every_sample(
    distillation: DistillationSet, rows: Indices, errors: Array, n_jobs: int | None
) -> tuple[Ensemble, Array]:
    """The ensemble with those processes added, and its held-out errors for `rows`.

    `errors` are those of the ensemble as it is.
    """
    ensemble, data, Y = distillation.ensemble, distillation.data, distillation.target.Y
    pretreatment = next(iter(ensemble.pretreatment_weights()))
    some = distillation.seen(pretreatment)[: len(distillation.rows)]
    center = some.mean(axis=0)
    axes = principal_axes(some - center, _LINEAR_COMPONENTS)[0]
    scores = map_rows(lambda x: (Pretreated(x)(pretreatment) - center) @ axes, data.values)
    ranks = ranked_samples(data)
    design = design_of_means(ranks, data.design, len(Y))
    means, Y_means = (sample_means(x, ranks, data.design, len(Y)) for x in (scores, Y))
    known = Targets(Y_means, 1 / design.row_weights)
    splits = design.splits(known.Y, _FOLDS, np.random.default_rng(0))
    trains = [np.arange(len(means)), *(train for train, _ in splits)]
    if any(len(train) < 3 or not varies(means[train]).any() for train in trains):
        return ensemble, errors
    final, *refits = thread_map(lambda x: _processes(means[x], known.take(x)), trains, n_jobs)

    def base_model(k: int) -> BaseModel:
        held_out, line = errors.copy(), final[k].line
        for refit, (_, samples) in zip(refits, splits, strict=True):
            if (held := np.isin(ranks[rows], samples)).any():
                held_out[held] = Y[rows[held]] - refit[k].predict(scores[rows[held]])
        line = LinearModel(center + axes @ line.center, axes @ line.slopes, line.level)
        model = replace(final[k], line=line, projection=axes @ final[k].projection)
        fit = ScoredModel(model, np.nan, held_out, np.ones(len(rows)), held_out)
        return BaseModel((pretreatment,), slice(None), fit, holds_samples=False)

    added = [base_model(k) for k in range(len(final))]
    each = np.array([errors, *(base.fit.cv for base in added)])
    weights = stacking_weights(each * np.sqrt(data.design.row_weights[rows])[:, None])
    weights[weights <= LEAST_WEIGHT * weights.max()] = 0
    votes = np.r_[weights[0] * ensemble.weights, weights[1:]] / weights.sum()
    members = [*ensemble.base_models, *added]
    joined = replace(ensemble, base_models=list(compress(members, votes)), weights=votes[votes > 0])
    return joined, np.tensordot(weights / weights.sum(), each, 1)
