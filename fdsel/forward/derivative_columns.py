"""A curve and its derivatives as separate candidates."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import TransformerMixin

from fdsel.curves.covariates import is_mixed, named_columns
from fdsel.curves.estimator import CurveEstimator, require_fitted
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

    def __init__(
        self,
        *,
        column: Hashable = "spectrum",
        orders: Sequence[int] = (0, 1, 2),
        argvals: Any = None,
    ) -> None:
        self.column = column
        self.orders = orders
        self.argvals = argvals

    def _split(self, X: Any) -> tuple[Any, dict[Any, Any]]:
        others = dict(named_columns(X).items()) if is_mixed(X) else {}
        numbers_only = isinstance(X, pd.DataFrame) and self.column not in others
        if not others or numbers_only:
            return X, {}
        if self.column not in others:
            raise ValueError(
                f"X has no column {self.column!r}. Set column to the name of the curves."
            )
        return others.pop(self.column), others

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Remember the axis. `y` and `groups` are ignored."""
        curves = self._fit_curves(self._split(X)[0])
        self.derivatives_ = [Derivative(order=k).fit(curves) if k else None for k in self.orders]
        return self

    def transform(self, X: Any) -> dict[Any, Any]:
        """The candidates, by name."""
        require_fitted(self, "derivatives_")
        given, others = self._split(X)
        curves = self._new_curves(given)
        frame, found = pd.DataFrame(curves.values, curves.samples, curves.axis), {}
        for order, step in zip(self.orders, self.derivatives_, strict=True):
            name = f"{self.column}_d{order}" if order else self.column
            found[name] = step.transform(frame) if step else frame
        if clash := [name for name in found if name in others]:
            raise ValueError(f"X already has a column {clash[0]!r}. Rename it.")
        return found | others
