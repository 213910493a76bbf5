"""Scatter correction."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.read import read_curves
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.curves import CurveTransformer
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.study.effective_size import heavy_rows
from fdsel.study.weights import weighed_curves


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


class MSC(CurveTransformer):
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

    def fit(
        self,
        X: CurvesLike,
        y: "Target | None" = None,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the reference, as a weighted mean. `groups` may carry the weights."""
        X, _, weights = weighed_curves(X, None, groups, sample_weight)
        curves = self._training_curves(X)
        if self.reference is None:
            self.reference_ = np.average(curves.values, axis=0, weights=weights)
        else:
            given = read_curves([self.reference], fitted=curves.layout, owner="MSC")
            self.reference_ = given.values[0].copy()
        usual = curves.values[heavy_rows(weights)]
        return self._adopt_step(CorrectScatter(self.reference_), curves.layout, usual)
