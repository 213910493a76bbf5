"""The steps that move the features of each curve to where a template has them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask, namespace, varies
from fdsel.numerics.portable import cross_correlations, take_in_rows
from fdsel.prediction.requirements import require, within

FINEST_GRID = 1000  # the alignment takes time and memory by its square
_SHORTEST = 5  # channels; a shorter stretch stays as it is
_SMOOTHED = 1 / 125, 1.5  # a deviation: this share of the channels, but at least so many
_ROUNDING = 1e-9


def _smoothed(curves: Array, deviation: float) -> Array:
    """By a Gaussian filter, with the ends continued level."""
    half = int(4 * deviation + 1)
    weights = np.exp(-0.5 * (np.arange(-half, half + 1) / deviation) ** 2)
    padded = np.pad(curves, ((0, 0), (half, half)), "edge")
    return np.array([np.convolve(row, weights / weights.sum(), "valid") for row in padded])


@dataclass(frozen=True)
class Registration:
    """Each curve, read at its displaced channels by linear interpolation.

    Nothing is read across the `starts` of stretches: beyond its end, a stretch continues level.
    With `positions`, the result is the displacement itself, in their units.
    """

    template: Array
    starts: Indices
    positions: Array | None

    def displacements(self, values: Array) -> Array:
        """By how many channels each of the template's lies further on in each curve."""
        raise NotImplementedError

    @cached_property
    def _edges(self) -> Indices:
        return np.r_[self.starts, len(self.template)]

    @cached_property
    def stretches(self) -> list[slice]:
        """Those that are long enough to be moved."""
        return [slice(a, b) for a, b in pairwise(self._edges.tolist()) if b - a >= _SHORTEST]

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The first and the last channel that each channel may be read from."""
        first, last = np.tile(np.arange(len(self.template), dtype=float), (2, 1))
        for part in self.stretches:
            first[part], last[part] = part.start, part.stop - 1
        return first, last

    def moved(self, values: Array, by: Array) -> Array:
        """The curves, read `by` so many channels further on."""
        xp, (first, last) = namespace(values), map(namespace(values).asarray, self._ends)
        at = xp.minimum(xp.maximum(xp.asarray(np.arange(values.shape[1]) * 1.0) + by, first), last)
        below = xp.floor(at)
        low, high = (take_in_rows(values, xp.astype(x, xp.int64)) for x in (below, xp.ceil(at)))
        return low + (at - below) * (high - low)

    def apply(self, values: Array) -> Array:
        xp, by = namespace(values), self.displacements(values)
        by = xp.where(xp.isfinite(by), by, 0.0)
        if self.positions is None:
            return self.moved(values, by)
        spacing = np.zeros(len(self.positions))
        for part in self.stretches:
            spacing[part] = np.gradient(self.positions[part])
        return by * xp.asarray(spacing)

    def width(self, size: int) -> int:
        return size

    def needs(self, outputs: Mask, size: int) -> Mask:
        first, last = self._ends
        return outputs | ((first < last) & outputs.any())

    def tangent(self, weights: Array, curve: Array) -> Array:
        # As if the displacement stayed, which overstates the effect of a move along the axis.
        return weights * (self.positions is None)

    def check(self, size: int) -> int:
        starts, positions = self.starts, self.positions
        ordered = len(starts) > 0 == starts[0] and (np.diff(starts) > 0).all()
        fits = len(self.template) == size == (size if positions is None else len(positions))
        require(ordered and fits and within(starts, size), "a registration is misshapen")
        return 40 * size


@dataclass(frozen=True)
class Shift(Registration):
    """One displacement for each curve, of up to about `most` channels.

    It maximises the cross-correlation of the curve's slopes with the template's smoothed slopes,
    which no offset or gain alters. A parabola through the peak gives the fraction of a channel.
    """

    most: int

    @cached_property
    def _slopes(self) -> list[Array]:
        deviation = max(_SMOOTHED[0] * len(self.template), _SMOOTHED[1])
        return [np.diff(_smoothed(self.template[None, x], deviation)[0]) for x in self.stretches]

    def displacements(self, values: Array) -> Array:
        xp, most = namespace(values), self.most
        lags = np.arange(-most - 1, most + 2)
        scores = xp.zeros_like(values[:, :1]) + xp.asarray(np.zeros(len(lags)))
        for part, slopes in zip(self.stretches, self._slopes, strict=True):
            rises = values[:, part.start + 1 : part.stop] - values[:, part.start : part.stop - 1]
            scores = scores + cross_correlations(rises, slopes, most + 1)
        # Of shifts that are equal to rounding, the least must win.
        size = xp.max(xp.abs(scores), axis=1, keepdims=True)
        scores = scores / xp.where(size > 0, size, 1.0)
        scores = scores - xp.asarray(_ROUNDING * np.abs(lags + 0.25))
        peak = xp.argmax(scores[:, 1 : 2 * most + 2], axis=1)[:, None]
        before, top, after = (take_in_rows(scores, peak + k) for k in range(3))
        fraction = (after - before) / (2 * xp.maximum(2 * top - before - after, _ROUNDING**0.5))
        return xp.astype(peak - most, values.dtype) + xp.clip(fraction, -0.5, 0.5)

    def check(self, size: int) -> int:
        require(0 <= self.most <= size, "a registration is misshapen")
        return super().check(size) * max(1, len(self.stretches))


@dataclass(frozen=True)
class Warp(Registration):
    """Elastic registration of each stretch (Srivastava et al. 2011), by scikit-fda on NumPy arrays.

    The warp is found on a `grid` of so many points. The `penalty` on its roughness is relative to
    the total variation of the template, so it has no unit.
    """

    penalty: float
    grid: int

    def _warps(self, template: Array, values: Array) -> Array:
        from skfda import FDataGrid
        from skfda.preprocessing.registration import FisherRaoElasticRegistration

        size = len(template)
        fine, coarse = np.linspace(0, 1, size), np.linspace(0, 1, min(size, self.grid))
        smooth = _smoothed(np.vstack([template, values]), 0.5 * size / len(coarse))
        curves = np.array([np.interp(coarse, fine, row) for row in smooth])
        curves = FDataGrid(curves / np.abs(np.diff(curves[0])).sum(), coarse)
        elastic = FisherRaoElasticRegistration(template=curves[0], penalty=self.penalty)
        elastic.fit(curves).transform(curves[1:])
        warps = elastic.warping_.data_matrix[..., 0]
        return np.array([np.interp(fine, coarse, warp - coarse) for warp in warps]) * (size - 1)

    def displacements(self, values: Array) -> Array:
        given, by = np.asarray(values), np.zeros(values.shape)
        for part in self.stretches:
            rows = varies(given[:, part].T) & np.isfinite(given[:, part]).all(axis=1)
            if rows.any() and varies(self.template[part]):
                by[rows, part] = self._warps(self.template[part], given[rows, part])
        return namespace(values).asarray(by)

    def check(self, size: int) -> int:
        sound = self.penalty >= 0 and _SHORTEST <= self.grid <= FINEST_GRID
        require(sound, "a registration is misshapen")
        return super().check(size) + len(self.stretches) * min(size, self.grid) ** 2
