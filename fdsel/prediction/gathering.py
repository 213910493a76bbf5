"""New curves on the axis of an input that can fill their holes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdsel.curves.cover import Cover, cover
from fdsel.curves.irregular import Visits
from fdsel.curves.layout import Layout, differing_positions, in_units_of
from fdsel.curves.read import kind_of, read_columns, unwrap
from fdsel.curves.types import CurvesLike
from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.holes.placing import Placer
from fdsel.prediction.filling import CurveImputation


@dataclass(frozen=True)
class Placement:
    """`found` gives the columns at `positions`, and any `placer` moves them onto the input's axis.

    `have` marks the points of that axis which count as given.
    """

    coverage: Cover
    positions: Array
    placer: Placer | None
    have: Mask

    def gather(self, values: Array) -> Array:
        """(n, p), with NaN for what is missing or absent."""
        values = self.coverage.gather(values)
        if not self.coverage.have.all() or np.isinf(values).any():
            values = np.where(self.coverage.have & np.isfinite(values), values, np.nan)
        return values if self.placer is None else self.placer.table(self.positions, values)


def _off_the_axis(new: Layout, fitted: Layout, owner: str) -> ValueError:
    return ValueError(
        f"X is on another axis than the one {owner} was fitted on, and shares no part of it "
        f"({new.describe()}, against {fitted.describe()}). Convert the positions to its units."
    )


def placement(
    new: Layout, layout: Layout, filling: CurveImputation, needed: Mask, owner: str
) -> Placement:
    """For columns laid out as `new`, and an input on `layout`."""
    fitted = filling.source or layout
    new = in_units_of(new, fitted, owner)
    if new.labelled and fitted.labelled:
        covered, positions = Cover(new, np.ones(len(new.axis), bool)), new.axis
    else:
        every, positions = np.ones(len(fitted.axis), bool), fitted.axis
        by_count = every if filling.source else needed  # all that bare columns can go by
        covered = cover(new, fitted, ~every if new.labelled else by_count, every, owner)
    same = len(positions) == len(layout.axis) and not len(
        differing_positions(layout.axis, positions)
    )
    plan = Placement(covered, positions, None if same else filling.placer(layout.axis), needed)
    reached = np.isfinite(plan.gather(np.zeros((1, len(new.axis))))[0])
    if not reached.any():
        raise _off_the_axis(new, layout, owner)
    # A model's own channels are all that it asks for, so the rest is absent and not filled in.
    enough = not (needed & ~reached).any() and not filling.law.smooth
    return replace(plan, have=reached if enough else np.ones(len(reached), bool))


def read_with_holes(
    X: CurvesLike, layout: Layout, filling: CurveImputation, needed: Mask, owner: str
) -> tuple[Array, Placement, pd.Index | None]:
    """Rows of curves of any type, how to gather them, and their names."""
    if kind_of(X := unwrap(X)) != "irregular":
        fitted = filling.source or layout
        values, new, samples = read_columns(X, fitted=fitted, strict=fitted.labelled)
        return values, placement(new, layout, filling, needed, owner), samples
    visits, every = Visits.read(X), np.ones(len(layout.axis), bool)
    values = visits.placed(filling.placer(layout.axis))
    # One sample's visits may all fall outside, but for many that means other units.
    if np.isnan(values).all() and sum(len(observed) > 0 for observed in visits.positions) > 1:
        raise _off_the_axis(visits.pooled(), layout, owner)
    covered = Cover(replace(layout, order=np.arange(len(every))), every)
    return values, Placement(covered, layout.axis, None, every), visits.samples
