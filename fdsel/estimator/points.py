"""What the estimators share that settle on a few points of the axis."""

import warnings
from typing import TYPE_CHECKING

from fdsel.curves.layout import labelled_curve
from fdsel.curves.ranges import Ranges
from fdsel.estimator.base import Estimator, require_fitted
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import Array

if TYPE_CHECKING:
    import xarray as xr


class PointEstimator(Estimator):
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


def warn_of_no_points(fit: Fit, owner: str) -> None:
    """Tell the user if the model that `owner` fitted reads no point at all."""
    if not fit.head.width and not fit.data.design.refit:
        fallback = "mean" if fit.head.classes is None else "class shares"
        warnings.warn(
            f"No point of the curves is significantly related to {fit.head.name or 'y'}, so "
            f"{owner} predicts the {fallback} of the training set.",
            stacklevel=3,
        )
