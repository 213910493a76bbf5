"""The genuine samples: their classes, and their replicates where no reference can show those."""

import warnings
from collections.abc import Callable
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


def _clumps(values: Array) -> Indices | None:
    """A code shared by a few spectra that lie far closer to each other than to the rest."""
    codes = clump_codes(values, np.arange(len(values)), np.argsort(np.argsort(values[:, -1])))
    return None if codes is None or np.bincount(codes).max() > MOST_SCANS else codes


def _runs(values: Array) -> Indices | None:
    """A code shared by a row and the next if that is its nearest, as is so too often for chance."""
    n, rows = len(values), np.arange(len(values))
    if values.shape[1] < FEWEST_COLUMNS or n < FEWEST_SAMPLES:
        return None
    closest = nearest(views(band_means(values))[0], 1)[0][:, 0]
    beside = np.abs(closest - rows) == 1
    by_chance = bdtrc(beside.sum() - 1, n, 2 / n) > _LEVEL
    return None if by_chance else linked_codes(n, rows[beside], closest[beside])


def _joined(
    find: Callable[[Array], Indices | None], values: Array, codes: Indices, samples: Indices
) -> Indices | None:
    """`samples`, merged wherever `find` joins some of one class; None if it joins none."""
    firsts = np.unique(samples, return_index=True)[1]
    merged = np.arange(len(firsts))
    for code in np.unique(codes):
        members = np.flatnonzero(codes[firsts] == code)
        if (together := find(values[firsts[members]])) is not None:
            merged[members] = (code + 1) * len(firsts) + together
    return pd.factorize(merged[samples])[0] if merged.max() >= len(firsts) else None


def with_repeats(design: StudyDesign, values: Array, codes: Indices) -> StudyDesign:
    """A design of independent samples, with the repeated scans that only their spectra show.

    The usual search rests on references, and repeats that went unseen would tighten the limit.
    Alike neighbours become small batches, which cost little if they are different samples.
    """
    if not design.independent:
        return design
    if (samples := _joined(_clumps, values, codes, design.samples)) is not None:
        return replace(design, samples=samples, samples_from="close spectra")
    if (batches := _joined(_runs, values, codes, design.samples)) is not None:
        return replace(design, batches=batches, batches_from="alike spectra in adjacent rows")
    return design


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
