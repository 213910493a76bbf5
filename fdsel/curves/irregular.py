"""Curves as they were observed: with holes, or each at positions of its own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.labels import near_matches
from fdsel.curves.layout import SAME_POSITION, Layout, local_steps
from fdsel.curves.read import as_floats, check_finite, check_one_coordinate
from fdsel.numerics.arrays import Array, code_means
from fdsel.numerics.holes.placing import Placer

if TYPE_CHECKING:
    from skfda.representation import FDataIrregular


def placer_for(grid: Array, reach: Array | None) -> Placer:
    """With the slack that files' rounded labels need."""
    return Placer(grid, SAME_POSITION * local_steps(grid), reach)


@dataclass(frozen=True)
class Visits:
    """Each curve's ascending, distinct `positions` with its `values`."""

    positions: list[Array]
    values: list[Array]
    samples: pd.Index | None
    axis_name: str

    @classmethod
    def read(cls, X: "FDataIrregular") -> "Visits":
        """NaN is no observation, and repeats at one position are averaged."""
        check_one_coordinate(X)
        samples = pd.Index(X.sample_names) if None not in X.sample_names else None
        visits, cuts = cls([], [], samples, X.argument_names[0] or "argvals"), X.start_indices[1:]
        columns = (np.split(as_floats(column)[:, 0], cuts) for column in (X.points, X.values))
        for k, (points, values) in enumerate(zip(*columns, strict=True)):
            seen = ~np.isnan(values)
            if not (np.isfinite(points[seen]).all() and np.isfinite(values[seen]).all()):
                raise ValueError(
                    f"Sample {k if samples is None else samples.tolist()[k]!r} has an infinite "
                    "value, or a value without a position. Drop that observation."
                )
            positions, codes = np.unique(points[seen], return_inverse=True)
            visits.positions.append(positions)
            visits.values.append(code_means(values[seen], codes))
        return visits

    def placed(self, placer: Placer) -> Array:
        """A row per curve."""
        pairs = zip(self.positions, self.values, strict=True)
        return np.vstack([placer.shared(positions, values[None]) for positions, values in pairs])

    def pooled(self) -> Layout:
        """Every position that any curve has."""
        axis = np.unique(np.concatenate(self.positions))
        return Layout(axis, np.arange(len(axis)), "grid", self.axis_name)


def refuse_infinite(values: Array, axis: Array, samples: pd.Index | None) -> None:
    """NaN is a hole, but inf is a fault."""
    if np.isinf(values).any():
        check_finite(np.where(np.isnan(values), 0.0, values), axis, samples)


def on_new_axis(layout: Layout, axis: Array) -> Layout:
    """In a type that carries the new axis along."""
    kind = {"array": "frame", "basis": "grid"}.get(layout.kind, layout.kind)
    return replace(
        layout, axis=axis, order=np.arange(len(axis)), kind=kind, labelled=True, names=None
    )


def from_long(table: pd.DataFrame, columns: Sequence[Hashable]) -> "FDataIrregular":
    """A curve per sample, in order of first appearance."""
    from skfda.representation import FDataIrregular

    if not isinstance(table, pd.DataFrame) or isinstance(columns, str) or len(columns) != 3:
        raise ValueError("long must name three columns of a DataFrame: (sample, position, value).")
    for name in columns:
        if name not in table:
            hint = near_matches(name, table.columns.tolist())
            raise ValueError(f"long names {name!r}, which is not a column of X. {hint}")
    sample, position, value = columns
    if table[position].dtype.kind in "Mm":
        raise TypeError(
            f"Column {position!r} holds dates. Convert them to numbers, such as days since each "
            "sample's start."
        )
    codes, names = pd.factorize(table[sample])
    positions, values = (as_floats(table[name], f"Column {name!r}") for name in (position, value))
    for name, lost in ((sample, codes < 0), (position, ~np.isfinite(positions))):
        if lost.any():
            row = table.index[lost].tolist()[0]
            raise ValueError(f"Column {name!r} is missing in row {row!r}. Drop that row.")
    order = np.lexsort([positions, codes])
    return FDataIrregular(
        np.searchsorted(codes[order], np.arange(len(names))),
        positions[order],
        values[order],
        sample_names=names.tolist(),
        argument_names=(str(position),),
        coordinate_names=(str(value),),
    )
