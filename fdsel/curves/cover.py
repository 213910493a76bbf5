"""Curves from one axis onto another, under two policies.

`cover` is strict, for a prediction: it takes the fitted points themselves, or interpolates a finer
axis to high order, and refuses the rest. `interpolation` is lenient, for the scans in a folder and
for a transfer, whose own errors are then learnt.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fdsel.curves.labels import format_point, list_some
from fdsel.curves.layout import (
    SAME_POSITION,
    Layout,
    align,
    differing_positions,
    in_units_of,
    local_steps,
)
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.holes.placing import NODES, lagrange_weights

if TYPE_CHECKING:
    from scipy import sparse

_FINER = 0.9  # of the fitted step


@dataclass(frozen=True)
class Cover:
    """Where the channels of a fitted axis come from. `have` marks those that there are.

    The k-th of them is input[`sources[k]`] @ `weights[k]`. Without `sources`, the input is on
    the fitted axis, and `layout` sorts it.
    """

    layout: Layout
    have: Mask
    sources: Indices | None = None
    weights: Array | None = None

    def gather(self, values: Array) -> Array:
        """(n, p) on the fitted axis, with 0 for an absent channel."""
        if self.sources is None:
            values = self.layout.to_ascending(values)
            return values if self.have.all() else np.where(self.have, values, 0.0)
        result = np.zeros((len(values), len(self.have)))
        if self.weights is None:
            result[:, self.have] = values[:, self.sources[:, 0]]
        else:
            result[:, self.have] = np.einsum("nkj,kj->nk", values[:, self.sources], self.weights)
        return result

    def columns(self) -> Array | slice:
        """The input's columns that are read."""
        if self.sources is not None:
            return np.unique(self.sources)
        return slice(None) if self.have.all() else np.sort(self.layout.order[self.have])


def describe_ranges(axis: Array, marked: Mask) -> str:
    """The runs of marked points, as in "1100 to 1140, 1300"."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    runs = [
        " to ".join(dict.fromkeys(map(format_point, axis[[start, stop - 1]])))
        for start, stop in edges[:6]
    ]
    return ", ".join(runs) + (f" and {len(edges) - 6} more ranges" if len(edges) > 6 else "")


def _polynomial_weights(axis: Array, targets: Array) -> tuple[Array, Array]:
    """Lagrange's weights on the nearest points of `axis` that no gap parts from each target."""
    bounds = np.array([(part.start, part.stop) for part in segments(axis)])
    after = np.searchsorted(axis, targets)
    start, stop = bounds[np.searchsorted(bounds[:, 1], after, side="right")].T[:, :, None]
    first = np.maximum(start, np.minimum(after[:, None] - NODES // 2, stop - NODES))
    nodes = first + np.arange(NODES)
    used, nodes = nodes < stop, np.minimum(nodes, stop - 1)
    return nodes, lagrange_weights(axis[nodes], targets, used)


def _by_position(new: Layout, fitted: Layout, wanted: Mask) -> Cover:
    axis, given, steps = fitted.axis, new.axis, local_steps(fitted.axis)
    after = np.searchsorted(given, axis).clip(max=len(given) - 1)
    before = (after - 1).clip(0)
    nearest = np.where(axis - given[before] < given[after] - axis, before, after)
    exact = np.abs(given[nearest] - axis) <= SAME_POSITION * steps
    # An axis that is merely shifted is more likely a fault than a request to interpolate.
    wider = given[0] <= axis[0] and axis[-1] <= given[-1]
    fine = given[after] - given[before] <= (1 + SAME_POSITION if wider else _FINER) * steps
    between = wanted & ~exact & fine & (given[before] < axis) & (axis < given[after])
    have = (wanted & exact) | between
    if not between.any():
        return Cover(new, have, new.order[nearest[have], None])
    nodes, weights = np.repeat(nearest[:, None], NODES, 1), np.zeros((len(axis), NODES))
    weights[:, 0] = 1
    nodes[between], weights[between] = _polynomial_weights(given, axis[between])
    return Cover(new, have, new.order[nodes[have]], weights[have])


def cover(new: Layout, fitted: Layout, needed: Mask, wanted: Mask, owner: str) -> Cover:
    """The `needed` channels, and as many of the `wanted` as there are; or an error."""
    stated, new = new.axis_unit, in_units_of(new, fitted, owner)
    whole, wanted = len(new.axis) == len(fitted.axis), wanted | needed
    if new.labelled and not (whole and not len(differing_positions(fitted.axis, new.axis))):
        if not (fitted.labelled or np.isin(new.axis, fitted.axis).all()):
            return Cover(align(new, fitted, owner), wanted)  # column numbers are no wavelengths
        covered = _by_position(new, fitted, wanted)
        if (missing := needed & ~covered.have).any():
            unit = "" if stated == new.axis_unit else f" {new.axis_unit}, converted from {stated}"
            raise ValueError(
                f"X lacks {describe_ranges(fitted.axis, missing)}, which {owner} needs: it is on "
                f"another axis ({new.describe()}{unit}, against {fitted.describe()}). Pass "
                "curves that hold the model's channels_, or a wider or finer axis that covers them."
            )
        return covered
    if not whole and new.names is not None and fitted.names is not None:
        column = {name: k for k, name in enumerate(new.names)}
        names = np.array(fitted.names, object)[fitted.order]
        sources = np.array([column.get(name, -1) for name in names])
        if len(lost := names[needed & (sources < 0)]):
            raise ValueError(f"X lacks the columns {list_some(lost)}, which {owner} needs.")
        return Cover(new, wanted & (sources >= 0), sources[wanted & (sources >= 0), None])
    # Bare columns could be in either order where the fitted axis was not ascending.
    if not whole and fitted.labelled and fitted.ascending and len(new.axis) == needed.sum():
        return Cover(new, needed, new.order[:, None])
    return Cover(align(new, fitted, owner), wanted)


def interpolation(given: Array, axis: Array) -> tuple["sparse.csr_array", Array]:
    """Linear weights (axis, given), and which points lie within a step of the given axis.

    Both ascend. A much finer axis is averaged. Past its ends the last channel stands in, since it
    at least follows the baseline.
    """
    from scipy import sparse

    place = np.interp(axis, given, np.arange(len(given)))
    place = np.where(np.abs(place - place.round()) <= SAME_POSITION, place.round(), place)
    ratio = local_steps(axis) / np.interp(axis, given, local_steps(given))
    half = np.clip(ratio / 2, 1, len(given))[:, None]
    reach = int(np.ceil(half.max()))
    nodes = np.floor(place)[:, None] + np.arange(1 - reach, reach + 1)
    weights = np.maximum(1 - np.abs(nodes - place[:, None]) / half, 0)
    weights *= (nodes >= 0) & (nodes < len(given))
    weights /= weights.sum(axis=1, keepdims=True)
    rows, slots = np.nonzero(weights)
    covered, steps = np.zeros(len(axis), bool), local_steps(given)
    for part in segments(given):
        low, high = part.start, part.stop - 1
        covered |= (axis >= given[low] - steps[low]) & (axis <= given[high] + steps[high])
    entries = weights[rows, slots], (rows, nodes[rows, slots].astype(np.intp))
    return sparse.csr_array(entries, (len(axis), len(given))), covered
