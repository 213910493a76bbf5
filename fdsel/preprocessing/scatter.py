"""Scatter correction."""

from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.read import read_curves
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import CurveTransformer
from fdsel.numerics.arrays import Array
from fdsel.prediction.steps import CorrectScatter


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

    def __init__(self, *, argvals: Argvals = None) -> None:
        self.argvals = argvals

    def _step(self, layout: Layout, values: Array | None) -> CorrectScatter:
        return CorrectScatter()


class MSC(CurveTransformer):
    """Multiplicative scatter correction: undo each curve's offset and slope against a reference.

    Args:
        reference: One curve, in the column order of X; by default the mean of the training curves.
        argvals: The axis, where X is a bare array.

    Attributes:
        reference_ (ndarray): The reference on the ascending axis.
    """

    _needs_values = True

    def __init__(self, *, reference: ArrayLike | None = None, argvals: Argvals = None) -> None:
        self.reference = reference
        self.argvals = argvals

    def _step(self, layout: Layout, values: Array | None) -> CorrectScatter:
        if self.reference is not None or values is None:
            values = read_curves([self.reference], fitted=layout, owner="MSC").values
        self.reference_ = values.mean(axis=0)
        return CorrectScatter(self.reference_)
