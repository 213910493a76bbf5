"""Derivatives of curves."""

from typing import Any

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import kind_of
from fdsel.curves.types import Argvals, CurvesLike
from fdsel.estimator.curves import CurveTransformer
from fdsel.prediction.linear_steps import Differentiate


class Derivative(CurveTransformer):
    """The derivative of each curve, in the units of the axis. Gaps are never bridged.

    Args:
        order: 0 (smoothing only), 1, 2, ...
        method: "bspline" fits a spline and projects its derivative on the same basis. "savgol"
            fits local polynomials. "finite" takes second-order finite differences.
        n_basis: The number of B-splines; by default a third of the number of points.
        window: The odd number of points in a "savgol" window.
        degree: The degree of its polynomial; by default 2, or `order` if that is higher.
        exclude: Ranges that are not read, such as [(1400, 1450)]. The derivative there is 0.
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
        exclude: Ranges | None = None,
        argvals: Argvals = None,
    ) -> None:
        self.order = order
        self.method = method
        self.n_basis = n_basis
        self.window = window
        self.degree = degree
        self.exclude = exclude
        self.argvals = argvals

    def transform(self, X: Any) -> CurvesLike:
        """The derivatives, in the type that X has. An `FDataBasis` is differentiated exactly."""
        if kind_of(X) == "basis" and not self._wants_table() and self.exclude is None:
            self._new_curves(X)
            return X.derivative(order=self.order)
        return super().transform(X)

    def _step(self, layout: Layout) -> Differentiate:
        check_count("order", self.order, 0)
        check_choice("method", self.method, ("bspline", "savgol", "finite"))
        check_count("n_basis", self.n_basis, 4, optional=True)
        check_count("degree", self.degree, self.order, optional=True)
        axis = layout.axis
        if self.method == "bspline":
            size, degree = self.n_basis or len(axis) // 3, 0
        elif self.method == "savgol":
            size, degree = self.window, max(2, self.order) if self.degree is None else self.degree
            check_count("window", size, degree + 1)
            if size % 2 == 0:
                raise ValueError(f"window must be odd, so that it is centred; got {size}.")
        else:
            size = (self.order + 1) | 1
            degree = size - 1
        ignored = np.flatnonzero(~allowed_points(axis, self.exclude))
        step = Differentiate(axis, ignored, self.method, int(self.order), int(size), int(degree))
        step.apply(np.zeros((1, len(axis))))  # refuses an axis that is too short
        return step
