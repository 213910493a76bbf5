"""How curves were laid out when they arrived, and whether later ones match."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fdsel.curves.labels import format_position, list_some
from fdsel.numerics.arrays import Array, Indices

if TYPE_CHECKING:
    import xarray as xr

# Files round their labels, so positions this close, as a share of the step, are the same.
SAME_POSITION = 0.01
_NANOMETRES, _WAVENUMBER = {"nm": 1.0, "um": 1e3}, "cm-1"


@dataclass(frozen=True)
class Layout:
    """An ascending `axis`; `order[k]` is the input column that holds `axis[k]`."""

    axis: Array
    order: Array
    kind: str = "array"  # or "frame", "xarray", "grid", "basis"
    axis_name: str = "argvals"
    labelled: bool = True  # False when the axis is just 0..p-1
    names: list[str] | None = None  # the input's column labels, where they were text
    axis_unit: str | None = None  # where the input states them
    signal_unit: str | None = None

    @property
    def input_axis(self) -> Array:
        """The axis in the input's column order."""
        return self.to_input_order(self.axis)

    @cached_property
    def ascending(self) -> bool:
        """Whether the input needed no sorting."""
        return bool((self.order[1:] > self.order[:-1]).all())

    def to_input_order(self, values: Array) -> Array:
        """Put the last dimension back in the input's column order."""
        return values if self.ascending else values[..., np.argsort(self.order)]

    def to_ascending(self, values: Array) -> Array:
        """Put the last dimension in the order of the axis."""
        if self.ascending:
            return values
        descending = (self.order[1:] < self.order[:-1]).all()
        return values[..., ::-1] if descending else values[..., self.order]

    def feature_names(self) -> Array:
        """One text label per input column."""
        if self.names is not None:
            return np.array(self.names, dtype=object)
        prefix = "" if self.labelled else "x"
        return np.array([prefix + format_position(x) for x in self.input_axis], dtype=object)

    def describe(self) -> str:
        """The axis in words."""
        return describe_axis(self.axis)


def describe_axis(axis: Array) -> str:
    """An ascending axis in words."""
    return f"{len(axis)} points from {axis[0]:g} to {axis[-1]:g}"


def sorted_layout(positions: Array, **details: object) -> Layout:
    """The layout of columns at `positions`, which must be finite and distinct."""
    if not np.isfinite(positions).all():
        column = int(np.flatnonzero(~np.isfinite(positions))[0])
        raise ValueError(
            f"The argvals must be finite, but column {column} is at {positions[column]}."
        )
    order = np.argsort(positions, kind="stable")
    axis = positions[order]
    if len(repeated := axis[1:][axis[1:] == axis[:-1]]):
        raise ValueError(
            f"The argvals are repeated at {list_some(np.unique(repeated))}. "
            "Average or drop the repeated columns so that each position occurs once."
        )
    return Layout(axis, order, **details)  # type: ignore[arg-type]


def local_steps(axis: Array) -> Array:
    """The distance from each point of an ascending axis to its nearest neighbour."""
    steps = np.diff(axis) if len(axis) > 1 else 1e-4 * np.abs(axis)
    return np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])[: len(axis)]


def differing_positions(axis: Array, other: Array) -> Indices:
    """Where two ascending axes of one length disagree."""
    if np.array_equal(axis, other):
        return np.empty(0, np.intp)
    return np.flatnonzero(np.abs(axis - other) > SAME_POSITION * local_steps(axis))


def converted(new: Layout, unit: str | None) -> Layout:
    """With its positions in `unit`, where both are among nm, um and cm-1. Otherwise as it is."""
    given = new.axis_unit
    if given == unit or not {given, unit} <= {*_NANOMETRES, _WAVENUMBER} or new.axis[0] <= 0:
        return new
    nm = 1e7 / new.axis if given == _WAVENUMBER else new.axis * _NANOMETRES[str(given)]
    axis = 1e7 / nm if unit == _WAVENUMBER else nm / _NANOMETRES[str(unit)]
    rising = np.argsort(axis)
    return replace(new, axis=axis[rising], order=new.order[rising], axis_unit=unit)


def in_units_of(new: Layout, fitted: Layout, owner: str) -> Layout:
    """The layout `converted` to the fitted axis's unit. Other units that differ are refused."""
    new = converted(new, fitted.axis_unit)
    pairs = {
        "axis": (new.axis_unit, fitted.axis_unit),
        "signal": (new.signal_unit, fitted.signal_unit),
    }
    for what, (stated, expected) in pairs.items():
        if stated and expected and stated != expected:
            raise ValueError(
                f"The {what} of X is in {stated}, but {owner} was fitted on {expected}. Convert "
                f"the curves to {expected}. If you have, correct the unit that they state: in the "
                f"file's labels, or in Python in attrs['{what}_unit']."
            )
    return new


def align(new: Layout, fitted: Layout, owner: str) -> Layout:
    """The layout that puts new columns on the fitted axis, or an error on how they differ."""
    new = in_units_of(new, fitted, owner)
    remedy = "Pass curves on the axis used in fit, or interpolate them onto it."
    if len(new.axis) != len(fitted.axis):
        raise ValueError(
            f"X has {len(new.axis)} features, but {owner} is expecting {len(fitted.axis)} features "
            f"as input: its axis has {fitted.describe()}. {remedy}"
        )
    order = fitted.order  # bare columns are taken to be in the order used in fit
    if new.labelled:
        order = new.order
        if len(wrong := differing_positions(fitted.axis, new.axis)):
            raise ValueError(
                f"X is on another axis than the one {owner} was fitted on: it has a point at "
                f"{new.axis[wrong[0]]:g} where {fitted.axis[wrong[0]]:g} is expected "
                f"({new.describe()}, against {fitted.describe()}). {remedy}"
            )
    elif new.names is not None and fitted.names is not None and new.names != fitted.names:
        column = {name: k for k, name in enumerate(new.names)}
        if missing := [name for name in fitted.names if name not in column]:
            raise ValueError(
                f"X lacks the columns {list_some(missing)}, which {owner} was fitted on."
            )
        order = np.array([column[fitted.names[k]] for k in fitted.order])
    return replace(new, axis=fitted.axis, order=order, labelled=fitted.labelled)


def labelled_curve(values: Array, layout: Layout, name: str = "dcor") -> "xr.DataArray":
    """One value per point, as a DataArray over the ascending axis."""
    import xarray as xr

    return xr.DataArray(values, {layout.axis_name: layout.axis}, [layout.axis_name], name)
