"""From the axis of a new instrument to that of a model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fdsel.curves.covariates import has_names
from fdsel.curves.cover import describe_ranges, interpolation
from fdsel.curves.layout import Layout, converted, differing_positions
from fdsel.curves.read import read_columns
from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.prediction.instrument import cover_readings
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import LinearMap, WeightedSum
from fdsel.prediction.recipe import Recipe
from fdsel.study.rows import Predictors

FEWEST_CHANNELS = 20  # fewer are separate bands, which have no slope along the axis
_MOST_UNCOVERED = 0.5


def as_map(weights: sparse.csr_array, offset: Array | float = 0.0) -> LinearMap:
    """A sparse matrix, (outputs, size), as a step."""
    weights = sparse.csr_array(weights, copy=True)
    weights.sum_duplicates()
    weights.eliminate_zeros()
    runs = []
    for k, shift in enumerate((offset + np.zeros(weights.shape[0])).tolist()):
        entries = slice(weights.indptr[k], weights.indptr[k + 1])
        columns = weights.indices[entries]
        start = int(columns[0]) if len(columns) else 0
        runs.append(
            WeightedSum(start, np.bincount(columns - start, weights.data[entries]) * 1.0, shift)
        )
    return LinearMap(tuple(runs))


def _interpolation(new: Layout, old: Layout) -> tuple[sparse.csr_array, Array]:
    """The weights (old, new), and which old positions lie within a step of the new axis."""
    moved = _as_old(new, old)
    weights, covered = interpolation(moved.axis, old.axis)
    return sparse.csr_array(weights[:, np.argsort(moved.order)]), covered


def _as_old(new: Layout, old: Layout) -> Layout:
    """In the old unit, with an `order` that counts along the new axis, and not the input."""
    return converted(replace(new, order=np.arange(len(new.axis))), old.axis_unit)


@dataclass(frozen=True)
class Channels:
    """The `used` channels of a model's input, as `weights` (used, size) on those of the new `item`.

    `slope` differentiates along them; separate bands have none. `absent` describes those that
    the model needs and the new instrument lacks.
    """

    item: Input
    used: Mask
    weights: sparse.csr_array
    slope: sparse.csr_array | None
    absent: str

    def gather(self, values: Array) -> Array:
        """The new instrument's curves on the used channels."""
        return np.asarray((self.weights @ values.T).T)

    def spread(self, values: Array) -> Array:
        """Rows on the used channels, on all of them."""
        result = np.zeros((len(values), len(self.used)))
        result[:, self.used] = values
        return result

    def step(self, local: sparse.csr_array, offset: Array) -> LinearMap:
        """From the new input to the old: `local` (used, used) after the weights, and an offset."""
        placed = sparse.eye_array(len(self.used), format="csr")[:, np.flatnonzero(self.used)]
        return as_map(placed @ local @ self.weights, self.spread(offset[None])[0])


def _slope(axis: Array, used: Mask) -> sparse.csr_array:
    """Central differences among the used channels, which never span a gap."""
    place, before, after = np.cumsum(used) - 1, [], []
    for part in allowed_stretches(axis, used):
        indices = place[part]
        before.append(np.maximum(indices - 1, indices[0]))
        after.append(np.minimum(indices + 1, indices[-1]))
    low, high, size = np.concatenate(before), np.concatenate(after), int(used.sum())
    weights, rows = 1 / np.maximum(high - low, 1), np.tile(np.arange(size), 2)
    return sparse.csr_array((np.r_[-weights, weights], (rows, np.r_[low, high])), (size, size))


def _as_it_is(item: Input, new: Layout, old: Layout) -> Input | None:
    """The input with the model's own layout, if that serves for the new curves."""
    if (optics := item.optics) is None:
        bare = len(new.axis) == item.size and not new.labelled
        return Input(item.name, item.kind, old) if bare else None
    try:
        covered, filters = cover_readings(new, old, optics, "the model")
    except ValueError:
        return None
    if filters is not None and new.labelled and len(new.axis) == len(optics.layout.axis):
        if len(differing_positions(optics.layout.axis, covered.layout.axis)):
            return None  # later bare columns would pass for the old positions
        optics = replace(
            optics, layout=replace(optics.layout, order=covered.layout.order, names=None)
        )
    return Input(item.name, item.kind, old, optics=optics)


def _matched(item: Input, new: Layout, old: Layout) -> tuple[Input, sparse.csr_array, Array]:
    """The new input, the weights from it to the old, and the old channels that it reaches."""
    same, whole = sparse.eye_array(item.size, format="csr"), np.ones(item.size, bool)
    # The input is made anew: what it had learnt of the old instrument's values would mislead.
    if (unchanged := _as_it_is(item, new, old)) is not None:
        return unchanged, same, whole
    moved = Input(item.name, item.kind, new)
    in_order = item.optics is not None or not old.labelled  # other filters, or labels at last
    if len(new.axis) == item.size and in_order:
        # Bare columns keep their order, and wavenumbers run against wavelengths.
        order = _as_old(new, old).order if old.labelled else np.argsort(new.order)
        return moved, same[order], whole
    if len(new.axis) == item.size and not len(differing_positions(old.axis, new.axis)):
        return moved, same, whole
    if not (new.labelled and old.labelled):
        raise ValueError(
            f"The standards have {len(new.axis)} points and the model {item.size}, and bare "
            "columns do not say how they correspond. Label those of both with their positions."
        )
    if item.optics is None:
        return moved, *_interpolation(new, old)
    weights, covered = _interpolation(new, item.optics.layout)
    filters = item.optics.weights.matrix(len(covered)).T
    return moved, sparse.csr_array(filters) @ weights, filters @ covered > 0.9 * filters.sum(axis=1)


def match_channels(recipe: Recipe, k: int, standards: Predictors, have: Mask) -> Channels:
    """For the recipe's input k, of which the old instrument's curves `have` some channels."""
    item, needed = recipe.layout.items[k], recipe.needed[k]
    assert item.layout is not None and item.fitted is not None
    named = recipe.layout.table and has_names(standards) and item.name in standards
    curves = standards[item.name] if named else standards
    new = read_columns(curves, fitted=item.fitted, strict=item.fitted.labelled)[1]
    moved, weights, covered = _matched(item, new, item.layout)
    absent = describe_ranges(item.layout.axis, needed & ~covered)
    if np.mean(~covered[needed]) > _MOST_UNCOVERED:
        raise ValueError(
            f"The standards ({new.describe()}) lack {absent}, which is most of what the model "
            "reads. If their axis is in another unit, convert it. Otherwise fit a model on the "
            "range that both instruments share."
        )
    used = needed | (have & item.allowed)
    if moved.optics is None:
        seen = abs(weights).T @ (used & item.allowed) > 0
        moved = replace(moved, ignored=np.flatnonzero(~seen))
    banded = item.optics is not None or used.sum() < FEWEST_CHANNELS
    slope = None if banded else _slope(item.layout.axis, used)
    return Channels(moved, used, weights[np.flatnonzero(used)], slope, absent)
