"""The significant local maxima of the distance correlation curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.estimator import CurveEstimator, Supervised, require_fitted
from fdsel.curves.options import check_count, check_level, check_range, generator
from fdsel.curves.response import Response
from fdsel.dependence.curve import correlate, labelled_curve
from fdsel.dependence.variables import response_variable
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.dcov import peaks
from fdsel.numerics.dcov.correlation import Variable
from fdsel.numerics.dcov.permutation import familywise_pvalues

Ranges = Sequence[tuple[float, float]]


def allowed_points(axis: Array, exclude: Ranges | None) -> Array:
    """Which points lie outside every excluded range."""
    allowed = np.ones(len(axis), bool)
    for pair in () if exclude is None else exclude:
        if np.shape(pair) != (2,):
            raise ValueError(
                f"exclude must be a list of ranges, like [(1400, 1450)]; got {exclude!r}."
            )
        allowed &= (axis < min(pair)) | (axis > max(pair))
    if not allowed.any():
        raise ValueError(f"exclude covers the whole axis, {axis[0]:g} to {axis[-1]:g}. Narrow it.")
    return allowed


def search_stretches(axis: Array, allowed: Array) -> list[slice]:
    """Where peaks are sought: an excluded range ends a stretch just as a gap does."""
    starts = {segment.start for segment in segments(axis)} | set(
        np.flatnonzero(np.diff(allowed)) + 1
    )
    edges = [*sorted(starts), len(axis)]
    return [slice(*edges[k : k + 2]) for k in range(len(starts)) if allowed[edges[k]]]


def unit_free_variable(response: Response) -> Variable:
    """The response's distances, with each of several columns on the same scale."""
    several = response.values.ndim > 1
    return response_variable(Response(standardize(response.values)) if several else response)


class PointEstimator(Supervised, CurveEstimator):
    """An estimator that settles on a few points of the axis."""

    positions_: Array
    dcor_: Array

    @property
    def points_(self) -> Array:
        """The chosen points, in the units of the axis."""
        require_fitted(self, "positions_")
        return self.layout_.axis[self.positions_]

    @property
    def dcor_curve_(self) -> Any:
        """The distance correlation with the response along the axis, as a DataArray."""
        require_fitted(self, "dcor_")
        return labelled_curve(self.dcor_, self.layout_)


class PeakEstimator(PointEstimator):
    """The options and the search that plain LMDC estimators share."""

    min_dcor: float
    alpha: float
    max_points: int | None
    min_spacing: float
    exclude: Ranges | None
    smoothing: float
    n_permutations: int
    random_state: Any
    n_jobs: int | None

    def _find_peaks(self, values: Any, response: Response) -> Array:
        """Set `dcor_`, `threshold_` and `peaks_`, and give the positions of the peaks."""
        check_range("min_dcor", self.min_dcor, -1, 1)
        check_level("alpha", self.alpha)
        check_count("max_points", self.max_points, optional=True)
        check_count("n_permutations", self.n_permutations, 0)
        check_range("min_spacing", self.min_spacing, 0)
        check_range("smoothing", self.smoothing, 0)
        axis, variable = self.layout_.axis, unit_free_variable(response)
        allowed = allowed_points(axis, self.exclude)
        stretches = search_stretches(axis, allowed)
        self.dcor_ = shape = correlate(values, variable, self.n_jobs)
        usable = allowed & (self.dcor_ != 0)
        if self.smoothing:
            shape = peaks.smooth_curve(self.dcor_, axis, self.smoothing, stretches, usable)
        found = peaks.local_maxima(shape, stretches, usable)
        found = found[self.dcor_[found] >= self.min_dcor]

        def searched() -> Array:
            whole = values.load() if isinstance(values, ChunkedCurves) else values
            return whole[:, usable]

        pvalues, critical = familywise_pvalues(
            self.dcor_[found],
            searched,
            variable,
            n_tests=int(usable.sum()),
            alpha=self.alpha,
            n_permutations=self.n_permutations,
            rng=generator(self.random_state),
            n_jobs=self.n_jobs,
        )
        kept = np.flatnonzero(pvalues <= self.alpha)
        if self.min_spacing:
            kept = kept[peaks.keep_apart(axis[found[kept]], self.min_spacing)]
        kept = kept[: self.max_points]
        found = found[kept]
        start, end = axis[peaks.peak_extents(shape, found, stretches, usable)].T
        self.threshold_ = max(float(self.min_dcor), critical)
        self.peaks_ = pd.DataFrame(
            {
                "point": axis[found],
                "dcor": self.dcor_[found],
                "pvalue": pvalues[kept],
                "start": start,
                "end": end,
            }
        )
        return found
