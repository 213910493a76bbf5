"""The bases of the estimators that take curves."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import TransformerMixin

from fdsel.curves.convert import curves_like, features_like, unit_of_axis
from fdsel.curves.cubes import OUTPUT, map_pixels, map_rows, on_complete_rows
from fdsel.curves.layout import Layout, align
from fdsel.curves.read import (
    Curves,
    as_floats,
    axis_dimension,
    axis_name_in,
    is_mapped,
    read_curves,
    read_layout,
)
from fdsel.curves.response import check_samples
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.base import Estimator, adopt, require_fitted
from fdsel.fitting.limits import fit_scale
from fdsel.numerics.arrays import Array
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.prediction.steps import Step, apply_steps
from fdsel.study.effective_size import heavy_rows
from fdsel.study.weights import weighed_curves

if TYPE_CHECKING:
    import xarray as xr


def transformer_recipe(layout: Inputs, values: Array | None, *features: Features) -> Recipe:
    """It notes the size of the raw `values`, for a pipeline whose later steps never see them."""
    scales = () if values is None else (fit_scale(0, layout.items[0], values),)
    return Recipe(layout, features, (), Screen(scales))


def _on_pixels(recipe: Recipe, layout: Layout, reorder: bool, given: Array) -> Array:
    values = layout.to_ascending(as_floats(given))
    made = on_complete_rows(lambda rows: recipe.matrix([rows]), values)
    return layout.to_input_order(made) if reorder else made


class CurveEstimator(Estimator):
    """Reads curves at `fit`; a transformer holds later curves to their axis."""

    argvals: Argvals
    _columns_are_an_axis = True

    def _training_curves(self, X: CurvesLike, min_samples: int = 1) -> Curves:
        curves = read_curves(X, self.argvals, strict=self._columns_are_an_axis)
        check_samples(len(curves.values), min_samples, type(self).__name__)
        return curves

    def _new_curves(self, X: CurvesLike) -> Curves:
        require_fitted(self)
        owner = type(self).__name__
        return read_curves(X, fitted=self.layout_, owner=owner, strict=self._columns_are_an_axis)

    def _transform_cube(self, X: "xr.DataArray", reorder: bool) -> tuple["xr.DataArray", Hashable]:
        """The features of each pixel along `OUTPUT`, and the dimension that they replace."""
        recipe, fitted = self._recipe, self.layout_
        layout = align(
            read_layout(X, axis_name=axis_name_in(X, fitted)), fitted, type(self).__name__
        )
        along = axis_dimension(X, layout.axis_name)
        work = partial(_on_pixels, recipe, layout, reorder)
        return map_pixels(work, [(X, along)], recipe.edges[-1]), along

    def _features(self, X: CurvesLike, name: str, labels: Array) -> CurvesLike:
        """The recipe's features of each curve, labelled unless X is a bare array."""
        if is_mapped(X):
            image = self._transform_cube(X, False)[0]
            return image.rename({OUTPUT: name}).assign_coords({name: labels})
        curves = self._new_curves(X)
        values = self.recipe_.matrix([curves.values])
        if self._wants_table():
            return pd.DataFrame(values, index=curves.samples)
        return features_like(X, curves, values, labels, name)

    def _wants_table(self) -> bool:
        """Whether `set_output` asked for a DataFrame. scikit-learn has no public way to tell."""
        config = getattr(self, "_sklearn_output_config", {})
        return bool(config.get("transform", get_config()["transform_output"]) != "default")

    def _input_names(self, input_features: ArrayLike | None) -> Array:
        require_fitted(self)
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


class CurveTransformer(TransformerMixin, CurveEstimator):
    """Turns curves into curves on the same axis. A subclass gives the `_step`."""

    _supervised = False

    def _step(self, layout: Layout) -> Step:
        raise NotImplementedError

    def fit(self, X: CurvesLike, y: "Target | None" = None, groups: Groups = None) -> Self:
        """Fit to the axis of X. `y` and `groups` are ignored."""
        if is_mapped(X):
            layout, values = read_layout(X, self.argvals), None
        else:
            curves = self._training_curves(X)
            layout, values = curves.layout, curves.values
        return self._adopt_steps((self._step(layout),), layout, values)

    def _adopt_steps(self, steps: tuple[Step, ...], layout: Layout, values: Array | None) -> Self:
        adopt(self, transformer_recipe(Inputs.of_curves(layout), values, self._features_of(steps)))
        return self

    def _features_of(self, steps: tuple[Step, ...]) -> Features:
        return Features(0, steps, curves=True)

    def transform(self, X: Any) -> CurvesLike:
        """The treated curves, in the type that X has."""
        if is_mapped(X):
            image, along = self._transform_cube(X, True)
            image = image.rename({OUTPUT: along}).transpose(*X.dims).assign_attrs(unit_of_axis(X))
            return image.assign_coords({along: X[along].to_numpy()} if along in X.coords else {})
        curves = self._new_curves(X)
        values = map_rows(partial(apply_steps, self.recipe_.features[0].steps), curves.values)
        if self._wants_table():  # scikit-learn will label the columns in the order seen in fit
            return pd.DataFrame(self.layout_.to_input_order(values), index=curves.samples)
        return curves_like(X, curves, values)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The positions on the axis, as text."""
        return self._input_names(input_features)


class LearningTransformer(CurveTransformer):
    """One whose steps depend on the training curves. A subclass can `_learn` them."""

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        raise NotImplementedError

    def fit(
        self,
        X: CurvesLike,
        y: "Target | None" = None,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from the curves that have any weight. `groups` may carry the weights."""
        X, _, weights = weighed_curves(X, None, groups, sample_weight)
        curves = self._training_curves(X)
        steps = self._learn(curves.layout, curves.values, weights)
        return self._adopt_steps(steps, curves.layout, curves.values[heavy_rows(weights)])
