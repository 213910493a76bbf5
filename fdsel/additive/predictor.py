"""Prediction from an additive model on a table of covariates."""

import warnings
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from fdsel.additive.effects import effect_table
from fdsel.additive.model import AdditiveModel
from fdsel.additive.terms import FactorTerm
from fdsel.curves.covariates import Column, Covariate, TableEstimator
from fdsel.curves.estimator import require_fitted
from fdsel.curves.labels import list_some, near_matches
from fdsel.curves.options import check_range
from fdsel.numerics.arrays import Array


class AdditivePredictor(TableEstimator):
    """What every additive model on a table can tell. `columns_` has one entry per term."""

    model_: AdditiveModel
    columns_: list[Column]

    def _inputs(self, X: Any) -> tuple[list[Array], int]:
        require_fitted(self, "model_")
        inputs, n = self._new_table(X, self.columns_)
        for column, term, x in zip(self.columns_, self.model_.terms, inputs, strict=True):
            if isinstance(term, FactorTerm) and len(unseen := np.setdiff1d(x, term.levels)):
                warnings.warn(
                    f"Column {column.name!r} has the level(s) {list_some(unseen)}, unseen in "
                    "training. They are predicted at the average effect.",
                    stacklevel=4,
                )
        return inputs, n

    def _mean(self, X: Any) -> Array:
        inputs, n = self._inputs(X)
        return self.model_.mean(self.model_.design(inputs, n))

    def _check_names(self, option: str, names: Collection[Hashable]) -> None:
        if isinstance(names, str):
            raise TypeError(f"{option} must be a list of column names: write [{names!r}].")
        for name in names:
            if name not in self.names_in_:
                hint = near_matches(name, self.names_in_)
                raise ValueError(f"{option} names {name!r}, which is not a column of X. {hint}")

    def _check_periods(
        self, periods: Mapping[Hashable, float], covariates: list[Covariate]
    ) -> None:
        self._check_names("periods", periods)
        for column in (c.column for c in covariates if c.column.name in periods):
            check_range(f"The period of {column.name!r}", periods[column.name], 1e-300)
            if column.kind != "scalar":
                raise ValueError(f"periods names {column.name!r}, which is not a numeric column.")

    def partial_effect(self, X: Any, term: Hashable, *, level: float = 0.95) -> pd.DataFrame:
        """One covariate's `effect` on the link over its range in X, with `lower` and `upper`.

        Past two classes there is a column per class and no band.
        """
        inputs, names = self._inputs(X)[0], [column.name for column in self.columns_]
        if term not in names:
            raise ValueError(f"{term!r} is not in the model. {near_matches(term, names, 'terms')}")
        k = names.index(term)
        return effect_table(self.model_, k, inputs[k], level, getattr(self, "classes_", None))

    def contributions(self, X: Any) -> pd.DataFrame:
        """Each covariate's part of the prediction, on the scale of the link.

        The parts average 0 over the training rows. Past two classes there is a column for each
        covariate and class.
        """
        inputs, n = self._inputs(X)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(n)
        effects = [self.model_.effect(k, x) for k, x in enumerate(inputs)]
        labels: Any = [column.name for column in self.columns_]
        if len(self.model_.fit.coefficients) > 1:
            labels = pd.MultiIndex.from_product([labels, self.classes_])
        return pd.DataFrame(np.column_stack([np.empty((n, 0)), *effects]), index, labels)


class AdditiveRegression(RegressorMixin, AdditivePredictor):
    """Predicts a number."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The expected response; with `return_std`, also its standard error."""
        inputs, n = self._inputs(X)
        design = self.model_.design(inputs, n)
        mean = self.model_.mean(design)
        if not return_std:
            return mean
        return mean, self.model_.link_error(design) * (
            mean if self.model_.family == "poisson" else 1
        )


class AdditiveClassification(ClassifierMixin, AdditivePredictor):
    """Predicts a class."""

    classes_: Array

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._mean(X)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        best = self._mean(X).argmax(axis=1)
        return self.classes_[best]
