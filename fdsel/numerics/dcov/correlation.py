"""The bias-corrected (U-centred) distance covariance between variables of any kind.

The estimator is that of Székely and Rizzo (2014).

A `Variable` is prepared once and can then meet any number of others. It is rescaled on the way
in, so covariances are in arbitrary units and only correlations leave this module.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import chdtrc, ndtri

from fdsel.numerics.arrays import Array, Indices, blocks, spread_rows, unit_spread, varies
from fdsel.numerics.dcov import kernels
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.threads import thread_map

MIN_SAMPLES = 4
EXACT_ROWS = 4000  # the most rows for which a vector variable keeps its n x n distances
PROJECTIONS = 32
_NEGLIGIBLE = 1e-12  # a U-centred variance this far below the raw one is rounding


def _u_centered(cross: Array | float, row_products: Array | float, totals: Array, n: int) -> Array:
    """The U-statistic from sum(a * b), the inner product of the row sums, and sum(a) * sum(b)."""
    return (cross - 2 * row_products / (n - 2) + totals / ((n - 1) * (n - 2))) / (n * (n - 3))


def _variance(squares: Array | float, row_squares: Array | float, total: Array, n: int) -> Array:
    variance = _u_centered(squares, row_squares, total**2, n)
    return np.where(variance > _NEGLIGIBLE * squares / n**2, variance, 0.0)


def _correlation(covariance: Array | float, variances: Array | float) -> Array:
    return np.where(variances > 0, covariance / np.sqrt(np.maximum(variances, 1e-300)), 0.0)


def pointwise_pvalue(dcor: Array | float, n: int) -> Array:
    """The chi-square test of Shen, Panda and Vogelstein (2022). A constant, at 0, gets p = 1."""
    return np.where(dcor == 0, 1.0, chdtrc(1, np.maximum(n * np.asarray(dcor) + 1, 0)))


class Variable(ABC):
    """One variable, through the distances between its samples."""

    row_sums: Array
    variance: float

    def _set_variance(self, squares: float) -> None:
        sums = self.row_sums
        self.variance = float(_variance(squares, sums @ sums, sums.sum(), len(sums)))

    @abstractmethod
    def add_cross(self, columns: "SortedColumns", out: Array) -> None:
        """Add, for each column x, the sum over i > j of max(x_i, x_j) * distance(i, j)."""

    @abstractmethod
    def distances(self) -> Array:
        """The n x n matrix."""

    def centered_distances(self) -> Array:
        """The U-centred n x n matrix."""
        n = len(self.row_sums)
        margin = self.row_sums / (n - 2) - self.row_sums.sum() / (2 * (n - 1) * (n - 2))
        centered = self.distances() - margin - margin[:, None]
        np.fill_diagonal(centered, 0)
        return centered


class SortedColumns:
    """Many scalar variables, each sorted once."""

    def __init__(self, columns: Array) -> None:
        n, p = columns.shape
        bits = n.bit_length()
        # One allocation, which the allocator reuses for the next tile instead of unmapping it.
        self.values, keys, self.row_sums = np.empty((3, p, n))
        self.order, self.scale, totals = keys.view(np.int64), np.empty(p), np.empty((3, p))
        staged = self.row_sums.reshape(n, p)  # one array type, so one compiled kernel
        staged[...] = columns
        kernels.load_columns(staged, bits, self.values, self.order, self.scale)
        self.order.sort(axis=1)  # a SIMD sort of packed keys, three times as fast as argsort
        kernels.sum_gaps(self.values, self.order, bits, self.row_sums, totals)
        self.total, self.variance = totals[2], _variance(totals[0], totals[1], totals[2], n)

    def dcov(self, other: Variable) -> Array:
        """The covariance of each column with `other`."""
        if (n := self.values.shape[1]) != len(other.row_sums):  # the kernels check no bounds
            raise ValueError(
                f"One variable has {n} samples and the other {len(other.row_sums)}. "
                "Give both for the same samples."
            )
        cross, products = np.zeros(len(self.values)), np.empty((2, len(self.values)))
        other.add_cross(self, cross)
        kernels.inner_products(self.values, self.row_sums, other.row_sums, products)
        totals = self.total * other.row_sums.sum()
        return _u_centered(4 * cross - 2 * products[0], products[1], totals, n)

    def dcor(self, other: Variable) -> Array:
        """The squared correlation of each column with `other`."""
        return _correlation(self.dcov(other), self.variance * other.variance)


class Projected(Variable):
    """Distance as a sum of absolute differences: a scalar, or a long vector seen along lines."""

    def __init__(self, lines: Array) -> None:
        self.columns = SortedColumns(lines)
        self.weights = self.columns.scale / (self.columns.scale.sum() or 1.0)
        self.heights = self.columns.values * self.weights[:, None]
        self.row_sums = self.weights @ self.columns.row_sums
        variance = self.columns.variance if lines.shape[1] == 1 else self.columns.dcov(self)
        self.variance = float(self.weights @ variance)

    def add_cross(self, columns: SortedColumns, out: Array) -> None:
        for heights, order in zip(self.heights, self.columns.order, strict=True):
            kernels.cross_scalar(columns.values, columns.order, heights, order, out)

    def distances(self) -> Array:
        return np.asarray(sum(np.abs(line - line[:, None]) for line in self.heights))


class Factor(Variable):
    """Distance 1 between different classes, 0 within one."""

    def __init__(self, codes: Indices) -> None:
        self.codes = codes.astype(np.int64)
        self.sizes = np.bincount(self.codes).astype(np.float64)
        self.row_sums = len(codes) - self.sizes[self.codes]
        self._set_variance(self.row_sums.sum())

    def add_cross(self, columns: SortedColumns, out: Array) -> None:
        kernels.cross_factor(columns.values, columns.order, self.codes, len(self.sizes), out)

    def distances(self) -> Array:
        return (self.codes != self.codes[:, None]).astype(np.float64)

    def cross(self, other: "Factor") -> float:
        """The number of ordered pairs that differ in both factors."""
        cells = np.unique(self.codes * len(other.sizes) + other.codes, return_counts=True)[1]
        agree_in_either = self.sizes @ self.sizes + other.sizes @ other.sizes - cells @ cells
        return float(len(self.codes) ** 2 - agree_in_either)


class Euclidean(Variable):
    """Exact distances between vectors."""

    def __init__(self, vectors: Array) -> None:
        self.matrix = vectors @ vectors.T
        norms = self.matrix.diagonal().copy()
        for rows in blocks(len(norms), 64):
            size = norms[rows, None] + norms
            squared = size - 2 * self.matrix[rows]
            squared *= squared > 1e-14 * size  # duplicates lie at exactly 0
            np.sqrt(squared, out=self.matrix[rows])
        self.row_sums = self.matrix.sum(axis=1)
        self._set_variance(np.vdot(self.matrix, self.matrix))

    def add_cross(self, columns: SortedColumns, out: Array) -> None:
        kernels.cross_dense(columns.values, self.matrix, out)

    def distances(self) -> Array:
        return self.matrix


def _directions(dimension: int, count: int) -> Array:
    """Directions spread evenly over the sphere, the same on every call."""
    if dimension == 2:
        angles = np.pi * (np.arange(count) + 0.5) / count
        return np.vstack([np.cos(angles), np.sin(angles)])
    from scipy.stats import qmc

    # Only half the sphere is needed; whitening makes the mean squared length exact.
    uniform = qmc.Sobol(dimension, seed=0).random(count)
    uniform[:, 0] = (1 + uniform[:, 0]) / 2
    left, _, right = np.linalg.svd(ndtri(uniform).T, full_matrices=False)
    return left @ right


def vector_variable(values: Array, exact_rows: int = EXACT_ROWS) -> Variable:
    """A scalar (n,) or vector (n, d) variable under the Euclidean distance.

    Past `exact_rows` the distance is averaged over fixed projections: |v| is proportional to the
    mean of |u . v| over directions u. That is a metric of negative type too, so tests stay valid.
    """
    values = values.reshape(len(values), -1)
    if values.shape[1] == 1 or (live := varies(values)).sum() <= 1:
        return Projected(values if values.shape[1] == 1 else values[:, [live.argmax()]])
    vectors, _ = unit_spread(values if live.all() else values[:, live])
    if len(vectors) <= exact_rows:
        return Euclidean(vectors)
    sample = vectors[spread_rows(len(vectors), 2000)]
    axes, _ = principal_axes(sample, min(vectors.shape[1], 4 * PROJECTIONS))
    if axes.shape[1] > 1:
        axes = axes @ _directions(axes.shape[1], {2: 8, 3: 16}.get(axes.shape[1], PROJECTIONS))
    return Projected(vectors @ axes if axes.size else vectors[:, :1])


def dcor(a: Variable, b: Variable) -> float:
    """The squared correlation of two variables."""
    covariance: Array | float
    lines = [len(x.weights) if isinstance(x, Projected) else 0 for x in (a, b)]
    if lines[1] >= max(lines[0], 1):
        a, b = b, a  # the kernels vectorise over the columns
    if isinstance(a, Projected):
        covariance = a.weights @ a.columns.dcov(b)
    else:
        if isinstance(a, Factor) and isinstance(b, Factor):
            cross = a.cross(b)
        else:
            cross = float(np.vdot(a.distances(), b.distances()))
        totals = a.row_sums.sum() * b.row_sums.sum()
        covariance = _u_centered(cross, a.row_sums @ b.row_sums, totals, len(a.row_sums))
    return float(_correlation(covariance, a.variance * b.variance))


def column_blocks(n: int, p: int) -> list[slice]:
    """Tiles of columns that stay in cache, and are wide enough for SIMD."""
    narrowest = 32 if n <= 50_000 else 16 if n <= 250_000 else 4
    return blocks(p, int(np.clip(64_000 // n // 32 * 32, narrowest, 512)))


def dcor_columns(values: Array, other: Variable, n_jobs: int | None = None) -> Array:
    """The squared correlation of each column of `values` with `other`."""

    def tile(columns: slice) -> Array:
        return SortedColumns(values[:, columns]).dcor(other)

    return np.concatenate(thread_map(tile, column_blocks(*values.shape), n_jobs))
