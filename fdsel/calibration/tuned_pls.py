"""Full-spectrum PLS, tuned by cross-validation. It is the baseline of every validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.calibration.pretreatment import Pretreated, Pretreatment, candidate_pretreatments
from fdsel.calibration.spikes import has_spikes
from fdsel.curves.ranges import allowed_points
from fdsel.curves.response import Response
from fdsel.estimator.nested import curve_option
from fdsel.fitting.conformal import HeldOut
from fdsel.numerics.arrays import (
    Array,
    Indices,
    center_and_scale,
    mask_of,
    one_hot,
    spread_rows,
    unit_spread,
)
from fdsel.numerics.regression.pls import pls_path
from fdsel.preprocessing.despike import Despike
from fdsel.study.design import Split, StudyDesign

MOST_COMPONENTS = 25
_TUNING_ROWS = 2000


def _nested_classes(scores: Array, codes: Indices, new: Array, count: int) -> Indices:
    """(components + 1, rows of `new`): by discriminants with equal priors on the first scores.

    Whitening by a Cholesky factor lets each further score just add a term to the logits.
    """
    indicators = one_hot(codes, count)
    means = indicators.T @ scores / np.maximum(indicators.sum(axis=0), 1)[:, None]
    within = scores - means[codes]
    spread = within.T @ within / max(1, len(codes) - count)
    spread += 1e-4 / len(codes) * np.eye(len(spread))
    whitening = np.linalg.inv(np.linalg.cholesky(spread))
    centers, at = (whitening @ means.T)[:, None], (whitening @ new.T)[:, :, None]
    start = np.broadcast_to(np.where(indicators.any(axis=0), 0, -np.inf), (1, len(new), count))
    return np.cumsum(np.vstack([start, centers * (at - centers / 2)]), axis=0).argmax(axis=2)


def _predictions(
    X: Array, response: Response, weights: Array, splits: list[Split], depth: int
) -> Array:
    """(depth, each split's held-out rows in turn): with 1, 2, ... components."""
    X = unit_spread(X)[0]
    if len(splits) > 1 and X.shape[1] > 2 * len(X):  # PLS does not change under a rotation
        X = np.asarray(np.linalg.qr(X.T, mode="r")).T
    trained = np.array([mask_of(train, len(X)) for train, _ in splits], np.float64)[:, :, None]
    Y, trained = trained * response.columns(), trained * weights[:, None]
    shares, roots = trained.mT / trained.sum(axis=1, keepdims=True), np.sqrt(trained)
    if response.classes is not None:  # a rare class shapes the components too
        Y /= np.sqrt(np.maximum(Y.sum(axis=1, keepdims=True), 1))
    centers, levels = shares @ X, shares @ Y
    path, predicted = pls_path(X, roots * (Y - levels), depth, roots.mT), []
    for k, (train, held) in enumerate(splits):
        scores = (X[held] - centers[k]) @ path.rotations[k]
        if response.classes is None:
            steps = np.vstack([np.full(len(held), levels[k, 0, 0]), scores.T * path.slopes[k]])
            predicted.append(np.cumsum(steps, axis=0))
        else:
            known = (X[train] - centers[k]) @ path.rotations[k], response.values[train]
            predicted.append(_nested_classes(*known, scores, len(response.classes)))
    return np.hstack(predicted)[np.minimum(np.arange(1, depth + 1), path.slopes.shape[1])]


def _loss(predicted: Array, response: Response, weights: Array, rows: Indices) -> Array:
    """Of each row of `predicted`: the squared error, or the mistakes with classes weighed alike."""
    truth = response.values[rows]
    if response.classes is None:
        return (predicted - truth) ** 2 @ weights[rows]
    return (predicted != truth) @ (weights[rows] / np.bincount(response.values, weights)[truth])


class Tuning(NamedTuple):
    """The best pretreatment and depth, the loss of every pair, and the best one's predictions."""

    pretreatment: Pretreatment
    depth: int
    losses: Array
    held_out: HeldOut


@dataclass(frozen=True)
class TunedPLS:
    """The pretreatments to try, each with up to `most` components or a `fixed` number."""

    pretreatments: list[Pretreatment]
    most: int = MOST_COMPONENTS
    fixed: int | None = None

    @classmethod
    def beside(cls, model: BaseEstimator, axis: Array) -> "TunedPLS":
        """For spectra on `axis`, without the ranges that `model` excludes."""
        allowed = allowed_points(
            axis, curve_option(model, "exclude"), curve_option(model, "ranges")
        )
        return cls(candidate_pretreatments(axis, allowed))

    def depths(self, losses: Array) -> Indices:
        """The number of components for each pretreatment, from the `losses` of a `Tuning`."""
        best = losses.round(12).argmin(axis=1) + 1
        return best if self.fixed is None else np.full_like(best, self.fixed)

    def tune(self, values: Array, response: Response, design: StudyDesign) -> Tuning:
        """By repeated five-fold cross-validation."""
        depth = max(self.fixed or 1, min(self.most, design.n_samples // 3))
        rows, rng = spread_rows(len(values), _TUNING_ROWS), np.random.default_rng(0)
        response, design = response.take(rows), design.take(rows)
        repeats = 3 if len(rows) < 150 and design.order is None else 1  # small folds are noisy
        splits = [split for _ in range(repeats) for split in design.splits(response, 5, rng)]
        splits = [(train, held) for train, held in splits if len(train)]
        tested = np.concatenate([np.empty(0, np.intp), *(held for _, held in splits)])
        predicted = np.zeros((len(self.pretreatments), depth, len(tested)), response.values.dtype)
        for candidate, X in zip(
            predicted, map(Pretreated(values[rows]), self.pretreatments), strict=True
        ):
            candidate[:] = (
                _predictions(X, response, design.row_weights, splits, depth) if splits else 0
            )
        losses = _loss(predicted, response, design.row_weights, tested) / max(1, len(tested))
        depths = self.depths(losses)
        best = int(losses[np.arange(len(losses)), depths - 1].round(12).argmin())
        once = np.unique(tested, return_index=True)[1]
        held = HeldOut(rows[tested[once]], predicted[best, depths[best] - 1, once])
        return Tuning(self.pretreatments[best], int(depths[best]), losses, held)

    def fit_predict(
        self, values: Array, response: Response, design: StudyDesign, new: Array
    ) -> Array:
        """Tune on the training rows alone, and predict numbers or class codes for `new`."""
        return self.run(values, response, design, new)[0]

    def run(
        self, values: Array, response: Response, design: StudyDesign, new: Array
    ) -> tuple[Array, tuple[str, int]]:
        """The same, with the chosen pretreatment and number of components."""
        axis, allowed, *_ = self.pretreatments[0].filter.arguments
        if spiked := has_spikes(values, response, axis, allowed):
            values, new = map(Despike().step_for(values, axis, allowed).apply, (values, new))
        center, scale = center_and_scale(response.values)
        if numeric := response.classes is None:
            response = Response((response.values - center) / scale)
        pretreatment, depth, *_ = self.tune(values, response, design)
        pretreatment = pretreatment.at()
        X = np.vstack([Pretreated(values)(pretreatment), Pretreated(new)(pretreatment)])
        train, held = np.split(np.arange(len(X)), [len(values)])
        padded = np.r_[train, np.zeros_like(held)]  # the references of `new` are not read
        known = response.take(padded), design.row_weights[padded]
        predicted = _predictions(X, *known, [(train, held)], depth)[-1]
        settings = ("despiking, then " * bool(spiked) + str(pretreatment), depth)
        return center + scale * predicted if numeric else predicted, settings
