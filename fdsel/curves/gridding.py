"""The one grid for a set of curves with holes or with positions of their own."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.irregular import Visits, on_new_axis, placer_for, refuse_infinite
from fdsel.curves.layout import (
    Layout,
    align,
    differing_positions,
    in_units_of,
    local_steps,
    sorted_layout,
)
from fdsel.curves.options import check_count
from fdsel.curves.read import Curves, as_floats, kind_of, read_columns, unwrap
from fdsel.curves.types import Argvals, Grid
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.holes.rough import rough_fill

_FEW_VISITS = 25  # a curve with more shows its own shape
_SPARSE_POINTS = 101
_MOST_POOLED = {"table": 1000, "irregular": 201}  # positions of sparse curves that stay the grid
_BRIDGED = 1.5  # steps: neighbours are interpolated between, but not across a hole


@dataclass(frozen=True)
class Gridded:
    """`values` on `layout.axis`, with NaN for holes.

    `reach` is that of their `Placer`, and None for sparse curves. `source` is the layout of the
    table that they came in, where that differs.
    """

    values: Array
    layout: Layout
    samples: pd.Index | None
    reach: Array | None
    source: Layout | None


def _asked_grid(grid: Grid, observed: Array) -> Array:
    if isinstance(grid, Integral):
        check_count("grid", grid, 2)
        return np.linspace(observed[0], observed[-1], int(grid))
    if (positions := as_floats(grid, "grid")).ndim != 1 or len(positions) < 2:
        raise ValueError(f"grid must be two or more positions, or their number; got {grid!r:.60}.")
    return sorted_layout(positions).axis


def _default_grid(observed: Array, count: float, sparse: bool, form: str) -> Array:
    """The curves' `observed` positions if they share them, or else an even grid."""
    if sparse:
        return (
            observed
            if len(observed) <= _MOST_POOLED[form]
            else _asked_grid(_SPARSE_POINTS, observed)
        )
    steps = np.diff(observed)
    even = form == "table" or (len(observed) > 1 and steps.min() > 0.5 * np.median(steps))
    return (
        observed
        if count >= (0.1 if even else 0.7) * len(observed)
        else _asked_grid(int(count), observed)
    )


def _usual_gaps(observed: Array, grid: Array, count: float) -> Array:
    """Around each point of the grid, the distance between two observations of a curve."""
    if count < 0.5 * len(observed) or len(observed) < 2:
        return np.full(len(grid), np.ptp(observed) / max(count - 1, 1))
    steps = np.diff(observed)
    for part in segments(observed)[1:]:
        steps[part.start - 1] = 0
    return steps[(np.searchsorted(observed, grid) - 1).clip(0, len(steps) - 1)]


def _check_overlap(observed: Layout, grid: Array, table: bool) -> None:
    margin = local_steps(observed.axis)
    low, high = observed.axis[0] - margin[0], observed.axis[-1] + margin[-1]
    # Irregular curves need not reach the ends: in a fold, the one that did may be held out.
    if (grid[0] < low or grid[-1] > high) if table else (grid[-1] < low or grid[0] > high):
        hint = "" if observed.labelled else " X has no axis of its own: give it as argvals."
        raise ValueError(
            f"grid runs from {grid[0]:g} to {grid[-1]:g}, beyond the curves "
            f"({observed.describe()}), where nothing can be learned. Keep it within them.{hint}"
        )


def read_gridded(
    X: Any, argvals: Argvals = None, grid: Grid = None, *, fitted: Layout | None = None
) -> Gridded:
    """Curves of any type on `grid`, or on the grid that suits them."""
    visits = Visits.read(X) if kind_of(X := unwrap(X)) == "irregular" else None
    if visits is not None:
        observed, samples, counts = visits.pooled(), visits.samples, [*map(len, visits.positions)]
    else:
        values, observed, samples = read_columns(X, argvals, fitted=fitted, strict=False)
        if fitted is not None:
            observed = (in_units_of if observed.labelled and fitted.labelled else align)(
                observed, fitted, "the model"
            )
        values = observed.to_ascending(values)
        refuse_infinite(values, observed.axis, samples)
        observed = replace(observed, kind="grid") if observed.kind == "basis" else observed
        counts = np.isfinite(values).sum(axis=1)
    if not np.any(counts):
        raise ValueError("The curves hold no values at all, only NaN. Check how they were read.")
    count = float(np.median(np.compress(np.greater(counts, 0), counts)))
    on_an_axis = observed.labelled or observed.names is None
    sparse = on_an_axis and count <= _FEW_VISITS and count < len(observed.axis) / 2
    if grid is None:
        axis = _default_grid(observed.axis, count, sparse, "irregular" if visits else "table")
    else:
        axis = _asked_grid(grid, observed.axis)
        _check_overlap(observed, axis, visits is None and fitted is None)
    same = len(axis) == len(observed.axis) and not len(differing_positions(axis, observed.axis))
    gaps = 0.0 if same else _usual_gaps(observed.axis, axis, count)
    reach = None if sparse else _BRIDGED * np.maximum(local_steps(axis), gaps)
    if visits is not None:
        values = visits.placed(placer_for(axis, reach))
    elif not same:
        values = placer_for(axis, reach).table(observed.axis, values)
    if np.isnan(values).all():
        raise ValueError("No value of the curves lies near the grid. Check its units.")
    layout = observed if same else on_new_axis(observed, axis)
    return Gridded(values, layout, samples, reach, None if same or visits else observed)


def roughly_filled(X: Any, argvals: Argvals = None, fitted: Layout | None = None) -> Curves:
    """Curves that are good enough to tell rows apart by, whatever holes they have."""
    gridded = read_gridded(X, argvals, None if fitted is None else fitted.axis, fitted=fitted)
    values, empty = (
        rough_fill(gridded.values, gridded.layout.axis),
        np.isnan(gridded.values).all(axis=1),
    )
    if empty.any():  # or the curves without values would pass for copies of one another
        scatter = np.random.default_rng(0).standard_normal((empty.sum(), values.shape[1]))
        values[empty] += scatter * values.std(axis=0)
    return Curves(values, gridded.layout, gridded.samples)
