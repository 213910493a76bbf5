"""Scatter correction."""

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.read import read_curves
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import CurveTransformer, LearningTransformer
from fdsel.numerics.arrays import Array
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step


class SNV(CurveTransformer):
    """Standard normal variate: each curve less its mean, over its standard deviation.

    After Barnes et al. (1989). The deviation divides by the number of points, and a flat curve
    becomes all zeros.

    Args:
        argvals: The axis, where X is a bare array.

    Examples:
        >>> SNV().fit_transform([[1.0, 3.0], [10.0, 50.0]])
        array([[-1.,  1.],
               [-1.,  1.]])
    """

    def __init__(self, *, argvals: Argvals = None) -> None:
        self.argvals = argvals

    def _step(self, layout: Layout) -> CorrectScatter:
        return CorrectScatter()


class MSC(LearningTransformer):
    """Multiplicative scatter correction: undo each curve's offset and slope against a reference.

    After Geladi et al. (1985).

    Args:
        reference: One curve, in the column order of X; by default the mean of the training curves.
        argvals: The axis, where X is a bare array.

    Attributes:
        reference_ (ndarray): The reference on the ascending axis.
    """

    def __init__(self, *, reference: ArrayLike | None = None, argvals: Argvals = None) -> None:
        self.reference = reference
        self.argvals = argvals

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        if self.reference is None:
            self.reference_ = np.average(values, axis=0, weights=weights)
        else:
            given = read_curves([self.reference], fitted=layout, owner="MSC")
            self.reference_ = given.values[0].copy()
        return (CorrectScatter(self.reference_),)
