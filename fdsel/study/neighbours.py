"""Which spectra lie closest together, once scatter and repacking are discounted."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fdsel.numerics.arrays import Array, Indices, spread_rows, unit_spread

_BANDS = 32
_METRIC_ROWS = 2000
_CELL_ROWS = 400
_EXACT_ROWS = 3000
_TREES = 3


def band_means(values: Array, most: int = _BANDS) -> Array:
    """The means of a few adjacent stretches of columns, at a size whose squares are safe."""
    p = values.shape[1]
    edges = np.linspace(0, p, min(p, most) + 1).round().astype(np.intp)
    bands = np.add.reduceat(values, edges[:-1], axis=1) / np.diff(edges)
    bands -= bands.mean()
    return bands / (max(bands.max(), -bands.min()) or 1.0)


@cache
def _baselines(p: int) -> Array:
    return np.linalg.qr(np.vander(np.linspace(-1, 1, p), 3))[0]


def without_scatter(bands: Array) -> Array:
    """Each row less its parabola, at length 1 (detrending and SNV; Barnes et al. 1989)."""
    basis = _baselines(bands.shape[1])
    shapes = bands - bands @ basis @ basis.T
    return shapes / (np.sqrt(np.einsum("ij,ij->i", shapes, shapes))[:, None] + 1e-9)


def whitened(points: Array) -> Array:
    """Every direction well above the noise at one scale, so that no nuisance dominates."""
    centered, _ = unit_spread(points)
    some = centered[spread_rows(len(points), _METRIC_ROWS)]
    variances, axes = np.linalg.eigh(some.T @ some)
    typical = variances[-min(len(variances), len(some) // 2 + 1) // 2]
    return centered @ (axes / np.sqrt(variances + 30 * typical + 1e-10 * variances[-1] + 1e-30))


def views(bands: Array) -> list[Array]:
    """The rows as points under three metrics, since scans can differ in three ways."""
    shapes = without_scatter(bands)
    return [whitened(shapes), shapes - shapes.mean(axis=0), bands - bands.mean(axis=0)]


def discounted(points: Array, differences: Array) -> Array:
    """The points, shrunk along the directions in which scans of one sample are seen to differ."""
    variances, axes = np.linalg.eigh(differences.T @ differences)
    # The floor is high where few differences are spread over many directions.
    floor = variances.mean() * (points.shape[1] / len(differences)) ** 2 / 10
    return points @ (axes / np.sqrt(np.abs(variances) + floor + 1e-30))


def squared_distances(points: Array, rows: Indices) -> Array:
    """(rows, all points), with infinity from a row to itself."""
    lengths = np.einsum("ij,ij->i", points, points)
    squared = (-2 * points[rows]) @ points.T
    squared += lengths
    squared += lengths[rows, None]
    np.maximum(squared, 1e-12 * lengths.mean() + 1e-30, out=squared)  # below this is rounding
    squared[np.arange(len(rows)), rows] = np.inf
    return squared


def smallest(squared: Array, count: int) -> tuple[Array, Array]:
    """The columns of each row's `count` smallest entries, ascending, and those entries."""
    columns = np.argpartition(squared, count - 1, axis=1)[:, :count]
    entries = np.take_along_axis(squared, columns, axis=1)
    order = entries.argsort(axis=1)
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(entries, order, axis=1)


def cells(points: Array, rows: Array, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Halve along random directions (Dasgupta and Freund 2008): close rows rarely part."""
    if len(rows) <= size:
        yield rows
        return
    heights = points[rows] @ rng.normal(size=points.shape[1])
    for half in np.array_split(rows[np.argpartition(heights, len(rows) // 2)], 2):
        yield from cells(points, half, size, rng)


def nearest(points: Array, count: int) -> tuple[Array, Array]:
    """Each row's `count` nearest others and their squared distances; approximate for many rows."""
    n = len(points)
    neighbours, squared = np.zeros((n, count), np.intp), np.full((n, count), np.inf)
    if n <= _EXACT_ROWS:
        for rows in np.array_split(np.arange(n), 1 + n // _CELL_ROWS):
            neighbours[rows], squared[rows] = smallest(squared_distances(points, rows), count)
        return neighbours, squared
    rng = np.random.default_rng(0)
    for _ in range(_TREES):
        for rows in cells(points, np.arange(n), _CELL_ROWS, rng):
            closest, gaps = smallest(squared_distances(points[rows], np.arange(len(rows))), count)
            # The cell that holds all of a row's replicates has the least product of distances.
            better = np.log(gaps).sum(axis=1) < np.log(squared[rows]).sum(axis=1)
            neighbours[rows[better]], squared[rows[better]] = rows[closest[better]], gaps[better]
    return neighbours, squared
