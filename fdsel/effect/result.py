"""What `effect_test` gives."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_point, list_some
from fdsel.curves.layout import Layout
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.study.design import StudyDesign

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class EffectResult:
    """The outcome of `effect_test`. Printed, it is a summary in words.

    Attributes:
        of: The covariate that was tested.
        adjust: Those that were adjusted for.
        method: "linear" or "dcor".
        alpha: The level of the regions and of the band.
        pvalues: For each point, adjusted for all the points. It is 1 where holes leave no test.
        statistic: For each point, a bounded F statistic or the squared distance correlation.
        threshold: What the statistic must exceed to be significant.
        effect: The linear `effect` at each point, with the `lower` and `upper` limits of its
            simultaneous band. For a number it is per unit. For a factor of three or more levels,
            the index has the contrast before the point.
        contrasts: For a factor, the differences that `effect` holds, such as "treated - control".
        design: The study design that was honoured.
        scheme: How the p-values were drawn, in words.
        layout: The axis of the curves, with its name and units.
    """

    of: Hashable
    adjust: tuple[Hashable, ...]
    method: str
    alpha: float
    pvalues: "xr.DataArray"
    statistic: "xr.DataArray"
    threshold: float
    effect: pd.DataFrame
    contrasts: tuple[str, ...]
    design: StudyDesign
    scheme: str
    layout: Layout

    @property
    def pvalue(self) -> float:
        """For the hypothesis of no effect anywhere: the least of `pvalues`."""
        return float(self.pvalues.min())

    @property
    def regions(self) -> pd.DataFrame:
        """The `start` and `end` of each significant stretch, its strongest `point` and `pvalue`."""
        axis, pvalues, rows = self.layout.axis, self.pvalues.to_numpy(), []
        for part in allowed_stretches(axis, pvalues <= self.alpha):
            top = part.start + np.argmax(np.nan_to_num(self.statistic.to_numpy()[part]))
            rows.append((axis[part.start], axis[part.stop - 1], axis[top], pvalues[top]))
        return pd.DataFrame(rows, columns=["start", "end", "point", "pvalue"], dtype=float)

    def __repr__(self) -> str:
        given = f", adjusted for {list_some(self.adjust)}" if self.adjust else ""
        spans = [
            " to ".join(map(format_point, sorted({start, end})))
            for start, end in self.regions[["start", "end"]].to_numpy()
        ]
        kind = "Linear effect of" if self.method == "linear" else "Distance correlation with"
        return (
            f"{kind} {self.of!r}{given}: p = {self.pvalue:.2g}, from {self.scheme}.\n"
            f"Significant at the {100 * self.alpha:g}% level: {', '.join(spans) or 'nowhere'}.\n"
            f"Design: {self.design.describe()}."
        )
