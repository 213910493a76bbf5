"""Folds for a class that was measured in one batch, or in one stretch of a series.

Held out whole, it is always missed. The tuning then learns nothing of it, or nothing at all.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.numerics.arrays import Indices
from fdsel.study.design import StudyDesign

_CONFINED = 0.7  # of a class, in one batch
_STRETCH = 1 / 3  # of a series: the longest run that a fold holds out


def _across_batches(design: StudyDesign, batches: Indices, codes: Indices) -> StudyDesign:
    units = design.held_together
    cells = pd.crosstab(codes, units).to_numpy()
    homes, confined = cells.argmax(axis=1), cells.max(axis=1) > _CONFINED * cells.sum(axis=1)
    shared = (cells > 0).sum(axis=0)[homes] > 1
    freed = (confined & (shared | ((~confined).sum() > 1)))[codes] & (units == homes[codes])
    if not (freed := np.isin(design.samples, design.samples[freed])).any():
        return design
    return replace(design, batches=pd.factorize(np.where(freed, -1 - design.samples, batches))[0])


def _across_time(design: StudyDesign, codes: Indices) -> StudyDesign:
    order = design.steps()
    places = pd.Series(order).rank(pct=True).groupby(codes)
    confined = (places.quantile(0.9) - places.quantile(0.1)).to_numpy() < _STRETCH
    if not confined.any() or (~confined).sum() < 2:
        return design
    others = np.sort(order[~confined[codes]])
    for code in np.flatnonzero(confined):
        ranks = np.unique(order[codes == code], return_inverse=True)[1]
        order[codes == code] = others[((ranks + 0.5) / (ranks.max() + 1) * len(others)).astype(int)]
    return replace(design, order=order)


def learnable(design: StudyDesign, codes: Indices) -> StudyDesign:
    """With the samples of such a class dealt out over the folds.

    Not where nothing tells classes from batches or times: two other classes must be spread over
    them, or the class must share its batch with another.
    """
    if design.batches is None:
        return design if design.order is None else _across_time(design, codes)
    return _across_batches(design, design.batches, codes) if design.order is None else design
