"""What the estimators share that settle on a few points of the axis."""

from typing import TYPE_CHECKING

import numpy as np

from fdsel.curves.cubes import map_rows
from fdsel.curves.layout import labelled_curve
from fdsel.estimator.base import require_fitted
from fdsel.estimator.curves import CurveEstimator
from fdsel.numerics.arrays import Array
from fdsel.prediction.heads import ClassHead, Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.limits import fit_leverage, fit_range, watch_curves
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.prediction.steps import Step, apply_steps
from fdsel.study.quiet import warn_nothing_found

if TYPE_CHECKING:
    import xarray as xr


class PointEstimator(CurveEstimator):
    """`positions_` are the chosen points, as indices into the ascending axis."""

    positions_: Array
    dcor_: Array

    @property
    def points_(self) -> Array:
        """The chosen points, in the units of the axis."""
        require_fitted(self)
        return self.layout_.axis[self.positions_]

    @property
    def dcor_curve_(self) -> "xr.DataArray":
        """The distance correlation with the response along the axis."""
        require_fitted(self)
        return labelled_curve(self.dcor_, self.layout_)


def point_recipe(
    layout: Inputs,
    values: Array,
    steps: tuple[Step, ...],
    head: Head,
    interval: Interval | None,
    y: Array,
    owner: str,
) -> Recipe:
    """`steps` give the values at the points, and the screen is learnt from `values` and y."""
    if not head.width:
        fallback = "class shares" if isinstance(head, ClassHead) else "mean"
        warn_nothing_found(
            f"No point of the curves is significantly related to y, so {owner} predicts the "
            f"{fallback} of the training set.",
            stacklevel=3,
        )
    points = map_rows(lambda rows: apply_steps(steps, rows), values)
    screen = Screen(
        leverages=(fit_leverage(points, np.arange(head.width)),),
        responses=() if interval is None else (fit_range(0, y),),
        intervals=() if interval is None else (interval,),
    )
    return watch_curves(Recipe(layout, (Features(0, steps),), (head,), screen), [values])
