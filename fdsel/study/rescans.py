"""Scans of one sample in a small batch.

The study design needs many samples to tell scans from chance. A few standards or control samples
are too few, but here the calibration set says how far different samples lie apart.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.folds import merge_codes
from fdsel.study.design import StudyDesign
from fdsel.study.labels import split_by

_FEW_LEVELS = 8
LEADING = 5  # on later axes, scans may differ as much as samples do
_MOST_LEADERS = 64
# Variances, as shares of the calibration's.
_REPACKED, _UNIFORM, _UNTOUCHED = 0.3, 0.05, 0.01


def _joined(codes: Indices, rows: Mask) -> Indices:
    """The `codes` of those rows; every other row is on its own."""
    return pd.factorize(np.where(rows, codes, -1 - np.arange(len(codes))))[0]


def _nearly_equal(scores: Array) -> Indices:
    """Each row joins the first that is next to it, so that no chain of neighbours forms."""
    codes, free = np.arange(len(scores)), np.arange(len(scores))
    limit = _UNTOUCHED ** (LEADING / scores.shape[1])  # as rare by chance on any number of axes
    for _ in range(_MOST_LEADERS):
        if not len(free):
            break
        near = np.mean((scores[free] - scores[free[0]]) ** 2, axis=1) / 2 < limit
        codes[free[near]], free = free[0], free[~near]
    return codes


def with_rescans(
    design: StudyDesign,
    levels: Indices,
    measured: Mask,
    labels: list[Array],
    scores: Array | None,
    odd: Mask,
) -> StudyDesign:
    """`design`, with further rows of one reference taken for one sample.

    Args:
        design: What was found without the model.
        levels: A code per row, shared by equal references.
        measured: The rows whose reference is a number, which different samples seldom share.
        labels: Codes of the rows' names or groups.
        scores: The spectra on the calibration's `LEADING` axes, in its deviations, or None.
        odd: The unusual spectra. A failed instrument makes all samples alike.
    """
    joined = [_joined(split_by(codes, levels), measured) for codes in labels]
    if scores is not None:
        joined.append(_joined(split_by(_nearly_equal(scores), levels), measured | ~odd))
        if levels.max() + 1 < _FEW_LEVELS:
            squares = np.mean((scores - group_means(scores, levels)[levels]) ** 2, axis=1)
            within = np.bincount(levels, squares) / np.maximum(np.bincount(levels) - 1, 1)
            limits = np.where(measured, _REPACKED, np.where(odd, 0.0, _UNIFORM))
            joined.append(_joined(levels, within[levels] < limits))
    samples = design.samples
    for codes in joined:
        samples = merge_codes(samples, codes)
    if design.batches is not None:
        samples = split_by(samples, design.batches)
    if samples.max() == design.samples.max():
        return design
    source = design.samples_from or "their labels, references and spectra"
    return replace(design, samples=pd.factorize(samples)[0], samples_from=source, twins=None)
