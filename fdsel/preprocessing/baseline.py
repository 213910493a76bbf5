"""The removal of a baseline, such as the fluorescence under a Raman spectrum."""

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_choice, check_count, check_range
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import CurveTransformer
from fdsel.prediction.baseline_step import HIGHEST_DEGREE, METHODS, RemoveBaseline


class Baseline(CurveTransformer):
    """Each curve less the baseline that pybaselines finds under its peaks, between any gaps.

    A model with this step calls pybaselines for each curve that it predicts.

    Args:
        method: A smoother, "arpls", "asls" or "airpls"; a polynomial, "imodpoly" or "modpoly"; or
            "rubberband", the convex hull.
        lam: The stiffness of a smoother. Twice the channels need 16 times as much.
        degree: That of a polynomial.
        argvals: The axis, where X is a bare array.
    """

    def __init__(
        self, *, method: str = "arpls", lam: float = 1e5, degree: int = 2, argvals: Argvals = None
    ) -> None:
        self.method = method
        self.lam = lam
        self.degree = degree
        self.argvals = argvals

    def _step(self, layout: Layout) -> RemoveBaseline:
        check_choice("method", self.method, METHODS)
        check_range("lam", self.lam, 1e-3, 1e13)
        check_count("degree", self.degree, 0)
        check_range("degree", self.degree, 0, HIGHEST_DEGREE)
        return RemoveBaseline(layout.axis, self.method, float(self.lam), int(self.degree))
