"""The held-out error against the number of points.

The scores that guide a search are no such error: their targets come from a committee that has seen
every reference. So each fold here gets a committee and a search of its own.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from fdsel.calibration.pretreatment import View
from fdsel.calibration.rival import TunedPLS
from fdsel.calibration.whole_spectrum import Student
from fdsel.curves.options import generator
from fdsel.curves.response import Response
from fdsel.curves.types import Seed
from fdsel.numerics.arrays import Array, varies
from fdsel.study.design import StudyDesign

_FOLDS = 5
_FEWEST_SAMPLES = 4  # in a fold's training set
_COLUMNS = ("points", "channels", "error", "standard_error", "pls", "pls_standard_error")
_NOTHING = pd.DataFrame(np.empty((0, len(_COLUMNS))), columns=_COLUMNS)


def _error(truth: Response, predicted: Array, units: Array) -> tuple[float, float]:
    """The RMSE, or one minus the balanced accuracy; and its standard error.

    That is the cluster-robust one (Liang and Zeger 1986), over the design's independent units.
    """
    if truth.classes is None:
        peak = float(np.abs(predicted - truth.values).max()) or 1.0
        losses, weights = ((predicted - truth.values) / peak) ** 2, np.ones(len(predicted))
    else:
        losses, weights = predicted != truth.values, 1 / np.bincount(truth.values)[truth.values]
    mean = float(np.average(losses, weights=weights))
    units = np.unique(units, return_inverse=True)[1] if np.ptp(units) else np.arange(len(units))
    shares = np.bincount(units, weights * (losses - mean)) / weights.sum()
    spread = float(np.sqrt(np.sum(shares**2) * len(shares) / max(1, len(shares) - 1)))
    if truth.classes is not None:
        return mean, spread
    return peak * mean**0.5, peak * spread / (2 * mean**0.5 or 1.0)  # by the delta method


def trace_frontier(
    learn: Callable[[Array, Response, StudyDesign], Student],
    views: list[View],
    values: Array,
    response: Response,
    design: StudyDesign,
    seed: Seed,
) -> pd.DataFrame:
    """A row for each size that every fold reached; none if a fold cannot be fitted.

    `channels` is the median of the folds.
    """
    predicted: dict[int, list[Array]] = defaultdict(list)
    channels: dict[int, list[int]] = defaultdict(list)
    tested, pls = [], []
    for train, held in design.splits(response, _FOLDS, generator(seed)):
        own = values[train], response.take(train), design.take(train)
        enough = len(train) and own[2].n_samples >= _FEWEST_SAMPLES
        if not (enough and varies(own[0]).any() and varies(own[1].columns()).any()):
            return _NOTHING.copy()  # the other folds alone would flatter it
        student = learn(*own)
        task, rows = student.course.task, student.course.lessons.rows
        for rung in student.rungs():
            scores = (rung.predictor.predict(rung.measure(values[k])) for k in (train[rows], held))
            predicted[rung.size].append(task.decide(rows, *scores))
            channels[rung.size].append(rung.channels)
        pls.append(TunedPLS(views).fit_predict(*own, values[held]))
        tested.append(held)
    truth, units = response.take(rows := np.concatenate(tested)), design.held_together[rows]
    rival = _error(truth, np.concatenate(pls), units)
    table = [
        (size, int(np.median(channels[size])), *_error(truth, np.concatenate(x), units), *rival)
        for size, x in sorted(predicted.items())
        if len(x) == len(tested)
    ]
    return pd.DataFrame(table, columns=_COLUMNS)
