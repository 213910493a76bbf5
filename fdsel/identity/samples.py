"""The genuine samples: their classes, and their replicates where no reference can show those."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fdsel.curves.labels import list_some
from fdsel.curves.response import Response, TooFewSamples, class_response
from fdsel.curves.types import Target
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_modelling import FEWEST_SAMPLES
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.folds import linked_codes
from fdsel.study.design import StudyDesign
from fdsel.study.labels import MOST_SCANS
from fdsel.study.neighbours import band_means, nearest, views
from fdsel.study.replicates import FEWEST_COLUMNS, clump_codes

GENUINE = "genuine"
_LEVEL = 0.01  # of the test that alike spectra follow one another


def read_labels(y: "Target | None", n: int) -> Response:
    """The class of each row. Without y, all are "genuine"."""
    return class_response(np.full(n, GENUINE) if y is None else y, n, least=1)


def _repeats(values: Array) -> Indices:
    """A code per row, shared by spectra that seem to be scans of one sample.

    They form a clump; or each is the next row's nearest, as is so too often for chance.
    """
    n, rows = len(values), np.arange(len(values))
    if values.shape[1] < FEWEST_COLUMNS or n < 3:
        return rows
    clumps = clump_codes(values, rows, np.argsort(np.argsort(values[:, -1])))
    if clumps is not None and np.bincount(clumps).max() <= MOST_SCANS:
        return clumps
    closest = nearest(views(band_means(values))[0], 1)[0][:, 0]
    beside = np.abs(closest - rows) == 1
    if bdtrc(beside.sum() - 1, n, 2 / n) > _LEVEL:
        return rows
    return linked_codes(n, rows[beside], closest[beside])


def with_repeats(design: StudyDesign, values: Array, codes: Indices) -> StudyDesign:
    """A design of independent samples, with those that seem to be repeats held out together.

    A class says too little for the usual search, and repeats that went unseen would tighten the
    limit. They become small batches, which cost little if they are different samples after all.
    """
    if not design.independent:
        return design
    firsts = np.unique(design.samples, return_index=True)[1]
    batches = np.empty(len(firsts), np.intp)
    for code in np.unique(codes):
        members = np.flatnonzero(codes[firsts] == code)
        batches[members] = code * len(firsts) + _repeats(values[firsts[members]])
    if len(np.unique(batches)) == len(firsts):
        return design
    batches = pd.factorize(batches[design.samples])[0]
    return replace(design, batches=batches, batches_from="close spectra, which may be repeats")


def without_small_classes(data: CalibrationSet) -> CalibrationSet:
    """Those that are too small for a model are left out, with a warning."""
    codes, classes = data.response.values, data.response.classes
    assert classes is not None
    sizes = [len(np.unique(data.design.samples[codes == k])) for k in range(len(classes))]
    if (large := np.array(sizes) >= FEWEST_SAMPLES).all():
        return data
    if not large.any():
        raise TooFewSamples(
            f"A class needs at least {FEWEST_SAMPLES} samples, but the largest has {max(sizes)}. "
            "Give more samples; or omit y, if all are of one class."
        )
    if not data.design.refit:
        warnings.warn(
            f"No model for {list_some(classes[~large])}: a class needs {FEWEST_SAMPLES} samples.",
            stacklevel=3,
        )
    data = data.take(np.flatnonzero(large[codes]))
    kept = np.unique(data.response.values, return_inverse=True)[1]
    return replace(data, response=Response(kept, classes[large]))
