"""Other libraries' models on the selected points."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fdsel.curves.extras import import_extra
from fdsel.curves.response import Response
from fdsel.curves.types import Model
from fdsel.fitting.conformal import HeldOut
from fdsel.fitting.refits import predict_in_folds
from fdsel.numerics.arrays import Array, Indices, center_and_scale, one_hot
from fdsel.prediction.heads import ClassHead, NumberHead
from fdsel.prediction.transform import Transform
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import heavy_rows


@dataclass(frozen=True)
class ForeignFunction:
    """An estimator fitted on standardised points, since a derivative's units are often tiny.

    It is code and not data, so a recipe that holds one cannot be saved.
    """

    estimator: Model
    center: Array
    scale: Array
    classes: int = 0

    def predict(self, X: Array) -> Array:
        """The expected response, or the class probabilities."""
        scaled = (X - self.center) / self.scale
        if not self.classes:
            return np.reshape(self.estimator.predict(scaled), (-1, 1))
        if hasattr(self.estimator, "predict_proba"):
            scores = np.zeros((len(X), self.classes))  # it may never have seen a very light class
            known = getattr(self.estimator, "classes_", slice(None))
            scores[:, known] = self.estimator.predict_proba(scaled)
            return scores
        return one_hot(self.estimator.predict(scaled), self.classes)


def _fitted(estimator: Model, X: Array, y: Array, design: StudyDesign) -> Model:
    """Under the design's weights; one that takes none is fitted on the heavy rows."""
    for name in ("sample_weight", "weights"):
        if design.weights is not None and has_fit_parameter(estimator, name):
            return estimator.fit(X, y, **{name: design.row_weights})
    rows = heavy_rows(design.weights, design.ranks)
    return estimator.fit(X[rows], y[rows])


def class_head(
    estimator: Model, points: Array, response: Response, design: StudyDesign
) -> tuple[ClassHead, HeldOut]:
    """Fit a copy of a scikit-learn classifier."""
    center, scale = center_and_scale(points)
    scaled, y = (points - center) / scale, response.values
    fitted = _fitted(clone(estimator), scaled, y, design)

    def predict(train: Indices, held: Indices) -> Indices:
        with suppress(ValueError):  # a fold may hold too few of a class for this estimator
            return _fitted(clone(estimator), scaled[train], y[train], design.take(train)).predict(
                scaled[held]
            )
        return np.full(len(held), -1)

    predicted = predict_in_folds(predict, Response(y), design)[:, 0]
    classes = np.asarray(response.classes)
    function = ForeignFunction(fitted, center, scale, len(classes))
    return ClassHead(function, points.shape[1], classes, None), HeldOut(
        np.arange(len(y)), predicted
    )


def number_head(
    estimator: Model | str,
    points: Array,
    response: Response,
    design: StudyDesign,
    constraints: str | None,
) -> tuple[NumberHead, HeldOut]:
    """Fit a copy of a scikit-learn regressor, or a tuned pygam model for "pygam"."""
    center, scale = center_and_scale(points)
    scaled, y = (points - center) / scale, response.values
    if isinstance(estimator, str):
        pygam = import_extra("pygam", "pygam")
        shape = {"n_splines": 8, "constraints": [constraints] * points.shape[1]}
        final = pygam.LinearGAM(**shape).gridsearch(scaled, y, design.weights, progress=False)
        fresh = partial(pygam.LinearGAM, lam=final.lam, **shape)
    else:
        fresh = partial(clone, estimator)
        final = _fitted(fresh(), scaled, y, design)

    def predict(train: Indices, held: Indices) -> Array:
        return _fitted(fresh(), scaled[train], y[train], design.take(train)).predict(scaled[held])

    predicted = predict_in_folds(predict, response, design)[:, 0]
    head = NumberHead(ForeignFunction(final, center, scale), points.shape[1], Transform())
    return head, HeldOut(np.arange(len(y)), predicted)
