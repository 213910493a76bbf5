"""The steps from an input to features. Each maps a table (n, size) to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.scatter import msc, snv

_MOST_FOLDED = 2**22  # weights
_MOST_DENSE = 2**19
_NEGLIGIBLE = 1e-15  # of a column's largest weight: less is lost in rounding


def mask_of(positions: Array, size: int) -> Array:
    """True at the positions."""
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


@dataclass(frozen=True)
class Take:
    """Some columns."""

    columns: Array

    def apply(self, values: Array) -> Array:
        return values.take(self.columns, axis=1)

    def width(self, size: int) -> int:
        return len(self.columns)

    def needs(self, outputs: Array, size: int) -> Array:
        return mask_of(self.columns[outputs], size)

    def pull_back(self, weights: Array, size: int) -> Array:
        result = np.zeros((size, weights.shape[1]))
        np.add.at(result, self.columns, weights)
        return result


@dataclass(frozen=True)
class Run:
    """One weighted sum of adjacent columns, from `start` on, plus `offset`."""

    start: int
    weights: Array
    offset: float


@dataclass(frozen=True)
class LinearMap:
    """A weighted sum per output."""

    runs: tuple[Run, ...]

    @classmethod
    def of(cls, weights: Array, offset: Array | float = 0.0) -> "LinearMap":
        """values @ weights + offset."""
        runs = []
        for column, shift in zip(weights.T, offset + np.zeros(weights.shape[1]), strict=True):
            sizes = np.abs(column)
            live = sizes > _NEGLIGIBLE * sizes.max(initial=0)
            start, stop = (live.argmax(), len(live) - live[::-1].argmax()) if live.any() else (0, 0)
            runs.append(Run(int(start), np.where(live, column, 0.0)[start:stop], float(shift)))
        return cls(tuple(runs))

    @cached_property
    def offset(self) -> Array:
        return np.array([run.offset for run in self.runs])

    @cached_property
    def _stop(self) -> int:
        return max((run.start + len(run.weights) for run in self.runs), default=0)

    @cached_property
    def banded(self) -> bool:
        """Whether it has so many short sums that one matrix of them would be wasteful."""
        dense = self._stop * len(self.runs)
        return dense > max(_MOST_DENSE, 10 * sum(len(run.weights) for run in self.runs))

    def matrix(self, size: int) -> Array:
        """The weights, (size, outputs)."""
        result = np.zeros((size, len(self.runs)))
        for k, run in enumerate(self.runs):
            result[run.start : run.start + len(run.weights), k] = run.weights
        return result

    @cached_property
    def _compact(self) -> tuple[Array | slice, Array]:
        weights = self.matrix(self._stop)
        used = np.flatnonzero(weights.any(axis=1))
        if len(used) <= self._stop / 2:  # otherwise copying the columns costs more than it saves
            return used, weights[used]
        return slice(used[0], self._stop), weights[used[0] :]

    def apply(self, values: Array) -> Array:
        if self.banded:
            sums = [values[:, r.start : r.start + len(r.weights)] @ r.weights for r in self.runs]
            return np.column_stack(sums) + self.offset
        columns, weights = self._compact
        return values[:, columns] @ weights + self.offset

    def width(self, size: int) -> int:
        return len(self.runs)

    def needs(self, outputs: Array, size: int) -> Array:
        needed = np.zeros(size, bool)
        for run in (self.runs[k] for k in np.flatnonzero(outputs)):
            needed[run.start : run.start + len(run.weights)] |= run.weights != 0
        return needed

    def pull_back(self, weights: Array, size: int) -> Array:
        if not self.banded:
            return self.matrix(size) @ weights
        result = np.zeros((size, weights.shape[1]))
        for run, row in zip(self.runs, weights, strict=True):
            result[run.start : run.start + len(run.weights)] += np.outer(run.weights, row)
        return result


@dataclass(frozen=True)
class Standardize:
    """Another instrument's curves as the first would have measured them.

    Each channel is a `local` sum, plus some `effects` in the amounts that the `probes` find.
    """

    local: LinearMap
    probes: Array  # (size, rank)
    effects: Array  # (rank, outputs)

    @property
    def offset(self) -> Array:
        return self.local.offset

    def apply(self, values: Array) -> Array:
        return self.local.apply(values) + values @ self.probes @ self.effects

    def width(self, size: int) -> int:
        return self.local.width(size)

    def needs(self, outputs: Array, size: int) -> Array:
        probed = self.probes[:, self.effects[:, outputs].any(axis=1)].any(axis=1)
        return self.local.needs(outputs, size) | probed

    def pull_back(self, weights: Array, size: int) -> Array:
        return self.local.pull_back(weights, size) + self.probes @ (self.effects @ weights)


@dataclass(frozen=True)
class Differentiate:
    """A derivative of whole curves, which reads nothing at the `ignored` positions.

    It alone needs SciPy. Where only a few features follow, `fold` turns it into their weights.
    """

    axis: Array
    ignored: Array
    method: str
    order: int
    size: int
    degree: int

    def _on(self, rows: Array, adjoint: bool) -> Array:
        from fdsel.numerics.axis.derivatives import derivative_operator

        return derivative_operator(
            self.axis,
            ~mask_of(self.ignored, len(self.axis)),
            method=self.method,
            order=self.order,
            size=self.size,
            degree=self.degree,
            adjoint=adjoint,
        )(rows)

    def apply(self, values: Array) -> Array:
        return self._on(values, False)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Array, size: int) -> Array:
        return ~mask_of(self.ignored, size) & outputs.any()

    def pull_back(self, weights: Array, size: int) -> Array:
        return self._on(weights.T, True).T


@dataclass(frozen=True)
class CorrectScatter:
    """Each row standardised (SNV; Barnes et al. 1989), or regressed on a `reference` (MSC)."""

    reference: Array | None = None

    def apply(self, values: Array) -> Array:
        return snv(values) if self.reference is None else msc(values, self.reference)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Array, size: int) -> Array:
        return np.full(size, outputs.any())


@dataclass(frozen=True)
class Average:
    """The mean of each `count` adjacent columns; the last mean takes those that are left."""

    count: int

    def apply(self, values: Array) -> Array:
        starts = np.arange(0, values.shape[1], self.count)
        return np.add.reduceat(values, starts, axis=1) / np.diff(starts, append=values.shape[1])

    def width(self, size: int) -> int:
        return -(-size // self.count)

    def needs(self, outputs: Array, size: int) -> Array:
        return np.repeat(outputs, self.count)[:size]


# Each has `apply`; `width`, the number of columns that it makes of `size`; and `needs`, the columns
# that some outputs rest on. A linear one can `pull_back` weights on its outputs to its inputs.
Step = Take | LinearMap | Standardize | Differentiate | CorrectScatter | Average


def taking(columns: Array, size: int) -> tuple[Step, ...]:
    """The step that takes these of `size` columns; none if that is all of them, in order."""
    return () if np.array_equal(columns, np.arange(size)) else (Take(columns),)


def apply_steps(steps: Sequence[Step], values: Array) -> Array:
    """One after the other."""
    for step in steps:
        values = step.apply(values)
    return values


def widths(steps: Sequence[Step], size: int) -> list[int]:
    """The number of columns before each step, and after the last."""
    sizes = [size]
    for step in steps:
        sizes.append(step.width(sizes[-1]))
    return sizes


def needed_columns(steps: Sequence[Step], size: int) -> Array:
    """Which of the input's columns the result depends on."""
    *sizes, last = widths(steps, size)
    needed = np.ones(last, bool)
    for step, before in zip(steps[::-1], sizes[::-1], strict=True):
        needed = step.needs(needed, before)
    return needed


def fold(steps: Sequence[Step], size: int) -> tuple[Step, ...]:
    """The same map, with the linear steps at its end as one, so that no whole curve is made."""
    rest, sizes = list(steps), widths(steps, size)
    while len(rest) > 1 and max(sizes) * sizes[-1] <= _MOST_FOLDED:
        *earlier, first, last = rest
        if isinstance(first, CorrectScatter | Average) or not isinstance(last, Take | LinearMap):
            break
        if isinstance(first, Take) and isinstance(last, Take):
            rest = [*earlier, Take(first.columns[last.columns])]
            continue
        weights = last.pull_back(np.eye(sizes[-1]), sizes[len(rest) - 1])
        offset = last.offset if isinstance(last, LinearMap) else 0.0
        if isinstance(first, LinearMap | Standardize):
            offset = offset + first.offset @ weights
        rest = [*earlier, LinearMap.of(first.pull_back(weights, sizes[len(earlier)]), offset)]
    return tuple(rest)
