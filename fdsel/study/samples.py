"""The design of curves, and which of their rows are averaged as replicates."""

from dataclasses import replace

import numpy as np

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.read import Curves
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.folds import duplicate_codes
from fdsel.study.design import StudyDesign
from fdsel.study.find import FEW_COPIES, Labels, find_design
from fdsel.study.rows import row_names


def design_of(curves: Curves | ChunkedCurves, response: Response, groups: Labels) -> StudyDesign:
    """Curves beyond memory are not searched for replicates or order."""
    if isinstance(curves, ChunkedCurves):
        return find_design(np.empty((len(curves), 0)), response, groups)
    names = None if isinstance(groups, StudyDesign) else row_names(None, curves)
    return find_design(curves.values, response, groups, names=names)


def as_clusters(design: StudyDesign, samples: Indices) -> StudyDesign:
    """With these finer `samples`. Rows that were one sample stay together, as a small batch."""
    batches = design.samples if design.batches is None else design.batches
    return replace(design, samples=samples, batches=batches)


def averaged_codes(values: Array | ChunkedCurves, scans: StudyDesign) -> Indices | None:
    """Each row's sample, or None if the rows are taken as they are.

    A few exact duplicates stay as rows, so that the estimates are those of the published methods
    on such data.
    """
    codes, few = scans.replicates, scans.n_samples >= (1 - FEW_COPIES) * len(scans)
    if codes is not None and few and isinstance(values, np.ndarray) and values.size:
        repeated = np.bincount(codes)[codes] > 1
        if duplicate_codes(values[repeated]).max() + 1 == len(np.unique(codes[repeated])):
            return None
    return codes


def sample_design(scans: StudyDesign, averaged: Array | None) -> StudyDesign:
    """The design of what is left after averaging. Duplicates that stay still belong together."""
    if averaged is not None:
        return scans.per_sample()
    if scans.replicates is None:
        return scans
    return replace(as_clusters(scans, np.arange(len(scans))), only_copies=scans.independent)
