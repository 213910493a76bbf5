"""Curves as coefficients in a basis."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from fdsel.curves.convert import as_kind
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.read import as_floats
from fdsel.curves.response import any_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.curves import CurveEstimator, transformer_recipe
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.bases import fixed_basis, pca_basis, pls_basis
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.linear_steps import LinearMap
from fdsel.study.effective_size import heavy_rows
from fdsel.study.weights import weighed_curves

_DEFAULT_SIZE = 10


class BasisExpansion(TransformerMixin, CurveEstimator):
    """The coefficients of each curve in a basis.

    Args:
        basis: "bspline" (cubic), "fourier", "pca" or "pls". The last needs `y`.
        n_basis: The number of functions; by default 10, or as many as the data allow.
        argvals: The axis, where X is a bare array.

    Attributes:
        components_ (ndarray): The functions, (n_basis, n_points), in the column order of X.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> BasisExpansion(basis="pca", n_basis=3).fit_transform(load_tecator().curves).shape
        (215, 3)
    """

    _supervised = False

    def __init__(
        self, *, basis: str = "bspline", n_basis: int | None = None, argvals: Argvals = None
    ) -> None:
        self.basis = basis
        self.n_basis = n_basis
        self.argvals = argvals

    def fit(
        self,
        X: CurvesLike,
        y: "Target | None" = None,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build the basis. Only "pca" and "pls" depend on weights; `groups` may carry those."""
        check_choice("basis", self.basis, ("bspline", "fourier", "pca", "pls"))
        check_count("n_basis", self.n_basis, optional=True)
        X, y, counts = weighed_curves(X, y, groups, sample_weight)
        curves = self._training_curves(X, 2 if self.basis in ("pca", "pls") else 1)
        n, p = curves.values.shape
        count, weights = min(self.n_basis or _DEFAULT_SIZE, p), quadrature_weights(curves.axis)
        if self.basis == "pca":
            basis = pca_basis(curves.values, weights, count, counts)
        elif self.basis == "pls":
            basis = pls_basis(curves.values, weights, any_response(y, n).columns(), count, counts)
        else:
            basis = fixed_basis(self.basis, curves.axis, count)
        if (most := len(basis.functions)) < (self.n_basis or 1):
            raise ValueError(
                f"n_basis={self.n_basis}, but {n} curves of {p} points support at most {most} "
                f"{self.basis} functions. Lower n_basis."
            )
        self.mean_, self.components_ = basis.center, curves.layout.to_input_order(basis.functions)
        made = Features(0, (LinearMap.of(basis.analysis, -basis.center @ basis.analysis),))
        usual = curves.values[heavy_rows(counts)]
        adopt(self, transformer_recipe(Inputs.of_curves(curves.layout), usual, made))
        return self

    def transform(self, X: CurvesLike) -> CurvesLike:
        """The coefficients: an array for an array, otherwise with labelled columns."""
        names = self.get_feature_names_out()
        return self._features(X, "component", names)

    def inverse_transform(self, X: CurvesLike) -> CurvesLike:
        """The curves that these coefficients describe, in the type seen in `fit`."""
        require_fitted(self)
        coefficients, count = as_floats(X), len(self.components_)
        if coefficients.shape[1:] != (count,):
            raise ValueError(
                f"Expected {count} coefficients a row; got shape {coefficients.shape}."
            )
        functions = self.layout_.to_ascending(self.components_)
        return as_kind(self.mean_ + coefficients @ functions, self.layout_)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """pca0, pca1, ..."""
        self._input_names(input_features)
        return np.array([f"{self.basis}{k}" for k in range(len(self.components_))], dtype=object)
