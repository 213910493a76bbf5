"""Scatter correction."""

from typing import Any, Self

from fdsel.curves.estimator import CurveTransformer
from fdsel.curves.read import read_curves
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.scatter import msc, snv


class SNV(CurveTransformer):
    """Standard normal variate: each curve less its mean, over its standard deviation.

    The deviation divides by the number of points. A flat curve becomes all zeros.

    Args:
        argvals: The axis, where X is a bare array.

    Examples:
        >>> SNV().fit_transform([[1.0, 3.0], [10.0, 50.0]])
        array([[-1.,  1.],
               [-1.,  1.]])
    """

    def __init__(self, *, argvals: Any = None) -> None:
        self.argvals = argvals

    def _apply(self, values: Array) -> Array:
        return snv(values)


class MSC(CurveTransformer):
    """Multiplicative scatter correction: undo each curve's offset and slope against a reference.

    Args:
        reference: One curve, in the column order of X; by default the mean of the training curves.
        argvals: The axis, where X is a bare array.

    Attributes:
        reference_ (ndarray): The reference on the ascending axis.
    """

    def __init__(self, *, reference: Any = None, argvals: Any = None) -> None:
        self.reference = reference
        self.argvals = argvals

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the reference. `y` and `groups` are ignored."""
        values = self._fit_curves(X).values
        if self.reference is not None:
            values = read_curves([self.reference], fitted=self.layout_, owner="MSC").values
        self.reference_ = values.mean(axis=0)
        return self

    def _apply(self, values: Array) -> Array:
        return msc(values, self.reference_)
