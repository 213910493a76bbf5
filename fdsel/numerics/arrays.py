"""Array types, and scaling that survives huge offsets and tiny units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # of values: as a rule floats, but also labels or class codes
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]  # row or column numbers, or the codes of groups

# Differences below this share of a value's size are rounding, not signal.
ROUNDING = 8 * np.finfo(np.float64).eps


def _apart(low: Array, high: Array) -> Array:
    return high - low > ROUNDING * np.maximum(np.abs(low), np.abs(high))


def varies(values: Array) -> Array:
    """Whether each column changes by more than rounding."""
    return _apart(values.min(axis=0), values.max(axis=0))


def _deviations(values: Array) -> tuple[Array, Array, Array, Array]:
    """The means; the deviations from them over a `peak`; their root mean square; and that peak."""
    center, low, high = values.mean(axis=0), values.min(axis=0), values.max(axis=0)
    live = _apart(low, high)
    peak = np.where(live, np.maximum(high - center, center - low), 1.0)
    deviations = values - center
    # Squares of raw deviations can underflow, and the rounding of a huge constant would overflow.
    deviations /= np.where(live, peak, np.inf)
    spread = np.sqrt(np.einsum("i...,i...->...", deviations, deviations) / len(values))
    return center, deviations, np.where(live, spread, 1.0), peak


def center_and_scale(values: Array) -> tuple[Array, Array]:
    """Column means and standard deviations. A constant column gets the scale 1."""
    center, _, spread, peak = _deviations(values)
    return center, np.asarray(peak * spread)


def standardize(values: Array) -> Array:
    """Columns with mean 0 and standard deviation 1; constant ones become 0."""
    _, deviations, spread, _ = _deviations(values)
    deviations /= spread
    return deviations


def kish_count(sizes: Array) -> float:
    """How many groups of one size these are worth (Kish 1965)."""
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def beyond(columns: Array, known: Array) -> Array:
    """What a regression on the orthonormal `known` leaves."""
    return columns - known @ (known.T @ columns)


def basis_beyond(columns: Array, given: Array | None = None) -> Array:
    """An orthonormal basis of `columns`, or of what they add to the orthonormal `given`."""
    left = columns if given is None else beyond(columns, given)
    axes, sizes, _ = np.linalg.svd(left, full_matrices=False)
    return axes[:, sizes > 1e-9 * max(float(np.linalg.norm(columns)), 1.0)]


def unit_spread(values: Array) -> tuple[Array, float]:
    """Centred columns over one common scale, which keeps the geometry; and that scale."""
    centered = values - values.mean(axis=0)
    scale = float(max(centered.max(), -centered.min())) or 1.0
    centered /= scale
    return centered, scale


def peak_of(values: Array) -> float:
    """A divisor that keeps squares from overflowing or vanishing."""
    return float(np.abs(values).max()) or 1.0


def root_mean_square(values: Array, weights: Array | None = None) -> float:
    """The weighted root mean square, which is safe at any magnitude."""
    peak = peak_of(values)
    return peak * float(np.sqrt(np.average((values / peak) ** 2, weights=weights)))


def fix_signs(vectors: Array) -> Array:
    """Flip each column so that its largest entry is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.copysign(1.0, largest)


def one_hot(codes: Array, n_classes: int | None = None) -> Array:
    """One indicator column per class."""
    return (codes[:, None] == np.arange(n_classes or codes.max() + 1)).astype(np.float64)


def spread_rows(n: int, limit: int) -> Array:
    """At most `limit` evenly spaced row numbers out of `n`."""
    return np.linspace(0, n - 1, min(n, limit)).round().astype(np.intp)


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(n)."""
    size = max(1, size)
    return [slice(start, min(n, start + size)) for start in range(0, n, size)]


def rounded(values: Array, digits: int) -> Array:
    """To `digits` significant digits of the largest value, which keeps a model file short."""
    largest = float(np.abs(values).max(initial=0))
    return np.round(values, digits - 1 - int(np.floor(np.log10(largest or 1.0))))


def code_means(values: Array, codes: Array) -> Array:
    """The mean of the values of each code 0, 1, ..."""
    return np.bincount(codes, values) / np.bincount(codes)


def mask_of(positions: Indices, size: int) -> Mask:
    """True at the positions."""
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


def namespace(values: Array) -> Any:
    """The array library of `values`. Code that predicts calls only its standard functions."""
    return values.__array_namespace__()


def row_blocks(values: Array, size: int) -> list[slice]:
    """Blocks of rows that stay in the processor's cache. Another library gets all rows at once."""
    return [*blocks(len(values) or 1, size)] if isinstance(values, np.ndarray) else [slice(None)]


def rows_by_rank(curves: Array, allowed: Mask, most: int) -> Indices:
    """At most so many curves, spread by rank, so that the order of the rows is immaterial."""
    order = np.argsort(curves[:, allowed.argmax()], kind="stable")
    return order[spread_rows(len(order), most)]
