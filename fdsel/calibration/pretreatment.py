"""The pretreatments that the tuned models choose among."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.derivatives import savgol_matrix
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.numerics.axis.scatter import snv
from fdsel.prediction.steps import CorrectScatter, LinearMap, Step, taking

_MOST_POINTS = 2000  # an axis of twice as many is averaged down to this before the search


@dataclass(frozen=True)
class Pretreatment:
    """SNV or not, then a Savitzky-Golay filter unless `window` is 1. Degree 0 is a plain mean."""

    snv: bool
    window: int
    order: int
    degree: int = 2

    def __str__(self) -> str:
        name = ("smoothing", "first derivative", "second derivative")[self.order]
        name = name if self.degree else "band mean"
        steps = ["SNV"] if self.snv else []
        if self.window > 1:
            steps.append(f"{name} ({self.window} points)")
        return " + ".join(steps) or "none"


class View:
    """One pretreatment of the allowed channels. A smoothed curve is thinned: it loses nothing."""

    def __init__(self, pretreatment: Pretreatment, axis: Array, allowed: Array) -> None:
        self.pretreatment, self.allowed, self.size = (
            pretreatment,
            np.flatnonzero(allowed),
            len(axis),
        )
        window, order, degree = pretreatment.window, pretreatment.order, pretreatment.degree
        stride = max(window // 5, _finest_window(len(self.allowed)))
        filters, self.stretches = [], []
        kept: list[Array] = []
        for stretch in allowed_stretches(axis, allowed):
            size, done = stretch.stop - stretch.start, sum(map(len, kept))
            rows = np.arange((size - 1) % stride // 2, size if size >= window else 0, stride)
            matrix = (
                savgol_matrix(axis[stretch], order, window, degree)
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

    def share(self, columns: list[int]) -> float:
        """The share of the channels that some columns of `apply` need."""
        if self.pretreatment.snv and columns:
            return 1.0
        starts = self.filter.indptr
        read = {k for c in columns for k in self.filter.indices[starts[c] : starts[c + 1]].tolist()}
        return len(read) / len(self.allowed)

    def readout(self, columns: list[int]) -> tuple[Step, ...]:
        """The steps to only some columns of `apply`."""
        runs, scatter = [], self.pretreatment.snv
        for column in columns:
            own = slice(*self.filter.indptr[column : column + 2])
            first = (places := self.filter.indices[own]).min()
            (run,) = LinearMap.of(np.bincount(places - first, self.filter.data[own])[:, None]).runs
            runs.append(
                replace(run, start=run.start + int(first if scatter else self.allowed[first]))
            )
        before = (*taking(self.allowed, self.size), CorrectScatter()) if scatter else ()
        return (*before, LinearMap(tuple(runs)))


def _finest_window(p: int) -> int:
    return (1 + (p - 1) // _MOST_POINTS) | 1 if p > 2 * _MOST_POINTS else 1


def candidate_views(axis: Array, allowed: Array) -> list[View]:
    """Raw and SNV spectra, each as it is, smoothed, and differentiated at two widths."""
    p = int(allowed.sum())
    narrow = max(int(np.clip(p // 40, 5, 21)), p // 100) | 1
    wide = 2 * narrow + 1
    finest = _finest_window(p)
    filters = [(finest, 0, 0), (narrow, 0), (narrow, 1), (narrow + 4, 2), (wide, 1), (wide + 4, 2)]
    scatters = (False, True) if p >= 10 else (False,)
    options = [Pretreatment(scatter, *spec) for scatter in scatters for spec in filters]
    views = (
        View(option, axis, allowed)
        for option in options
        if option.window == 1 or 3 * option.window <= p
    )
    return [view for view in views if len(view.positions)]
