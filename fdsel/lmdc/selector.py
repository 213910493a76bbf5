"""LMDC as a scikit-learn feature selector."""

import warnings
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin

from fdsel.curves.convert import as_kind
from fdsel.curves.layout import Layout
from fdsel.curves.ranges import Ranges
from fdsel.curves.read import as_floats
from fdsel.curves.response import any_response
from fdsel.curves.types import Argvals, CurvesLike, Data, Groups, Seed, Target
from fdsel.estimator.base import adopt, options_of, require_fitted
from fdsel.estimator.curves import CurveEstimator, transformer_recipe
from fdsel.estimator.points import PointEstimator
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.lmdc.selection import PeakOptions, find_peaks
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.dcov.correlation import MIN_SAMPLES
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import Take
from fdsel.study.adjusting import adjusting_columns


class PointSelector(SelectorMixin, PointEstimator, CurveEstimator):
    """Gives a set of chosen points the whole selector protocol."""

    _refit = False  # in a fold of a validation, where warnings would only be repeated
    __metadata_request__fit: ClassVar = {"groups": True, "adjust": True}

    def _read_search(
        self, X: CurvesLike, y: Target, groups: Groups, adjust: "Data | None", chunked: bool = False
    ) -> CalibrationSet:
        """The curves and the response, with a design that holds the covariates to `adjust` for."""
        data = self._read_curves(X, y, groups, None, any_response, MIN_SAMPLES, chunked=chunked)
        if adjust is None:
            return data
        columns = adjusting_columns(X, len(np.asarray(y)), adjust)[data.rows]
        return replace(data, design=replace(data.design, adjust=columns))

    def _get_support_mask(self) -> Mask:
        require_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.layout_.order[self.positions_]] = True
        return mask

    def _columns(self, layout: Layout) -> Indices:
        """The chosen positions on the ascending axis, in the column order seen in fit."""
        return self.positions_[np.argsort(layout.order[self.positions_])]

    def _select(self, data: CalibrationSet, positions: Indices) -> None:
        self.positions_, self._refit = positions, data.design.refit
        values = data.values if isinstance(data.values, np.ndarray) else None
        features = Features(0, (Take(self._columns(data.curve_layout)),))
        adopt(self, transformer_recipe(data.layout, values, features))

    def transform(self, X: CurvesLike) -> CurvesLike:
        """The values at the chosen points, in the column order seen in `fit`.

        An array gives an array and a DataArray a DataArray. Other types give a DataFrame labelled
        by the points, since a few points are no longer a curve.
        """
        require_fitted(self)
        columns, layout = self._columns(self.layout_), self.layout_
        if not len(columns) and not self._refit:
            warnings.warn("No features were selected: no point is significant.", stacklevel=2)
        labels = layout.axis[columns] if layout.names is None else self.get_feature_names_out()
        return self._features(X, layout.axis_name, labels)

    def inverse_transform(self, X: CurvesLike) -> CurvesLike:
        """Curves that hold X at the chosen points and 0 elsewhere."""
        require_fitted(self)
        columns, points = self._columns(self.layout_), as_floats(X)
        if points.shape[1:] != columns.shape:
            raise ValueError(f"Expected {len(columns)} points a row; got shape {points.shape}.")
        values = np.zeros((len(points), self.n_features_in_))
        values[:, columns] = points
        return as_kind(values, self.layout_)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The chosen points, as text."""
        return self._input_names(input_features)[self._get_support_mask()]


class LMDCSelector(PointSelector):
    """Selects the significant local maxima of distance correlation along the curves.

    The response may be a number, several numbers (each is standardised), or labels. Integers
    count as numbers: pass class codes as text or as a categorical.

    Args:
        min_dcor: The least bias-corrected squared distance correlation of a point.
        alpha: The chance of selecting anything when the response is independent of the curves.
        max_points: Keep at most this many, the strongest.
        min_spacing: Drop a point this close to a stronger one, in the units of the axis.
        exclude: Ranges to leave out, such as [(1400, 1450)].
        smoothing: Smooth the correlation curve before seeking maxima, with a Gaussian of this
            standard deviation in the units of the axis.
        n_permutations: Used only where Bonferroni's bound leaves a peak in doubt.
        argvals: The axis, where X is a bare array.
        random_state: The seed of the permutations.
        n_jobs: Threads; by default every core.

    Attributes:
        points_ (ndarray): The chosen argvals, strongest first.
        peaks_ (DataFrame): Each point's correlation, family-wise p-value, and the start and end
            of its peak.
        dcor_curve_ (DataArray): The whole curve; within subjects, if y is crossed with `groups`.
        threshold_ (float): The correlation that a peak had to reach, before any test for batches
            or order.

    Examples:
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3], noise=0.1)
        >>> LMDCSelector(max_points=1).fit(X, y).points_
        array([0.3])
    """

    def __init__(
        self,
        *,
        min_dcor: float = 0.06,
        alpha: float = 0.05,
        max_points: int | None = None,
        min_spacing: float = 0.0,
        exclude: Ranges | None = None,
        smoothing: float = 0.0,
        n_permutations: int = 999,
        argvals: Argvals = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.min_dcor = min_dcor
        self.alpha = alpha
        self.max_points = max_points
        self.min_spacing = min_spacing
        self.exclude = exclude
        self.smoothing = smoothing
        self.n_permutations = n_permutations
        self.argvals = argvals
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: CurvesLike, y: Target, groups: Groups = None, *, adjust: "Data | None" = None
    ) -> Self:
        """Find the points. X may exceed memory if it is a Dask-backed DataArray or Zarr store.

        `adjust` holds known covariates, as a column or a table of numbers and factors. Their linear
        effects are taken out of both the curves and y before the search.
        """
        data = self._read_search(X, y, groups, adjust, chunked=True)
        samples = data.averaged
        if isinstance(data.values, np.ndarray):
            samples = samples.heavy(MIN_SAMPLES)
        peaks = find_peaks(samples, options_of(self, PeakOptions))
        self.peaks_, self.dcor_, self.threshold_ = peaks.table, peaks.dcor, peaks.threshold
        self._select(data, peaks.positions)
        return self
