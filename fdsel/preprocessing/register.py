"""Registration, for curves whose features move along the axis."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.layout import Layout
from fdsel.curves.options import check_choice, check_count, check_range
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.types import Argvals, CurvesLike
from fdsel.estimator.curves import LearningTransformer
from fdsel.numerics.arrays import Array, Mask, rows_by_rank
from fdsel.numerics.axis.grid import stretch_starts
from fdsel.numerics.robust import median_and_mad
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.registration_steps import FINEST_GRID, Registration, Shift, Warp
from fdsel.prediction.steps import Step

_SHIFT_ROUNDS, _WARP_ROUNDS = 8, 2
_SHIFT_ROWS, _WARP_ROWS = 300, 60  # the most that make the template
_SETTLED = 0.05  # channels
_SHIFT = np.array(["shift"], object)


class Register(LearningTransformer):
    """Aligns each curve with a template, which is the mean of the aligned training curves.

    Use it where features move along the axis from curve to curve, as in chromatograms, NMR spectra
    and gait. Later steps then report their points on the template's axis. The curves move by
    channels, so resample an axis that is very uneven. Nothing moves across a gap.

    Args:
        method: "shift" moves each curve as a whole, to where its slopes correlate best with the
            template's. "warp" stretches it by scikit-fda's elastic registration, with the ends
            fixed. That is far slower, and cannot be exported.
        max_shift: The largest shift, as a share of the channels.
        penalty: For a warp, the cost of its roughness. With 0, noise is aligned too.
        n_points: For a warp, the most points on which it is sought.
        output: "curves" gives the aligned curves. The others give covariates, in the units of the
            axis: "warp" is how much further on each point of the template lies in the curve, and
            "shift" is one column with the mean of that.
        exclude: Ranges that are neither read nor changed, such as [(1400, 1450)].
        argvals: The axis, where X is a bare array.

    Attributes:
        template_ (ndarray): The template on the ascending axis.

    Examples:
        >>> t = np.arange(100.0)
        >>> peaks = np.exp(-((t - np.array([[46], [50], [57]])) ** 2) / 50)
        >>> Register().fit_transform(peaks).argmax(axis=1)
        array([50, 50, 50])
        >>> Register(output="shift").fit_transform(peaks).ravel().round().astype(int)
        array([-4,  0,  7])
    """

    def __init__(
        self,
        *,
        method: str = "shift",
        max_shift: float = 0.2,
        penalty: float = 0.3,
        n_points: int = 100,
        output: str = "curves",
        exclude: Ranges | None = None,
        argvals: Argvals = None,
    ) -> None:
        self.method = method
        self.max_shift = max_shift
        self.penalty = penalty
        self.n_points = n_points
        self.output = output
        self.exclude = exclude
        self.argvals = argvals

    def step_for(
        self, values: Array, axis: Array, allowed: Mask, weights: Array | None = None
    ) -> Registration:
        """What `fit` learns from these curves, with their `allowed` channels alone."""
        check_choice("method", self.method, ("shift", "warp"))
        check_range("max_shift", self.max_shift, 0, 1)
        check_range("penalty", self.penalty, 0)
        check_count("n_points", self.n_points)
        check_range("n_points", self.n_points, 5, FINEST_GRID)
        weights = np.ones(len(values)) if weights is None else weights
        starts, most = stretch_starts(axis, allowed), int(self.max_shift * allowed.sum())
        rows = rows_by_rank(values, allowed, _SHIFT_ROWS)
        values, weights = np.where(allowed, values[rows], 0), weights[rows] / weights[rows].sum()
        shift, by = Shift(weights @ values, starts, None, most), np.zeros((len(values), 1))
        for _ in range(_SHIFT_ROUNDS):
            by, before = shift.displacements(values), by
            by -= median_and_mad(by[:, 0], weights)[0]  # or the template could wander off
            shift = replace(shift, template=weights @ shift.moved(values, by))
            if np.abs(by - before).max() < _SETTLED:
                break
        if self.method == "shift":
            return shift
        warp = Warp(shift.template, starts, None, float(self.penalty), int(self.n_points))
        rows = rows_by_rank(values, allowed, _WARP_ROWS)
        for _ in range(_WARP_ROUNDS):
            aligned = warp.apply(values[rows])
            warp = replace(warp, template=np.average(aligned, axis=0, weights=weights[rows]))
        return warp

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        check_choice("output", self.output, ("curves", "shift", "warp"))
        allowed = allowed_points(layout.axis, self.exclude)
        step = self.step_for(values, layout.axis, allowed, weights)
        self.template_ = step.template
        if self.output == "curves":
            return (step,)
        mean = (LinearMap.of(allowed[:, None] / allowed.sum()),) if self.output == "shift" else ()
        return (replace(step, positions=layout.axis), *mean)

    def _features_of(self, steps: tuple[Step, ...]) -> Features:
        return Features(0, steps, curves=self.output != "shift")

    def transform(self, X: Any) -> CurvesLike:
        """The aligned curves or their warps, in the type that X has; or a column of shifts."""
        if self._recipe.features[0].curves:
            return super().transform(X)
        return self._features(X, "covariate", _SHIFT)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The positions on the axis, as text; or "shift"."""
        names = self._input_names(input_features)
        return names if self._recipe.features[0].curves else _SHIFT.copy()
