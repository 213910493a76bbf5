"""The methods of a model that accepts or rejects samples."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin

from fdsel.curves.labels import list_some
from fdsel.curves.types import Data, Table, Values
from fdsel.estimator.predictors import BasePredictor
from fdsel.prediction import predict
from fdsel.prediction.reading import read_inputs


class IdentityPredictor(OutlierMixin, BasePredictor):
    """A novelty detector in scikit-learn's sense, whose recipe has class models for its head."""

    offset_ = -1.0
    _supervised = False

    def predict(self, X: Data) -> Values:
        """1 where some class accepts the sample, and -1 where none does; for a cube, an image."""
        return super().predict(X)

    def score_samples(self, X: Data) -> Values:
        """Minus the distance from the nearest class, over its limit."""
        return -predict.class_distance(self._recipe, X, type(self).__name__)

    def decision_function(self, X: Data) -> Values:
        """1 less the distance from the nearest class over its limit, so positive inside."""
        return self.score_samples(X) - self.offset_

    def predict_table(self, X: Data, *, level: float = 0.95, unknown: str | None = None) -> Table:
        """The decision on each sample, with its reason; for an image cube, a Dataset of images.

        Returns:
            `prediction`, which is the nearest class that accepts the sample, or else "rejected" or
            the label `unknown`; `accepted`, `reason` and `pvalue`; the `distance` over its limit,
            whose square is `t2` + `q`; where a rejected sample `differs_at` most; and the flags.
            A library adds the `nearest` class, the count of `matches`, and each class's p-value.
        """
        return predict.predict_table(self._recipe, X, level, type(self).__name__, unknown=unknown)

    def contributions(self, X: Data, label: Hashable | None = None) -> pd.DataFrame:
        """Where along the axis each sample differs from the class `label`, or from its nearest.

        A row has a column for each band, and adds up to the sample's squared `distance`.
        """
        recipe = self._recipe
        reading, head = read_inputs(recipe, X, type(self).__name__), recipe.identity
        assert head is not None
        distances = head.mean(features := recipe.matrix(reading.tables()))
        codes, classes = distances.argmin(axis=1), head.classes.tolist()
        if label is not None:
            if label not in classes:
                raise ValueError(f"label must be one of {list_some(classes)}; got {label!r}.")
            codes[:] = classes.index(label)
        squares = np.take_along_axis(distances, codes[:, None], axis=1) ** 2
        return pd.DataFrame(
            squares * head.shares(features, codes)[1], reading.samples, head.positions
        )
