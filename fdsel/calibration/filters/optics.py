"""What a filter reads of a spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdsel.numerics.arrays import Array, Mask
from fdsel.numerics.axis.grid import quadrature_weights, segments
from fdsel.prediction.linear_steps import WeightedSum

_REACH = 3.2  # widths; there a Gaussian has fallen below 1e-12 of its peak
_LEAK = 1e-6  # the share of a filter's light that may fall in an excluded range
_BEYOND = 0.125  # and that may fall off the axis: a Gaussian's, past its half maximum
_EVEN = 0.05  # steps that differ by less are an even grid with rounded labels


@dataclass(frozen=True)
class Filter:
    """A Gaussian of this full `width` at half maximum; with the width 0, a single channel.

    A measured `curve` has the rows position and response, and takes the Gaussian's place.
    """

    center: float
    width: float
    name: str | None = None
    curve: Array | None = None


class Bench:
    """Lays filters over the `allowed` channels of an axis."""

    def __init__(self, axis: Array, allowed: Mask) -> None:
        self.axis, self.allowed = axis, allowed
        self.step = float(np.median(np.diff(axis))) if len(axis) > 1 else 1.0
        self.cells, parts = quadrature_weights(axis), segments(axis)
        for part in (part for part in parts if part.stop - part.start > 1):
            self.cells[[part.start, part.stop - 1]] *= 2  # an end channel is a whole channel
        if np.ptp(self.cells) < _EVEN * self.step:
            self.cells = np.ones(len(axis))
        self.ends = np.array([(axis[part.start], axis[part.stop - 1]) for part in parts])

    def _light(self, band: Filter, shift: float) -> tuple[slice, Array]:
        axis, center = self.axis, band.center + shift
        if band.curve is not None:
            at = band.curve[0] + shift
            span = slice(np.searchsorted(axis, at[0]), np.searchsorted(axis, at[-1], "right"))
            return span, np.interp(axis[span], at, band.curve[1]) * self.cells[span]
        if not band.width:  # between two channels, which only a drift leads to, it interpolates
            place = float(np.interp(center, axis, np.arange(len(axis))))
            span = slice(int(place), int(np.ceil(place)) + 1)
            return span, 1 - np.abs(np.arange(span.start, span.stop) - place)
        span = slice(*np.searchsorted(axis, center + _REACH * band.width * np.array([-1, 1])))
        shape = np.exp(-4 * np.log(2) * ((axis[span] - center) / band.width) ** 2)
        return span, shape * self.cells[span]

    def _on_axis(self, band: Filter) -> bool:
        low, high = self.ends.T
        if band.curve is None:
            half = band.width / 2 * (1 - 1e-9)
            return bool(((low <= band.center - half) & (band.center + half <= high)).any())
        at, response = band.curve
        area = np.r_[0, np.cumsum(np.diff(at) * (response[1:] + response[:-1]))]
        inside = np.sum(np.interp(high, at, area) - np.interp(low, at, area))
        return bool(inside >= (1 - 2 * _BEYOND) * area[-1])

    def objection(self, band: Filter) -> str | None:
        """Why the spectra cannot tell what this filter would read; None if they can."""
        if not self._on_axis(band):
            return f"reaches beyond the measured range ({self.axis[0]:g} to {self.axis[-1]:g})"
        span, light = self._light(band, 0.0)
        if not light.sum() > 0:
            return "falls between two channels"
        if light[~self.allowed[span]].sum() > _LEAK * light.sum():
            return "lets in light from an excluded range"
        return None

    def run(self, band: Filter, shift: float = 0.0) -> WeightedSum:
        """Its weights, which sum to 1, when its centre is off by `shift`."""
        span, light = self._light(band, shift)
        if not (total := (light := light * self.allowed[span]).sum()) > 0:
            return self.run(band)
        return WeightedSum(int(span.start), light / total, 0.0)

    def read(self, values: Array, bands: Sequence[Filter], shift: float = 0.0) -> Array:
        """(spectra, bands)."""
        runs = [self.run(band, shift) for band in bands]
        sizes = [len(run.weights) for run in runs]
        columns = np.concatenate([run.start + np.arange(len(run.weights)) for run in runs])
        entries = np.concatenate([run.weights for run in runs]), columns, np.cumsum([0, *sizes])
        weights = sparse.csr_array(entries, shape=(len(runs), len(self.axis)))
        return np.ascontiguousarray((weights @ values.T).T)


def with_noise(readings: Array, noise: float, draw: int = 0) -> Array:
    """As a detector with this much noise would give them, whatever the order of the rows.

    Small sets get the same noise, unless their `draw` differs.
    """
    if not noise:
        return readings
    order = np.lexsort(readings.T)
    rng = np.random.default_rng(np.argsort(readings[order, 0], kind="stable")[:50] + draw)
    return readings + noise * rng.standard_normal(readings.shape)[np.argsort(order)]


def describe_widths(widths: Array) -> str:
    """The kinds of band in a design, in words."""
    wide = " or ".join(f"{width:.3g}" for width in np.unique(widths[widths > 0]))
    kinds = [f"bands {wide} wide"] if wide else []
    return " and ".join(kinds if widths.all() else [*kinds, "single channels"])
