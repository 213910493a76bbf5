"""Reflectance or transmittance to absorbance."""

import warnings

import numpy as np

from fdsel.curves.cover import describe_ranges
from fdsel.curves.layout import Layout
from fdsel.curves.options import check_choice
from fdsel.curves.types import Argvals
from fdsel.estimator.curves import LearningTransformer
from fdsel.io.units import scaled_unit
from fdsel.numerics.arrays import Array
from fdsel.prediction.absorbance_step import DARKEST, ToAbsorbance
from fdsel.prediction.steps import Step


def refuse_absorbance(layout: Layout) -> None:
    """Refuse to convert curves which state that they have been converted."""
    if layout.signal_unit in ("absorbance", "Kubelka-Munk"):
        raise ValueError(
            f"The curves are in {layout.signal_unit} already, and this conversion takes "
            "reflectance or transmittance. Leave it out."
        )


class Absorbance(LearningTransformer):
    """Reflectance or transmittance R as absorbance, log10(1 / R).

    A value below a millionth of the light, such as noise below 0, counts as that millionth.

    Args:
        method: "log", or "kubelka-munk" for (1 - R)² / 2R.
        percent: Whether R runs to 100. By default it does if a fifth of the values in `fit` pass 2.
        argvals: The axis, where X is a bare array.

    Examples:
        >>> Absorbance().fit_transform([[10.0, 1.0, 0.1]])
        array([[1., 2., 3.]])
    """

    def __init__(
        self, *, method: str = "log", percent: bool | None = None, argvals: Argvals = None
    ) -> None:
        self.method = method
        self.percent = percent
        self.argvals = argvals

    def _learn(self, layout: Layout, values: Array, weights: Array | None) -> tuple[Step, ...]:
        check_choice("method", self.method, ("log", "kubelka-munk"))
        refuse_absorbance(layout)
        if (dark := np.any(values <= 0, axis=0)).any():
            warnings.warn(
                f"The curves are 0 or less at {describe_ranges(layout.axis, dark)}, which has no "
                f"absorbance, and counts as {DARKEST:g}. Exclude that, or check that they are "
                "reflectance or transmittance.",
                stacklevel=3,
            )
        percent = self.percent
        if percent is None:
            percent = scaled_unit("reflectance", values) == "% reflectance"
        return (ToAbsorbance(100.0 if percent else 1.0, self.method == "kubelka-munk"),)
