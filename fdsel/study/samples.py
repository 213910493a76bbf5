"""What an estimator learns from: one row per sample, with the design among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.read import Curves
from fdsel.curves.response import Response, average_groups, check_samples
from fdsel.numerics.arrays import Array
from fdsel.numerics.folds import duplicate_codes
from fdsel.study.design import StudyDesign
from fdsel.study.find import FEW_COPIES, Labels, find_design
from fdsel.study.rows import Predictors, row_names
from fdsel.study.weights import drop_weightless
from fdsel.study.worth import FEWEST_HEAVY, heavy_part

Rows = TypeVar("Rows", Array, ChunkedCurves)


@dataclass(frozen=True)
class Samples(Generic[Rows]):
    """`values` and `response` per sample, and their `design`. `scans` is that of the rows of X.

    `averaged` gives each row's sample, or is None if the rows are taken as they are.
    """

    values: Rows
    response: Response
    design: StudyDesign
    scans: StudyDesign
    averaged: Array | None

    def heavy(self, least: int = FEWEST_HEAVY) -> "Samples[Rows]":
        """For a step that takes no weights: without most of little weight, if `least` remain."""
        if self.design.weights is None or isinstance(self.values, ChunkedCurves):
            return self
        rows, design = heavy_part(self.design, least)
        return Samples(self.values[rows], self.response.take(rows), design, design, None)


def design_of(curves: Curves | ChunkedCurves, response: Response, groups: Labels) -> StudyDesign:
    """Curves beyond memory are not searched for replicates or order."""
    if isinstance(curves, ChunkedCurves):
        return find_design(np.empty((len(curves), 0)), response, groups)
    names = None if isinstance(groups, StudyDesign) else row_names(None, curves)
    return find_design(curves.values, response, groups, names=names)


def as_clusters(design: StudyDesign, samples: Array) -> StudyDesign:
    """With these finer `samples`. Rows that were one sample stay together, as a small batch."""
    batches = design.samples if design.batches is None else design.batches
    return replace(design, samples=samples, batches=batches)


def averaged_codes(values: Array | ChunkedCurves, scans: StudyDesign) -> Array | None:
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


def take_samples(
    values: Rows, response: Response, scans: StudyDesign, least: int, owner: str
) -> Samples[Rows]:
    """Average the replicates, and refuse fewer than the `least` samples."""
    check_samples(scans.n_samples, least, owner, scans.replicates)
    if (codes := averaged_codes(values, scans)) is None:
        return Samples(values, response, sample_design(scans, None), scans, None)
    means, response = average_groups(values, response, codes, scans.weights)
    return Samples(means, response, replace(scans.per_sample(), response=response), scans, codes)


def curve_samples(
    curves: Curves, response: Response, groups: Labels, least: int, owner: str
) -> Samples[Array]:
    """Both steps, for curves in memory and a method that takes no weights."""
    scans = design_of(curves, response, groups)
    found = take_samples(curves.values, response, scans, least, owner)
    return found if scans.weights is None else found.heavy(least)


def weighted_rows(
    read_curves: Callable[[Predictors, int], Curves],
    read_response: Callable[[ArrayLike, int], Response],
    given: tuple[Predictors, ArrayLike, Labels, ArrayLike | None],
    least: int,
) -> tuple[Curves, Response, StudyDesign, Array]:
    """The distinct rows of any weight in what was `given` to `fit`, and their numbers in X."""
    (X, y, groups, kept), weights = drop_weightless(*given)
    curves = read_curves(X, least)
    response = read_response(y, len(curves.values))
    scans = design_of(curves, response, groups)
    rows, scans = (scans if weights is None else scans.weighted(weights)).distinct()
    if len(rows) < len(curves.values):
        curves, response = Curves(curves.values[rows], curves.layout), response.take(rows)
    return curves, response, scans, rows if kept is None else kept[rows]
