"""The steps that are linear, and so can be folded into the weights of a few features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask, mask_of, namespace
from fdsel.prediction.requirements import require, within
from fdsel.prediction.steps import Step, widths

_MOST_FOLDED = 2**22  # weights
_MOST_DENSE = 2**19
_NEGLIGIBLE = 1e-15  # of a column's largest weight: less is lost in rounding


class LinearStep(ABC):
    """A `Step` of the form values @ W + offset."""

    @property
    def offset(self) -> Array | float:
        """The constant of each output."""
        return 0.0

    @abstractmethod
    def pull_back(self, weights: Array, size: int) -> Array:
        """W @ weights: weights on its outputs, as weights on its `size` inputs."""

    def tangent(self, weights: Array, curve: Array) -> Array:
        return self.pull_back(weights, len(curve))


@dataclass(frozen=True)
class Take(LinearStep):
    """Some columns."""

    columns: Indices

    def apply(self, values: Array) -> Array:
        xp = namespace(values)
        return xp.take(values, xp.asarray(self.columns), axis=1)

    def width(self, size: int) -> int:
        return len(self.columns)

    def needs(self, outputs: Mask, size: int) -> Mask:
        return mask_of(self.columns[outputs], size)

    def pull_back(self, weights: Array, size: int) -> Array:
        result = np.zeros((size, weights.shape[1]))
        np.add.at(result, self.columns, weights)
        return result

    def check(self, size: int) -> int:
        require(within(self.columns, size), "a step takes a column that does not exist")
        return size


@dataclass(frozen=True)
class WeightedSum:
    """One weighted sum of adjacent columns, from `start` on, plus `offset`."""

    start: int
    weights: Array
    offset: float


@dataclass(frozen=True)
class LinearMap(LinearStep):
    """A weighted sum per output."""

    runs: tuple[WeightedSum, ...]

    @classmethod
    def of(cls, weights: Array, offset: Array | float = 0.0) -> "LinearMap":
        """values @ weights + offset."""
        runs = []
        for column, shift in zip(weights.T, offset + np.zeros(weights.shape[1]), strict=True):
            sizes = np.abs(column)
            live = sizes > _NEGLIGIBLE * sizes.max(initial=0)
            start, stop = (live.argmax(), len(live) - live[::-1].argmax()) if live.any() else (0, 0)
            runs.append(
                WeightedSum(int(start), np.where(live, column, 0.0)[start:stop], float(shift))
            )
        return cls(tuple(runs))

    @cached_property
    def offset(self) -> Array:
        return np.array([run.offset for run in self.runs], np.float64)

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
        xp = namespace(values)
        if self.banded:
            parts = ((values[:, r.start : r.start + len(r.weights)], r.weights) for r in self.runs)
            sums = xp.stack([near @ xp.asarray(weights) for near, weights in parts], axis=1)
        else:
            used, weights = self._compact
            read = values[:, used] if isinstance(used, slice) else Take(used).apply(values)
            sums = read @ xp.asarray(weights)
        return sums + xp.asarray(self.offset)

    def width(self, size: int) -> int:
        return len(self.runs)

    def needs(self, outputs: Mask, size: int) -> Mask:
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

    def check(self, size: int) -> int:
        inside = all(0 <= run.start <= size - len(run.weights) for run in self.runs)
        require(inside, "a linear step reads a column that does not exist")
        banded = size + sum(len(run.weights) for run in self.runs)
        return banded if self.banded else size * len(self.runs)


@dataclass(frozen=True)
class Standardize(LinearStep):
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
        xp = namespace(values)
        return self.local.apply(values) + values @ xp.asarray(self.probes) @ xp.asarray(
            self.effects
        )

    def width(self, size: int) -> int:
        return self.local.width(size)

    def needs(self, outputs: Mask, size: int) -> Mask:
        probed = self.probes[:, self.effects[:, outputs].any(axis=1)].any(axis=1)
        return self.local.needs(outputs, size) | probed

    def pull_back(self, weights: Array, size: int) -> Array:
        return self.local.pull_back(weights, size) + self.probes @ (self.effects @ weights)

    def check(self, size: int) -> int:
        work, rank = self.local.check(size), len(self.effects)
        fits = self.probes.shape == (size, rank) and self.effects.shape[1] == len(self.local.runs)
        require(fits, "a standardisation is misshapen")
        return work + self.probes.size + self.effects.size


@dataclass(frozen=True)
class Subtract(LinearStep):
    """Each curve less some `effects`, such as a trend, in the amounts that the `probes` find."""

    probes: Array  # (size, rank)
    effects: Array  # (rank, size)

    def apply(self, values: Array) -> Array:
        xp = namespace(values)
        return values - values @ xp.asarray(self.probes) @ xp.asarray(self.effects)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return outputs | self.probes[:, self.effects[:, outputs].any(axis=1)].any(axis=1)

    def pull_back(self, weights: Array, size: int) -> Array:
        return weights - self.probes @ (self.effects @ weights)

    def check(self, size: int) -> int:
        fits = self.probes.shape == self.effects.T.shape == (size, len(self.effects))
        require(fits, "a subtraction is misshapen")
        return 2 * self.effects.size


@dataclass(frozen=True)
class Differentiate(LinearStep):
    """A derivative of whole curves, which reads nothing at the `ignored` positions.

    It alone needs SciPy. Where only a few features follow, `fold` turns it into their weights.
    """

    axis: Array
    ignored: Indices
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
        if isinstance(values, np.ndarray):
            return self._on(values, False)
        return values @ namespace(values).asarray(self._on(np.eye(len(self.axis)), False))

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        return ~mask_of(self.ignored, size) & outputs.any()

    def pull_back(self, weights: Array, size: int) -> Array:
        return self._on(weights.T, True).T

    def check(self, size: int) -> int:
        on_axis = len(self.axis) == size and (np.diff(self.axis) > 0).all()
        require(on_axis and within(self.ignored, size), "a derivative is on another axis")
        require(0 <= self.order < size and self.degree >= 0, "a derivative is misshapen")
        order = max(self.order, self.degree)
        window = 10 * (order + 2) if self.method == "bspline" else max(1, min(self.size, size))
        return size * window * (order + 1)


@dataclass(frozen=True)
class Average(LinearStep):
    """The mean of each `count` adjacent columns; the last mean takes those that are left."""

    count: int

    def apply(self, values: Array) -> Array:
        xp, size = namespace(values), values.shape[1]
        whole = size // self.count
        groups = xp.reshape(values[:, : whole * self.count], (-1, whole, self.count))
        means = groups @ xp.full((self.count,), 1 / self.count, dtype=values.dtype)
        if whole * self.count == size:
            return means
        rest = xp.mean(values[:, whole * self.count :], axis=1, keepdims=True)
        return xp.concat([means, rest], axis=1)

    def width(self, size: int) -> int:
        return -(-size // self.count)

    def needs(self, outputs: Mask, size: int) -> Mask:
        return np.repeat(outputs, self.count)[:size]

    def pull_back(self, weights: Array, size: int) -> Array:
        owner = np.arange(size) // self.count
        return (weights / np.bincount(owner)[:, None])[owner]

    def check(self, size: int) -> int:
        require(1 <= self.count <= size, "an average is misshapen")
        return size


def taking(columns: Indices, size: int) -> tuple[Step, ...]:
    """The step that takes these of `size` columns; none if that is all of them, in order."""
    return () if np.array_equal(columns, np.arange(size)) else (Take(columns),)


def fold(steps: Sequence[Step], size: int) -> tuple[Step, ...]:
    """The same map, with the linear steps at its end as one, so that no whole curve is made."""
    rest, sizes = list(steps), widths(steps, size)
    while len(rest) > 1 and max(sizes) * sizes[-1] <= _MOST_FOLDED:
        *earlier, first, last = rest
        if not (isinstance(first, LinearStep) and isinstance(last, Take | LinearMap)):
            break
        if isinstance(first, Take) and isinstance(last, Take):
            rest = [*earlier, Take(first.columns[last.columns])]
            continue
        weights = last.pull_back(np.eye(sizes[-1]), sizes[len(rest) - 1])
        offset = last.offset + (first.offset + np.zeros(len(weights))) @ weights
        rest = [*earlier, LinearMap.of(first.pull_back(weights, sizes[len(earlier)]), offset)]
    return tuple(rest)
