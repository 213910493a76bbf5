"""What the estimators share that settle on a few points of the axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fdsel.curves.layout import labelled_curve
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import Curves
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.curves import CurveEstimator
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.finish import Training, finish
from fdsel.prediction.heads import ClassHead, Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Step
from fdsel.study.quiet import warn_unless_refitting

if TYPE_CHECKING:
    import xarray as xr


class PointEstimator(CurveEstimator):
    """`positions_` are the chosen points, as indices into the ascending axis."""

    positions_: Array
    dcor_: Array
    exclude: Ranges | None

    @property
    def points_(self) -> Array:
        """The chosen points, in the units of the axis."""
        require_fitted(self)
        item = self.recipe_.layout.items[0]
        if item.optics is not None and item.layout is not None:
            return item.layout.axis.copy()
        return self.layout_.axis[self.positions_]

    @property
    def dcor_curve_(self) -> "xr.DataArray":
        """The distance correlation with the response along the axis."""
        require_fitted(self)
        return labelled_curve(self.dcor_, self.layout_)

    def _finish(
        self,
        curves: Curves,
        steps: tuple[Step, ...],
        head: Head,
        errors: HeldOut | Interval | None,
        training: Training,
        instrument: Input | None = None,
        *,
        further: Sequence[tuple[Step, ...]] = (),
        watched: Sequence[int] | None = None,
    ) -> None:
        """End a predictor's fit. `steps` give the points, from curves or the `instrument`.

        Any `further` steps give more features, of which the screen may check only the `watched`.
        """
        if not head.width:
            fallback = "class shares" if isinstance(head, ClassHead) else "mean"
            warn_unless_refitting(
                f"No point of the curves is significantly related to {head.name or 'y'}, so "
                f"{type(self).__name__} predicts the {fallback} of the training set.",
                stacklevel=3,
            )
        layout = Inputs.of_curves(curves.layout, allowed_points(curves.axis, self.exclude))
        features = tuple(Features(0, chain) for chain in (steps, *further))
        bare = Recipe(layout if instrument is None else Inputs((instrument,)), features, (head,))
        with single_blas():
            adopt(self, finish(bare, training, errors, watched or range(head.width)))
