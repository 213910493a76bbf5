"""What the additive models on a table of covariates share."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fdsel.curves.labels import near_matches
from fdsel.curves.types import Data, Values
from fdsel.estimator.predictors import BasePredictor, Regressor
from fdsel.numerics.arrays import Array
from fdsel.prediction.effects import effect, effect_table
from fdsel.prediction.predict import standard_error
from fdsel.prediction.reading import read_inputs


class TableModel(BasePredictor):
    """An additive model with one input, and one span of features, per covariate."""

    def _by_covariate(self, X: Data) -> tuple[dict[Hashable, tuple[Array, slice]], pd.Index]:
        recipe = self._recipe
        tables = read_inputs(recipe, X, type(self).__name__).tables()
        features, parts = recipe.matrix(tables), {}
        for k, item in enumerate(recipe.layout.items):
            span = slice(recipe.edges[k], recipe.edges[k + 1])
            parts[item.name] = (features[:, span], span)
        return parts, X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(features))

    def partial_effect(self, X: Data, term: Hashable, *, level: float = 0.95) -> pd.DataFrame:
        """One covariate's `effect` on the link over its range in X, with `lower` and `upper`.

        Past two classes there is a column per class and no band. For a curve as the response, there
        is a row for each value and point, and the band is pointwise.
        """
        names = list(parts := self._by_covariate(X)[0])
        if term not in names:
            raise ValueError(f"{term!r} is not in the model. {near_matches(term, names, 'terms')}")
        source = self.recipe_.layout.items[names.index(term)]
        return effect_table(self.recipe_.heads[0], *parts[term], level, source)

    def contributions(self, X: Data) -> pd.DataFrame:
        """Each covariate's part of the prediction, on the scale of the link.

        The parts average 0 over the training rows. Past two classes there is a column for each
        covariate and class; for a curve as the response, for each covariate and point.
        """
        (parts, index), classes = self._by_covariate(X), self.recipe_.classes
        effects = [effect(self.recipe_.heads[0], *part) for part in parts.values()]
        labels = pd.Index(list(parts), tupleize_cols=False)
        if classes is not None and len(classes) > 2:
            labels = pd.MultiIndex.from_product([labels, classes])
        if (curve := self.recipe_.curve) is not None:
            labels = pd.MultiIndex.from_product([labels, curve.points])
        return pd.DataFrame(np.hstack([np.empty((len(index), 0)), *effects]), index, labels)


class TableRegressor(Regressor):
    """Adds the standard error to `predict`."""

    def predict(self, X: Data, return_std: bool = False) -> "Values | tuple[Values, Values]":
        """The expected response; with `return_std`, also its standard error."""
        mean = super().predict(X)
        return (mean, standard_error(self._recipe, X, type(self).__name__)) if return_std else mean
