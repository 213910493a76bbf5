"""What the additive models on a table of covariates share."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth
from fdsel.additive.heads import additive_head
from fdsel.additive.table import TrainingTable
from fdsel.curves.labels import near_matches
from fdsel.curves.types import Data, Values
from fdsel.estimator.base import Estimator
from fdsel.estimator.predictors import Predicts, Regressor
from fdsel.numerics.arrays import Array
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.effects import effect, effect_table
from fdsel.prediction.finish import Training, finish
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.predict import standard_error
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.terms import CyclicTerm


def table_recipe(
    table: TrainingTable,
    used: list[int],
    growth: Growth,
    class_weight: ClassWeight,
    *,
    retune: bool = False,
) -> Recipe:
    """`used` are the positions of the covariates behind the model's parts, in order.

    `retune` is as for `additive_head`.
    """
    items, inputs, parts = [], [], growth.model.parts
    for k in used:
        column, values = table.scans[k].column, table.scans[k].values
        levels = np.unique(table.covariates[k].values) if column.kind == "factor" else None
        items.append(
            Input(column.name, column.kind, column.layout, levels, filling=table.fillings[k])
        )
        if levels is not None:
            values = np.searchsorted(levels, values).astype(np.float64)
        inputs.append(values.reshape(len(values), -1))
    features = tuple(
        Features(k, () if part.scores is None else (part.scores,)) for k, part in enumerate(parts)
    )
    design = table.samples.design
    head, errors = additive_head(growth, table.response, design, class_weight, retune=retune)
    bare = Recipe(Inputs(tuple(items), True, table.names, table.named), features, (head,))
    inputs, edges = inputs or [np.zeros((len(table.samples.scans), 1))], bare.edges
    if isinstance(errors, HeldOut) and (codes := table.samples.averaged) is not None:
        # The model was fitted on means, but a new sample may be a single scan.
        fitted, predicted = growth.model.mean(growth.design), head.mean(bare.matrix(inputs))[:, 0]
        if growth.model.family == "classes":
            predicted = errors.predicted[codes]
        elif growth.model.family == "gaussian":
            predicted += (errors.predicted - fitted)[codes]
        else:
            predicted *= (errors.predicted / fitted)[codes]
        variance = None if errors.variance is None else errors.variance[codes]
        errors = HeldOut(np.arange(len(codes)), predicted, variance)
    scores = [j for k, p in enumerate(parts) if p.scores for j in range(edges[k], edges[k + 1])]
    scalars = [
        edges[k]
        for k, item in enumerate(items)
        if item.kind == "scalar" and not isinstance(parts[k].terms[0], CyclicTerm)
    ]
    training = Training(
        inputs, table.observed.values, table.samples.scans, table.outliers.references
    )
    return finish(bare, training, errors, scores, scalars)


class TableModel(Predicts, Estimator):
    """An additive model with one input, and one span of features, per covariate."""

    def _by_covariate(self, X: Data) -> tuple[dict[Hashable, tuple[Array, slice]], pd.Index]:
        recipe = self._recipe
        tables = read_inputs(recipe, X, type(self).__name__).tables()
        features, found = recipe.matrix(tables), {}
        for k, item in enumerate(recipe.layout.items):
            span = slice(recipe.edges[k], recipe.edges[k + 1])
            found[item.name] = (features[:, span], span)
        return found, X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(features))

    def partial_effect(self, X: Data, term: Hashable, *, level: float = 0.95) -> pd.DataFrame:
        """One covariate's `effect` on the link over its range in X, with `lower` and `upper`.

        Past two classes there is a column per class and no band.
        """
        names = list(found := self._by_covariate(X)[0])
        if term not in names:
            raise ValueError(f"{term!r} is not in the model. {near_matches(term, names, 'terms')}")
        source = self.recipe_.layout.items[names.index(term)]
        return effect_table(self.recipe_.heads[0], *found[term], level, source)

    def contributions(self, X: Data) -> pd.DataFrame:
        """Each covariate's part of the prediction, on the scale of the link.

        The parts average 0 over the training rows. Past two classes there is a column for each
        covariate and class.
        """
        (found, index), classes = self._by_covariate(X), self.recipe_.classes
        effects = [effect(self.recipe_.heads[0], *own) for own in found.values()]
        labels = pd.Index(list(found), tupleize_cols=False)
        if classes is not None and len(classes) > 2:
            labels = pd.MultiIndex.from_product([labels, classes])
        return pd.DataFrame(np.hstack([np.empty((len(index), 0)), *effects]), index, labels)


class TableRegressor(Regressor):
    """Adds the standard error to `predict`."""

    def predict(self, X: Data, return_std: bool = False) -> "Values | tuple[Values, Values]":
        """The expected response; with `return_std`, also its standard error."""
        mean = super().predict(X)
        return (mean, standard_error(self._recipe, X, type(self).__name__)) if return_std else mean
