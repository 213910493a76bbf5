"""The base of every estimator that takes curves."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fdsel.curves.convert import curves_like, features_like
from fdsel.curves.cubes import map_cube, map_rows
from fdsel.curves.layout import Layout, align
from fdsel.curves.read import Curves, axis_dimension, is_mapped, read_curves, read_layout
from fdsel.curves.response import check_samples
from fdsel.numerics.arrays import Array


def require_fitted(estimator: Any, attribute: str) -> None:
    """Refuse an estimator that has not been fitted."""
    if not hasattr(estimator, attribute):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


class CurveEstimator(BaseEstimator):
    """Reads curves once, remembers their axis, and holds later curves to it."""

    argvals: Any
    _columns_are_an_axis = True

    def _remember(self, layout: Layout) -> None:
        self.layout_ = layout
        self.n_features_in_ = len(layout.axis)
        self.__dict__.pop("feature_names_in_", None)
        if layout.names is not None:
            self.feature_names_in_ = layout.feature_names()

    def _fit_curves(self, X: Any, min_samples: int = 1) -> Curves:
        curves = read_curves(X, self.argvals, strict=self._columns_are_an_axis)
        check_samples(len(curves.values), min_samples, type(self).__name__)
        self._remember(curves.layout)
        return curves

    def _new_curves(self, X: Any) -> Curves:
        require_fitted(self, "layout_")
        owner = type(self).__name__
        return read_curves(X, fitted=self.layout_, owner=owner, strict=self._columns_are_an_axis)

    def _cube_layout(self, X: Any) -> Layout:
        require_fitted(self, "layout_")
        layout = read_layout(X, axis_name=self.layout_.axis_name)
        return align(layout, self.layout_, type(self).__name__)

    def _per_curve(
        self,
        X: Any,
        function: Callable[[Array], Array],
        output: tuple[str, Array] | None = None,
        cube_dtype: Any = np.float64,
    ) -> Any:
        """An array for a table of curves; a labelled image for a cube."""
        if is_mapped(X):
            return map_cube(X, self._cube_layout(X), function, output, cube_dtype)
        return map_rows(function, self._new_curves(X).values)

    def _features(
        self, X: Any, function: Callable[[Array], Array], name: str, labels: Array
    ) -> Any:
        """Features of each curve, labelled unless X is a bare array."""
        if is_mapped(X):
            return self._per_curve(X, function, (name, labels))
        curves = self._new_curves(X)
        values = function(curves.values)
        if self._wants_table():
            return pd.DataFrame(values, index=curves.samples)
        return features_like(X, curves, values, labels, name)

    def _wants_table(self) -> bool:
        """Whether `set_output` asked for a DataFrame. scikit-learn has no public way to tell."""
        own = getattr(self, "_sklearn_output_config", {})
        return bool(own.get("transform", get_config()["transform_output"]) != "default")

    def _input_names(self, input_features: Any) -> Array:
        require_fitted(self, "layout_")
        if input_features is None:
            return self.layout_.feature_names()
        names = np.asarray(input_features, dtype=object)
        if self.layout_.names is not None and names.tolist() != self.layout_.names:
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(names)}."
            )
        return names


class Supervised:
    """Tells scikit-learn that `fit` needs a response."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags


class CurveTransformer(TransformerMixin, CurveEstimator):
    """Turns curves into curves on the same axis."""

    def _apply(self, values: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Remember the axis of X. `y` and `groups` are ignored."""
        if is_mapped(X):
            self._remember(read_layout(X, self.argvals))
        else:
            self._fit_curves(X)
        return self

    def transform(self, X: Any) -> Any:
        """The treated curves, in the type that X has."""
        if is_mapped(X):
            layout = self._cube_layout(X)
            along = axis_dimension(X, layout.axis_name)

            def apply(values: Array) -> Array:
                return layout.to_input_order(self._apply(values))

            result = map_cube(X, layout, apply, (along, X[along].to_numpy()))
            return (result if along in X.coords else result.drop_vars(along)).transpose(*X.dims)
        curves = self._new_curves(X)
        values = map_rows(self._apply, curves.values)
        if self._wants_table():  # scikit-learn will label the columns in the order seen in fit
            return pd.DataFrame(self.layout_.to_input_order(values), index=curves.samples)
        return curves_like(X, curves, values)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The positions on the axis, as text."""
        return self._input_names(input_features)
