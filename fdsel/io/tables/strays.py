"""Rows and columns that lie among the spectra, but are not samples."""

import re

import numpy as np

from fdsel.io.options import option
from fdsel.numerics.arrays import Array

SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|min|max|sd|std|stdev|std\.? ?dev\.?):?",
    re.IGNORECASE,
)


def stands_apart(first: Array, others: Array) -> bool:
    """Whether a row lies mostly far outside the range of the others."""
    others = others[np.isfinite(others)]
    if not len(others):
        return False
    low, high = others.min(), others.max()
    return bool(np.mean(np.abs(first - (low + high) / 2) > 2 * (high - low)) > 0.5)


def same_axis(axis: Array, other: Array) -> bool:
    """Whether `other` is the axis again, in the same or other units."""
    if not np.isfinite(other).all():
        return False
    step, nonzero = np.abs(np.diff(axis)).min(initial=np.inf), axis != 0
    if np.abs(other - axis).max() < 0.2 * np.ptp(axis):
        return bool((np.abs(other - axis) < 0.01 * step).all())
    ratios = (other * axis, other[nonzero] / axis[nonzero])
    if axis.min() > 0 and other[np.argmax(axis)] > other[np.argmin(axis)] > -1e4:
        laser = other + 1e7 / axis  # constant if `other` is the Raman shift of these wavelengths
        if np.ptp(laser) < 1e-3 * np.ptp(other):
            return True
    return any(np.ptp(ratio) < 0.02 * np.abs(ratio).max() for ratio in ratios)


def is_second_axis(axis: Array, values: Array, row: int) -> bool:
    """Whether the first row is the axis in other units. An unrelated axis is refused."""
    first, steps = values[0], np.diff(values[0][np.argsort(axis)])
    monotone = (steps >= 0).all() or (steps <= 0).all()
    if len(axis) < 5 or not (monotone and steps.any() and stands_apart(first, values[1:200])):
        return False
    if same_axis(axis, first):
        return True
    raise ValueError(
        f"Row {row} looks like a second axis, not like a spectrum. Pass {option('header', row)} "
        "if it is the one to use, or delete it."
    )


def summary_rows(values: Array, first_cells: Array) -> int:
    """How many rows at the end are totals or means of the others."""
    count = 0
    while (last := len(values) - count - 1) > 1:
        head = values[: last + 1, :20]
        total = np.zeros(1) if first_cells[last] else head[:last].sum(axis=0)
        unnamed_total = len(total) > 2 and total.any() and np.allclose(head[last], total, 1e-4, 0)
        if not (unnamed_total or SUMMARY.fullmatch(first_cells[last])):
            break
        count += 1
    return count
