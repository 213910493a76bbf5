"""Leaving out, before anything is learnt, the rows that would mislead every later step."""

import numpy as np

from fdsel.calibration.faulty_spectra import faulty_spectra
from fdsel.calibration.pretreatment import View
from fdsel.calibration.wild_references import wild_references
from fdsel.curves.response import Response, group_means
from fdsel.estimator.responses import Subject, Subjects
from fdsel.numerics.arrays import Array, varies


def _wild_rows(views: list[View], subject: Subject) -> Array:
    """Their numbers in X. The scans of a sample go together."""
    design, tables = subject.design, (subject.values, subject.response.values)
    if design.replicates is not None:
        tables = tuple(group_means(x, design.samples, design.weights) for x in tables)
    return subject.rows[np.isin(design.samples, wild_references(views, *tables))]


def _without_wild_references(views: list[View], whole: Subjects) -> Subjects:
    """Among several responses, they become gaps."""
    wild = np.column_stack([np.isin(whole.rows, _wild_rows(views, x)) for x in whole.each()])
    if not wild.any():
        return whole
    if len(whole.names) == 1:
        return whole.take(np.flatnonzero(~wild))
    return whole._replace(response=Response(np.where(wild, np.nan, whole.response.values)))


def _enough(whole: Subjects, least: int) -> bool:
    return all(
        x.design.n_samples >= least and varies(x.response.values) and varies(x.values).any()
        for x in whole.each()
    )


def weeded(views: list[View], whole: Subjects, least: int) -> Subjects:
    """Without faulty spectra and wild references, if each response keeps the `least` samples."""
    allowed, left = views[0].allowed, whole
    values = whole.values if len(allowed) == views[0].size else whole.values[:, allowed]
    if (faulty := faulty_spectra(values, whole.response, whole.design.samples)).any():
        left = whole.take(np.flatnonzero(~faulty))
    if whole.response.classes is None:
        left = _without_wild_references(views, left)
    return left if left is whole or _enough(left, least) else whole
