"""The rival: tuned full-spectrum PLS."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.calibration.final_models import fit_discriminant
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.curves.ranges import allowed_points
from fdsel.curves.response import Response
from fdsel.estimator.routing import curve_option
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, unit_spread
from fdsel.numerics.regression.pls import pls_path
from fdsel.study.design import StudyDesign

_MOST_COMPONENTS = 25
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
        return ((predicted - truth) ** 2).sum(axis=1)
    return (predicted != truth) @ (1 / np.bincount(response.values)[truth])


@dataclass(frozen=True)
class TunedPLS:
    """The candidate pretreatments of one axis: the same as `LMDCRegressorCV` tries."""

    views: list[View]

    @classmethod
    def beside(cls, model: BaseEstimator, axis: Array) -> "TunedPLS":
        """For spectra on `axis`, without the ranges that `model` excludes."""
        allowed = allowed_points(axis, curve_option(model, "exclude"))
        return cls(candidate_views(axis, allowed))

    def _tune(self, values: Array, response: Response, design: StudyDesign) -> tuple[View, int]:
        depth = max(1, min(_MOST_COMPONENTS, len(values) // 3))
        rows, rng = spread_rows(len(values), _TUNING_ROWS), np.random.default_rng(0)
        response, design = response.take(rows), design.take(rows)
        repeats = 3 if len(rows) < 150 and design.order is None else 1  # small folds are noisy
        splits = [split for _ in range(repeats) for split in design.splits(response, 5, rng)]
        losses = np.zeros((len(self.views), depth))
        for loss, view in zip(losses, self.views, strict=True):
            X = view.apply(values[rows])
            for train, held in (split for split in splits if len(split[0])):
                predicted = _predictions(X[train], response.take(train), X[held], depth)
                loss += _loss(predicted, response, held)
        best, last = np.unravel_index(losses.argmin(), losses.shape)
        return self.views[best], int(last) + 1

    def fit_predict(
        self, values: Array, response: Response, design: StudyDesign, new: Array
    ) -> Array:
        """Tune on the training rows alone, and predict numbers or class codes for `new`."""
        center, scale = center_and_scale(response.values)
        if numeric := response.classes is None:
            response = Response((response.values - center) / scale)
        view, depth = self._tune(values, response, design)
        predicted = _predictions(view.apply(values), response, view.apply(new), depth)[-1]
        return center + scale * predicted if numeric else predicted
