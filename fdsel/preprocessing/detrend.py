"""The removal of a polynomial trend, alone or as part of a scatter correction."""

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_count
from fdsel.curves.read import read_curves
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import CurveTransformer, LearningTransformer
from fdsel.numerics.arrays import Array
from fdsel.prediction.linear_steps import Subtract
from fdsel.prediction.norm_step import Divide
from fdsel.prediction.steps import Step


def _polynomials(axis: Array, degree: int) -> Array:
    """(degree + 1, points), or as many as there are points."""
    check_count("degree", degree, 0)
    unit = 2 * (axis - axis[0]) / (np.ptp(axis) or 1.0) - 1
    return np.polynomial.legendre.legvander(unit, min(degree, len(axis) - 1)).T


class Detrend(CurveTransformer):
    """Each curve less its least-squares polynomial in the axis, after Barnes et al. (1989).

    Args:
        degree: That of the polynomial; 1 is a straight line.
        argvals: The axis, where X is a bare array.

    Examples:
        >>> Detrend(degree=1).fit_transform([[1.0, 5.0, 3.0]]).round(6)
        array([[-1.,  2., -1.]])
    """

    def __init__(self, *, degree: int = 2, argvals: Argvals = None) -> None:
        self.degree = degree
        self.argvals = argvals

    def _step(self, layout: Layout) -> Subtract:
        trends = _polynomials(layout.axis, self.degree)
        return Subtract(np.linalg.pinv(trends), trends)


class EMSC(LearningTransformer):
    """Extended multiplicative signal correction, after Martens and Stark (1991).

    Each curve is regressed on a reference, a polynomial in the axis and any interferents. The last
    two are taken off, and the rest is divided by the slope on the reference.

    Args:
        degree: That of the polynomial.
        reference: One curve, in the column order of X; by default the mean of the training curves.
        interferents: Curves of what is to be removed, such as water, in rows.
        argvals: The axis, where X is a bare array.
    """

    def __init__(
        self,
        *,
        degree: int = 2,
        reference: ArrayLike | None = None,
        interferents: ArrayLike | None = None,
        argvals: Argvals = None,
    ) -> None:
        self.degree = degree
        self.reference = reference
        self.interferents = interferents
        self.argvals = argvals

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        def read(curves: ArrayLike) -> Array:
            return read_curves(np.atleast_2d(curves), fitted=layout, owner="EMSC").values

        reference = np.average(values, axis=0, weights=weights)
        reference = reference if self.reference is None else read(self.reference)[0]
        unwanted = _polynomials(layout.axis, self.degree)
        if self.interferents is not None:
            unwanted = np.vstack([unwanted, read(self.interferents)])
        sizes = np.abs(terms := np.vstack([unwanted, reference])).max(axis=1) + 1e-300
        probes = np.linalg.pinv(terms / sizes[:, None]) / sizes  # whatever the curves' unit
        return Subtract(probes[:, :-1], unwanted), Divide(probes[:, -1])
