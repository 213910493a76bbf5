"""The pretreatments that the tuned models choose among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fdsel.numerics.arrays import Array, Mask, mask_of, standardize
from fdsel.numerics.axis.derivatives import local_polynomials
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.numerics.axis.scatter import level_and_gain
from fdsel.prediction.linear_steps import LinearMap, taking
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step, apply_steps, needed_columns
from fdsel.preprocessing.spelling import NamedStep

_MOST_POINTS = 2000  # an axis of twice as many is averaged down to this before the search
_TILE = 24
ALL_THE_SAME = "The curves are all the same, so there is nothing to calibrate on."


@dataclass(frozen=True)
class Settings:
    """Any steps `before`, SNV or not, then a Savitzky-Golay filter unless `window` is 1.

    Degree 0 is a plain mean.
    """

    snv: bool
    window: int
    order: int
    degree: int
    before: tuple[NamedStep, ...] = ()

    def __str__(self) -> str:
        name = ("smoothing", "first derivative", "second derivative")[self.order]
        steps = [*self.before, NamedStep("SNV")] if self.snv else [*self.before]
        if self.window > 1:
            numbers = self.window, self.degree
            steps.append(NamedStep(name if self.degree else "band mean", numbers))
        return " + ".join(map(str, steps)) or "none"


class _Filter:
    """Local weighted sums of the allowed channels, at those that are `wanted`.

    By default a smoothed curve is thinned, at no loss.
    """

    def __init__(
        self,
        axis: Array,
        allowed: Mask,
        window: int,
        order: int,
        degree: int,
        wanted: Mask | None = None,
    ) -> None:
        self.arguments = axis, allowed, window, order, degree
        stride = max(window // 5, min(window, _finest_window(int(allowed.sum()))))
        self.stretches: list[slice] = []
        parts = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, window)))]
        for stretch in allowed_stretches(axis, allowed):
            size, done = stretch.stop - stretch.start, sum(len(part[0]) for part in parts)
            at = np.arange((size - 1) % stride // 2, size if size >= window else 0, stride)
            if wanted is not None and size >= window:
                at = np.flatnonzero(wanted[stretch])
            self.stretches.append(slice(done, done + len(at)))
            if len(at):
                near, weights = local_polynomials(axis[stretch], order, window, degree, at)
                parts.append((stretch.start + at, stretch.start + near[:, 0], weights))
        self.positions, self.starts, self.weights = map(np.concatenate, zip(*parts, strict=True))

    @cached_property
    def _tiles(self) -> list[tuple[slice, slice, Array]]:
        """Dense pieces of the banded matrix, since those multiply fastest."""
        tiles, window = [], self.weights.shape[1]
        for stretch in self.stretches:
            for first in range(stretch.start, stretch.stop, _TILE):
                written = slice(first, min(first + _TILE, stretch.stop))
                starts = self.starts[written]
                tile = np.zeros((len(starts), starts[-1] - starts[0] + window))
                near = (starts - starts[0])[:, None] + np.arange(window)
                np.put_along_axis(tile, near, self.weights[written], axis=1)
                tiles.append((slice(starts[0], starts[-1] + window), written, tile.T.copy()))
        return tiles

    def apply(self, values: Array) -> Array:
        if self.weights.shape[1] == 1:
            return values.take(self.positions, axis=1)
        result = np.empty((len(values), len(self.positions)))
        for read, made, tile in self._tiles:
            np.matmul(values[:, read], tile, out=result[:, made])
        return result

    def pull_back(self, weights: Array, size: int) -> Array:
        result = np.zeros((size, weights.shape[1]))
        for read, made, tile in self._tiles:
            result[read] += tile @ weights[made]
        return result


class Pretreatment:
    """One pretreatment of the `allowed` channels, which gives a value at each of `positions`.

    `before` are the fitted steps of `settings.before`, from a spectrum to its allowed channels.
    Those that the calibration set has already been through are `done` instead.
    """

    def __init__(
        self,
        settings: Settings,
        filter: _Filter,
        allowed: Mask,
        before: tuple[Step, ...] = (),
        done: tuple[Step, ...] = (),
    ) -> None:
        self.settings, self.filter, self.before, self.done = settings, filter, before, done
        self.allowed, self.size = np.flatnonzero(allowed), len(allowed)
        self.positions, self.stretches = filter.positions, filter.stretches

    def __str__(self) -> str:
        return str(self.settings)

    def at(self, wanted: Mask | None = None) -> "Pretreatment":
        """The same at these channels, or at all of them, and not thinned."""
        allowed = mask_of(self.allowed, self.size)
        filter = _Filter(*self.filter.arguments, allowed if wanted is None else wanted)
        return Pretreatment(self.settings, filter, allowed, self.before, self.done)

    @cached_property
    def leading(self) -> tuple[Step, ...]:
        """The steps ahead of the filter. If there are any, they give the allowed channels alone."""
        if not self.settings.snv:
            return self.before
        return (*(self.before or taking(self.allowed, self.size)), CorrectScatter())

    def share(self, columns: list[int]) -> float:
        """The share of the channels that some of its columns need."""
        if not columns or self.settings.snv:
            return float(bool(columns))
        if self.settings.before:
            steps = (*self.done, *self.readout(columns))
            return needed_columns(steps, self.size).sum() / len(self.allowed)
        window, starts = self.settings.window, sorted(self.filter.starts[columns].tolist())
        return (window + sum(min(b - a, window) for a, b in pairwise(starts))) / len(self.allowed)

    def readout(self, columns: list[int]) -> tuple[Step, ...]:
        """The steps from a spectrum to only some of its columns."""
        starts = self.filter.starts[columns]
        starts = np.searchsorted(self.allowed, starts) if self.leading else starts
        runs = zip(LinearMap.of(self.filter.weights[columns].T).runs, starts.tolist(), strict=True)
        return (*self.leading, LinearMap(tuple(replace(x, start=x.start + k) for x, k in runs)))

    def summed(self, weights: Array, offset: Array) -> tuple[Step, ...]:
        """The steps from a spectrum to its columns @ weights + offset."""
        on_axis = self.filter.pull_back(weights, self.size)
        return (*self.leading, LinearMap.of(on_axis[self.allowed if self.leading else ...], offset))


class Pretreated:
    """Spectra, with each pretreatment worked out once. All share their allowed channels."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self._treated: dict[tuple[_Filter, bool], Array] = {}
        self._standard: dict[Pretreatment, Array] = {}
        self._scatter: tuple[Array, Array] | None = None
        self._after: dict[tuple[NamedStep, ...], Pretreated] = {}

    def _filtered(self, filter: _Filter) -> Array:
        if (filter, False) not in self._treated:
            self._treated[filter, False] = filter.apply(self.values)
        return self._treated[filter, False]

    def __call__(self, pretreatment: Pretreatment) -> Array:
        """(n, len(pretreatment.positions))."""
        if not (before := pretreatment.settings.before[len(pretreatment.done) :]):
            return self._scaled_and_filtered(pretreatment)
        if before not in self._after:
            values = np.zeros(self.values.shape)
            values[:, pretreatment.allowed] = apply_steps(pretreatment.before, self.values)
            self._after[before] = Pretreated(values)
        return self._after[before]._scaled_and_filtered(pretreatment)

    def _scaled_and_filtered(self, pretreatment: Pretreatment) -> Array:
        plain = self._filtered(pretreatment.filter)
        if pretreatment.settings.snv and (pretreatment.filter, True) not in self._treated:
            if self._scatter is None:
                steps = taking(pretreatment.allowed, pretreatment.size)
                self._scatter = level_and_gain(apply_steps(steps, self.values))
            level, gain = self._scatter  # the filter is linear, so SNV may as well come after it
            corrected = plain - level if not pretreatment.settings.order else plain.copy()
            corrected *= gain
            self._treated[pretreatment.filter, True] = corrected
        return self._treated[pretreatment.filter, pretreatment.settings.snv]

    def standard(self, pretreatment: Pretreatment) -> Array:
        """The pretreatment with standardised columns."""
        if pretreatment not in self._standard:
            self._standard[pretreatment] = standardize(self(pretreatment))
        return self._standard[pretreatment]


def _finest_window(p: int) -> int:
    return (1 + (p - 1) // _MOST_POINTS) | 1 if p > 2 * _MOST_POINTS else 1


def usual_settings(p: int, before: tuple[NamedStep, ...] = ()) -> list[Settings]:
    """For p channels, raw and SNV: as they are, smoothed, and differentiated at two widths."""
    narrow = max(int(np.clip(p // 40, 5, 21)), p // 100) | 1
    wide = 2 * narrow + 1
    finest = _finest_window(p)
    filters = [(finest, 0, 0), (narrow, 0, 2), (narrow, 1, 2), (narrow + 4, 2, 2)]
    filters += [(wide, 1, 2), (wide + 4, 2, 2)]
    return [
        Settings(scatter, *spec, before)
        for scatter in ((False, True) if p >= 10 else (False,))
        for spec in filters
        if spec[0] == 1 or 3 * spec[0] <= p
    ]


def prepare(
    settings: Sequence[Settings],
    axis: Array,
    allowed: Mask,
    before: Mapping[tuple[NamedStep, ...], tuple[Step, ...]],
    done: tuple[Step, ...] = (),
) -> list[Pretreatment]:
    """Those whose window fits on the axis. `before` holds the fitted steps that they name."""
    specs = [(x.window, x.order, x.degree) for x in settings]
    filters = {spec: _Filter(axis, allowed, *spec) for spec in set(specs)}
    return [
        Pretreatment(x, filters[spec], allowed, before.get(x.before, ()), done)
        for x, spec in zip(settings, specs, strict=True)
        if len(filters[spec].positions)
    ]


def candidate_pretreatments(axis: Array, allowed: Mask) -> list[Pretreatment]:
    """The usual ones."""
    return prepare(usual_settings(int(allowed.sum())), axis, allowed, {})
