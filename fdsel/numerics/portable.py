"""What NumPy has and the array API or ONNX lacks, for code that predicts and is also traced.

A traced array has no values and no number of rows, so such code may ask for neither.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace


def per_row(table: Array, value: float | bool) -> Array:
    """The value, once for each row."""
    if isinstance(table, np.ndarray):
        return np.full(len(table), value)
    xp = namespace(table)
    kind = xp.bool if isinstance(value, bool) else xp.float64
    return xp.full_like(xp.sum(table[:, :1], axis=1), value, dtype=kind)


def may_hold(mask: Mask) -> bool:
    """False only if the mask is known to be false everywhere, so that work can be skipped."""
    return not isinstance(mask, np.ndarray) or bool(mask.any())


def any_of(masks: Iterable[Mask]) -> Mask:
    """Where at least one of them is true."""
    return reduce(or_, masks)


def columns_in(table: Array, mask: Mask) -> Array:
    """table[:, mask], or the table itself if that is all of it."""
    xp = namespace(table)
    return table if mask.all() else xp.take(table, xp.asarray(np.flatnonzero(mask)), axis=1)


def fmax(a: Array, b: Array) -> Array:
    """The larger of each pair, ignoring NaN."""
    xp = namespace(a)
    return xp.where((a >= b) | xp.isnan(b), a, b)


def hypot(a: Array, b: Array) -> Array:
    """The root of the sum of their squares."""
    return np.hypot(a, b) if isinstance(a, np.ndarray) else namespace(a).sqrt(a * a + b * b)


def interp(x: Array, knots: Array, values: Array) -> Array:
    """The broken line through the `values` at the ascending `knots`, level beyond its ends."""
    if isinstance(x, np.ndarray):
        return np.interp(x, knots, values)
    xp, steps = namespace(x), np.diff(knots)
    slopes = np.r_[0.0, np.diff(values) / np.where(steps > 0, steps, np.inf), 0.0]
    piece = xp.searchsorted(xp.asarray(knots), x, side="right")
    start, level, slope = (
        xp.take(xp.asarray(table), piece)
        for table in (np.r_[knots[0], knots], np.r_[values[0], values], slopes)
    )
    return level + slope * (xp.clip(x, float(knots[0]), float(knots[-1])) - start)


def row_dots(a: Array, b: Array) -> Array:
    """Of each row of a with that of b. A trace may not know that they are equally long."""
    return (
        np.einsum("ij,ij->i", a, b)
        if isinstance(a, np.ndarray)
        else namespace(a).sum(a * b, axis=1)
    )


def row_means(table: Array) -> Array:
    """(n, 1). That of a flat row is its value, to a few units in the last place."""
    xp = namespace(table)
    if isinstance(table, np.ndarray):  # it sums in pairs; a running sum would drift
        return table.mean(axis=1, keepdims=True)
    return table[:, :1] + xp.mean(table - table[:, :1], axis=1, keepdims=True)


def cross_correlations(table: Array, kernel: Array, most: int) -> Array:
    """(n, 2 most + 1): the sum over j of table[:, j + lag] kernel[j], for each lag from -most."""
    size, lags = len(kernel), np.arange(-most, most + 1)
    if isinstance(table, np.ndarray):
        padded = 1 << (size + most).bit_length()
        product = np.fft.rfft(table, padded) * np.fft.rfft(kernel, padded).conj()
        return np.fft.irfft(product, padded)[:, lags]
    xp, kernel = namespace(table), np.pad(kernel, most)
    at = xp.asarray(np.arange(size))[:, None] + xp.asarray(most - lags)
    return table @ xp.reshape(xp.take(xp.asarray(kernel), xp.reshape(at, (-1,))), (size, len(lags)))


def take_in_rows(table: Array, columns: Array) -> Array:
    """table[i, columns[i, j]]."""
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table, columns, axis=1)
    xp = namespace(table)
    starts = (xp.cumulative_sum(xp.ones_like(columns[:, 0])) - 1) * table.shape[1]
    flat = xp.take(xp.reshape(table, (-1,)), xp.reshape(columns + starts[:, None], (-1,)))
    return xp.reshape(flat, (-1, columns.shape[1]))
