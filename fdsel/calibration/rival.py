"""The rival: tuned full-spectrum PLS."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.calibration.final_models import fit_discriminant
from fdsel.calibration.pretreatment import View, Viewed, candidate_views
from fdsel.curves.ranges import allowed_points
from fdsel.curves.response import Response
from fdsel.estimator.routing import curve_option
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, unit_spread
from fdsel.numerics.regression.pls import pls_path
from fdsel.prediction.conformal import HeldOut
from fdsel.study.design import StudyDesign

MOST_COMPONENTS = 25
# Tuning has seen every row, which flatters the held-out errors as so many fitted parameters would.
TUNING_FREEDOM = 8
_TUNING_ROWS = 2000


def _predictions(X: Array, response: Response, new: Array, depth: int) -> Array:
    """(depth, rows of `new`): with 1, 2, ... components; for classes, by LDA on the scores."""
    Y, (centered, scale) = response.columns(), unit_spread(X)
    if response.classes is not None:
        Y = Y / np.sqrt(np.maximum(Y.sum(axis=0), 1))  # a rare class shapes the components too
    path = pls_path(centered, Y - Y.mean(axis=0), depth)
    scores = (new - X.mean(axis=0)) / scale @ path.rotations
    sizes = np.minimum(np.arange(1, depth + 1), len(path.slopes))
    if response.classes is None:
        steps = np.column_stack([np.full(len(new), Y.mean()), scores * path.slopes[:, 0]])
        return np.cumsum(steps, axis=1).T[sizes]
    root, count = np.sqrt(len(X)), len(response.classes)
    members = np.bincount(response.values, minlength=count)
    priors = np.where(members > 0, np.log(np.maximum(members, 1)), np.inf)
    rules = (fit_discriminant(root * path.scores[:, :k], response.values, count) for k in sizes)
    return np.array(
        [
            (rule.predict(root * scores[:, :k]) - priors).argmax(axis=1)
            for rule, k in zip(rules, sizes, strict=True)
        ]
    )


def _loss(predicted: Array, response: Response, rows: Array) -> Array:
    """Of each row of `predicted`: the squared error, or the mistakes with classes weighed alike."""
    truth = response.values[rows]
    if response.classes is None:
        return ((predicted - truth) ** 2).sum(axis=-1)
    return (predicted != truth) @ (1 / np.bincount(response.values)[truth])


class Tuning(NamedTuple):
    """The best view and depth, the mean loss of every pair, and the best one's predictions."""

    view: View
    depth: int
    losses: Array
    held_out: HeldOut


@dataclass(frozen=True)
class TunedPLS:
    """The candidate pretreatments of one axis: the same as `LMDCRegressorCV` tries."""

    views: list[View]
    most: int = MOST_COMPONENTS

    @classmethod
    def beside(cls, model: BaseEstimator, axis: Array) -> "TunedPLS":
        """For spectra on `axis`, without the ranges that `model` excludes."""
        allowed = allowed_points(axis, curve_option(model, "exclude"))
        return cls(candidate_views(axis, allowed))

    def tune(self, values: Array, response: Response, design: StudyDesign) -> Tuning:
        """By repeated five-fold cross-validation."""
        depth = max(1, min(self.most, len(values) // 3))
        rows, rng = spread_rows(len(values), _TUNING_ROWS), np.random.default_rng(0)
        response, design = response.take(rows), design.take(rows)
        repeats = 3 if len(rows) < 150 and design.order is None else 1  # small folds are noisy
        splits = [split for _ in range(repeats) for split in design.splits(response, 5, rng)]
        splits = [(train, held) for train, held in splits if len(train)]
        tested = np.concatenate([np.empty(0, np.intp), *(held for _, held in splits)])
        predicted = np.zeros((len(self.views), depth, len(tested)), response.values.dtype)
        for own, X in zip(predicted, map(Viewed(values[rows]), self.views), strict=True):
            parts = [_predictions(X[a], response.take(a), X[b], depth) for a, b in splits]
            own[:] = np.hstack([own[:, :0], *parts])
        losses = _loss(predicted, response, tested) / max(1, len(tested))
        best, last = np.unravel_index(losses.round(12).argmin(), losses.shape)
        once = np.unique(tested, return_index=True)[1]
        held = HeldOut(rows[tested[once]], predicted[best, last, once])
        return Tuning(self.views[best], int(last) + 1, losses, held)

    def fit_predict(
        self, values: Array, response: Response, design: StudyDesign, new: Array
    ) -> Array:
        """Tune on the training rows alone, and predict numbers or class codes for `new`."""
        center, scale = center_and_scale(response.values)
        if numeric := response.classes is None:
            response = Response((response.values - center) / scale)
        view, depth, *_ = self.tune(values, response, design)
        predicted = _predictions(Viewed(values)(view), response, Viewed(new)(view), depth)[-1]
        return center + scale * predicted if numeric else predicted
