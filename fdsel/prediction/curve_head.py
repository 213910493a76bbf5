"""From the feature matrix to a whole curve, with its prediction band."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fdsel.curves.layout import Layout
from fdsel.numerics.arrays import Array
from fdsel.prediction.heads import Uncertainty, check_head
from fdsel.prediction.intervals import LEVELS, factor_at
from fdsel.prediction.requirements import require
from fdsel.prediction.terms import Additive
from fdsel.prediction.validated import Validated


@dataclass(frozen=True)
class CurveHead:
    """An additive `function` with an output for each point of `layout`.

    A band is the prediction +- factor * spread * sqrt(1 + leverage), with a factor of each kind
    for each of `LEVELS`. The `uncertainty` is in units of the `spread`, and gives the leverage.
    """

    function: Additive
    layout: Layout
    uncertainty: Uncertainty
    spread: Array
    pointwise: Array
    simultaneous: Array
    name: str | None = None
    validated: Validated = field(default_factory=Validated)

    @property
    def width(self) -> int:
        return len(self.function.terms)

    @property
    def classes(self) -> None:
        return None

    @property
    def link_unit(self) -> float:
        return 1.0

    @property
    def points(self) -> pd.Index:
        """The ascending axis, under its name."""
        return pd.Index(self.layout.axis, name=self.layout.axis_name)

    def mean(self, features: Array) -> Array:
        """The curves, (n, points), on the ascending axis."""
        return self.function.predict(features)

    def decide(self, means: Array) -> Array:
        return means

    def line(self, total: int) -> None:
        return None

    def check(self, total: int) -> None:
        check_head(self, 0, len(self.layout.axis), total)
        factors = len(self.pointwise) == len(self.simultaneous) == len(LEVELS)
        require(factors and len(self.spread) == len(self.layout.axis), "a band is misshapen")

    def standard_error(self, features: Array) -> Array:
        """Of the expected curves, (n, points)."""
        design = self.function.design(features) - self.function.line.center
        return self.uncertainty.error(design)[:, None] * self.spread

    def half_width(self, features: Array, level: float, simultaneous: bool) -> Array:
        """Of the prediction band, (n, points); NaN if no held-out errors are known."""
        factor = factor_at(level, LEVELS, self.simultaneous if simultaneous else self.pointwise)
        known = np.nan if self.validated.error is None else 1.0
        return known * factor * np.hypot(self.spread, self.standard_error(features))
