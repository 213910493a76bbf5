"""Normalisation of each curve."""

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_choice
from fdsel.curves.ranges import nearest_points
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import CurveTransformer
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.prediction.norm_step import Divide


class Normalize(CurveTransformer):
    """Each curve divided by a measure of its size. Where that is 0, the curve stays as it is.

    Args:
        method: "vector" divides by the root of the sum of squares, and "sum" by the sum of the
            magnitudes. "area" integrates those along the axis, by the trapezoid rule and without
            its gaps. "band" divides by the mean in `band`. The default is "band" if one is given,
            and else "vector".
        band: The reference band, as (low, high) or as one position.
        argvals: The axis, where X is a bare array.

    Examples:
        >>> Normalize().fit_transform([[3.0, 4.0]])
        array([[0.6, 0.8]])
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        band: tuple[float, float] | float | None = None,
        argvals: Argvals = None,
    ) -> None:
        self.method = method
        self.band = band
        self.argvals = argvals

    def _step(self, layout: Layout) -> Divide:
        axis, method = layout.axis, self.method or ("vector" if self.band is None else "band")
        check_choice("method", method, ("vector", "sum", "area", "band"))
        if (method == "band") != (self.band is not None) or np.size(np.asarray(self.band)) > 2:
            raise ValueError(
                "A normalisation by a band needs its position or its two ends, and no other takes "
                f"them; got the method {method!r} with the band {self.band!r}."
            )
        if self.band is not None:
            ends = nearest_points(axis, np.ones(len(axis), bool), np.ravel(self.band), "band")
            weights = np.zeros(len(axis))
            weights[ends.min() : ends.max() + 1] = 1 / (np.ptp(ends) + 1)
            return Divide(weights)
        weights = quadrature_weights(axis) if method == "area" else np.ones(len(axis))
        return Divide(weights, "squares" if method == "vector" else "magnitudes")
