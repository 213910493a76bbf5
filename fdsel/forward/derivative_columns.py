"""A curve and its derivatives as separate candidates."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import TransformerMixin

from fdsel.curves.covariates import is_mixed, named_columns
from fdsel.curves.types import Argvals, Data, Groups, Target
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.curves import CurveEstimator, transformer_recipe
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.steps import apply_steps
from fdsel.preprocessing.derivative import Derivative


class DerivativeColumns(TransformerMixin, CurveEstimator):
    """Offers forward selection a curve and its derivatives, inside a pipeline.

    X is curves, or mixed covariates that hold them in `column`. The result is a dict with
    `column`, `column_d1`, `column_d2` and so on, followed by the other covariates.

    Args:
        column: The name of the curves.
        orders: The derivatives to give; 0 is the curve as it is.
        argvals: The axis, where the curves are a bare array.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> list(DerivativeColumns().fit_transform(load_tecator().curves))
        ['spectrum', 'spectrum_d1', 'spectrum_d2']
    """

    _supervised = False

    def __init__(
        self,
        *,
        column: Hashable = "spectrum",
        orders: Sequence[int] = (0, 1, 2),
        argvals: Argvals = None,
    ) -> None:
        self.column = column
        self.orders = orders
        self.argvals = argvals

    def _split(self, X: Data) -> tuple[Any, dict[Any, Any]]:
        others = dict(named_columns(X).items()) if is_mixed(X) else {}
        numbers_only = isinstance(X, pd.DataFrame) and self.column not in others
        if not others or numbers_only:
            return X, {}
        if self.column not in others:
            raise ValueError(
                f"X has no column {self.column!r}. Set column to the name of the curves."
            )
        return others.pop(self.column), others

    def fit(self, X: Data, y: "Target | None" = None, groups: Groups = None) -> Self:
        """Remember the axis. `y` and `groups` are ignored."""
        curves = self._training_curves(self._split(X)[0])
        made = [
            Features(0, Derivative(order=k).fit(curves).recipe_.features[0].steps, True, name)
            if k
            else Features(0, (), True, self.column)
            for k, name in ((k, f"{self.column}_d{k}") for k in self.orders)
        ]
        layout = Inputs((Input(self.column, "curve", curves.layout),), table=True)
        adopt(self, transformer_recipe(layout, curves.values, *made))
        return self

    def transform(self, X: Data) -> dict[Any, Any]:
        """The candidates, by name."""
        require_fitted(self)
        given, others = self._split(X)
        curves = self._new_curves(given)
        found = {
            part.name: pd.DataFrame(
                apply_steps(part.steps, curves.values), curves.samples, curves.axis
            )
            for part in self.recipe_.features
        }
        if clash := [name for name in found if name in others]:
            raise ValueError(f"X already has a column {clash[0]!r}. Rename it.")
        return found | others
