"""The samples that the ensemble learns from: means of replicates, and at most 1,000 of them."""

import numpy as np

from fdsel.curves.response import group_means
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, Indices, Mask, spread_rows
from fdsel.study.design import StudyDesign

ENSEMBLE_ROWS = 1000  # beyond it, stacked sparse processes learn from the rest


def ranked_samples(data: CalibrationSet) -> Indices:
    """Each row's sample, numbered by its values, so that the order of the rows is immaterial."""
    probes = data.values[:, spread_rows(data.values.shape[1], 3)]
    keys = group_means(np.column_stack([probes, data.response.values]), data.design.samples)
    keys = ((keys - keys.min(axis=0)) / (np.ptp(keys, axis=0) + 1e-300)).round(9)
    return np.argsort(np.lexsort(keys.T))[data.design.samples]


def in_ensemble(ranks: Indices, most: int = ENSEMBLE_ROWS) -> Mask:
    """A mask of the rows whose samples the ensemble sees, from their `ranked_samples`."""
    return np.isin(ranks, spread_rows(ranks.max() + 1, most))


def sample_means(
    table: Array, ranks: Indices, design: StudyDesign, most: int = ENSEMBLE_ROWS
) -> Array:
    """The table's mean for each of those samples."""
    seen = in_ensemble(ranks, most)
    codes = np.unique(ranks[seen], return_inverse=True)[1]
    return group_means(table[seen], codes, design.row_weights[seen])


def design_of_means(ranks: Indices, design: StudyDesign, most: int = ENSEMBLE_ROWS) -> StudyDesign:
    """The design of the `sample_means`."""
    seen = in_ensemble(ranks, most)
    first = np.unique(ranks[seen], return_index=True)[1]
    return design.per_sample().take(design.samples[seen][first])
