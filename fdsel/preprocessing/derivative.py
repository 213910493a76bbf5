"""Derivatives of curves."""

from typing import Any, Self

import numpy as np

from fdsel.curves.estimator import CurveTransformer
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.read import kind_of
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.derivatives import differentiate


class Derivative(CurveTransformer):
    """The derivative of each curve, in the units of the axis. Gaps are never bridged.

    Args:
        order: 0 (smoothing only), 1, 2, ...
        method: "bspline" fits a spline and projects its derivative on the same basis. "savgol"
            fits local polynomials. "finite" takes second-order finite differences.
        n_basis: The number of B-splines; by default a third of the number of points.
        window: The odd number of points in a "savgol" window.
        degree: The degree of its polynomial; by default 2, or `order` if that is higher.
        argvals: The axis, where X is a bare array.

    Examples:
        >>> t = np.array([8.0, 4.0, 3.0, 1.0, 0.0])
        >>> Derivative(method="finite", argvals=t).fit_transform([t**2]).round(6) + 0
        array([[16.,  8.,  6.,  2.,  0.]])
    """

    def __init__(
        self,
        *,
        order: int = 1,
        method: str = "bspline",
        n_basis: int | None = None,
        window: int = 11,
        degree: int | None = None,
        argvals: Any = None,
    ) -> None:
        self.order = order
        self.method = method
        self.n_basis = n_basis
        self.window = window
        self.degree = degree
        self.argvals = argvals

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Check the options against the axis of X. `y` and `groups` are ignored."""
        check_count("order", self.order, 0)
        check_choice("method", self.method, ("bspline", "savgol", "finite"))
        check_count("n_basis", self.n_basis, 4, optional=True)
        check_count("degree", self.degree, self.order, optional=True)
        if self.method == "savgol":
            check_count("window", self.window, self._degree() + 1)
            if self.window % 2 == 0:
                raise ValueError(f"window must be odd, so that it is centred; got {self.window}.")
        super().fit(X)
        self._apply(np.zeros((1, self.n_features_in_)))
        return self

    def transform(self, X: Any) -> Any:
        """The derivatives, in the type that X has. An `FDataBasis` is differentiated exactly."""
        if kind_of(X) == "basis" and not self._wants_table():
            self._new_curves(X)
            return X.derivative(order=self.order)
        return super().transform(X)

    def _degree(self) -> int:
        return max(2, self.order) if self.degree is None else self.degree

    def _apply(self, values: Array) -> Array:
        axis = self.layout_.axis
        if self.method == "bspline":
            size, degree = self.n_basis or len(axis) // 3, 0
        elif self.method == "savgol":
            size, degree = self.window, self._degree()
        else:
            size = (self.order + 1) | 1
            degree = size - 1
        return differentiate(
            values, axis, method=self.method, order=self.order, size=size, degree=degree
        )
