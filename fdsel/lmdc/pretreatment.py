"""The pretreatments that the tuned models choose among."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdsel.lmdc.selection import search_stretches
from fdsel.numerics.arrays import Array
from fdsel.numerics.derivatives import savgol_matrix
from fdsel.numerics.scatter import snv, snv_terms


@dataclass(frozen=True)
class Pretreatment:
    """SNV or not, then a quadratic Savitzky-Golay filter unless `window` is 1."""

    snv: bool
    window: int
    order: int

    def __str__(self) -> str:
        name = ("smoothing", "first derivative", "second derivative")[self.order]
        steps = ["SNV"] * self.snv + [f"{name} ({self.window} points)"] * (self.window > 1)
        return " + ".join(steps) or "none"


@dataclass(frozen=True)
class Readout:
    """The pretreated values at a few points: spectra[:, channels] @ weights, after SNV if any."""

    pretreatment: Pretreatment
    channels: Array
    weights: Array

    def apply(self, values: Array) -> Array:
        """(n, points) from whole spectra."""
        if len(self.channels) < values.shape[1]:
            values = values.take(self.channels, axis=1)
        if not self.pretreatment.snv:
            return values @ self.weights
        centered, factor = snv_terms(values)
        return centered @ self.weights * factor


class View:
    """One pretreatment of the allowed channels. A smoothed curve is thinned: it loses nothing."""

    def __init__(self, pretreatment: Pretreatment, axis: Array, allowed: Array) -> None:
        self.pretreatment, self.allowed = pretreatment, np.flatnonzero(allowed)
        window, order, stride = (
            pretreatment.window,
            pretreatment.order,
            max(1, pretreatment.window // 5),
        )
        filters, kept, self.stretches = [], [], []
        for stretch in search_stretches(axis, allowed):
            size, done = stretch.stop - stretch.start, sum(map(len, kept))
            rows = np.arange((size - 1) % stride // 2, size if size >= window else 0, stride)
            matrix = (
                savgol_matrix(axis[stretch], order, window, 2)
                if len(rows)
                else sparse.eye_array(size)
            )
            filters.append(sparse.csr_array(matrix)[rows])
            kept.append(stretch.start + rows)
            self.stretches.append(slice(done, done + len(rows)))
        self.filter, self.positions = (
            sparse.csr_array(sparse.block_diag(filters)),
            np.concatenate(kept),
        )

    def apply(self, values: Array) -> Array:
        """(n, len(positions)) from whole spectra."""
        values = values.take(self.allowed, axis=1)
        return np.ascontiguousarray(
            (self.filter @ (snv(values) if self.pretreatment.snv else values).T).T
        )

    def readout(self, columns: list[int]) -> Readout:
        """Only some columns of `apply`, from only the channels that they need."""
        weights = self.filter[np.array(columns, np.intp)].toarray().T
        needed = weights.any(axis=1) | self.pretreatment.snv
        return Readout(self.pretreatment, self.allowed[needed], weights[needed])


def candidate_views(axis: Array, allowed: Array, filter_instrument: bool) -> list[View]:
    """Raw and SNV spectra, each as it is, smoothed, and differentiated at two widths.

    A filter measures the mean over one band, so for such an instrument only smoothing is left.
    """
    p = int(allowed.sum())
    narrow = max(int(np.clip(p // 40, 5, 21)), p // 100) | 1
    wide = 2 * narrow + 1
    if filter_instrument:
        options = [Pretreatment(False, window, 0) for window in (1, narrow, wide)]
    else:
        filters = [(1, 0), (narrow, 0), (narrow, 1), (narrow + 4, 2), (wide, 1), (wide + 4, 2)]
        options = [
            Pretreatment(scatter, *spec)
            for scatter in (False, True)[: 1 + (p >= 10)]
            for spec in filters
        ]
    views = (
        View(option, axis, allowed)
        for option in options
        if option.window == 1 or 3 * option.window <= p
    )
    return [view for view in views if len(view.positions)]
