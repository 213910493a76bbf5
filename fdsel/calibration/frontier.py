"""The held-out error against the number of points.

The scores that guide a search are no such error: their targets come from a committee that has seen
every reference. So each fold here gets a committee and a search of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration.learner import Learner
from fdsel.calibration.rival import TunedPLS
from fdsel.calibration.whole_spectrum import Student
from fdsel.curves.options import generator
from fdsel.curves.response import Response
from fdsel.estimator.responses import Subject, Subjects
from fdsel.numerics.arrays import Array, varies
from fdsel.numerics.threads import single_blas, thread_map
from fdsel.study.design import Split, StudyDesign

_FOLDS = 5
_FEWEST_SAMPLES = 4  # in a fold's training set
_COLUMNS = ("points", "channels", "error", "standard_error", "pls", "pls_standard_error")
_NOTHING = pd.DataFrame(np.empty((0, len(_COLUMNS))), columns=_COLUMNS)


def _error(truth: Response, predicted: Array, units: Array, weights: Array) -> tuple[float, float]:
    """The RMSE, or one minus the balanced accuracy; and its standard error.

    That is the cluster-robust one (Liang and Zeger 1986), over the design's independent units.
    """
    if truth.classes is None:
        peak = float(np.abs(predicted - truth.values).max()) or 1.0
        losses = ((predicted - truth.values) / peak) ** 2
    else:
        losses = predicted != truth.values
        weights = weights / np.bincount(truth.values, weights)[truth.values]
    mean = float(np.average(losses, weights=weights))
    units = np.unique(units, return_inverse=True)[1] if np.ptp(units) else np.arange(len(units))
    shares = np.bincount(units, weights * (losses - mean)) / weights.sum()
    spread = float(np.sqrt(np.sum(shares**2) * len(shares) / max(1, len(shares) - 1)))
    if truth.classes is not None:
        return mean, spread
    return peak * mean**0.5, peak * spread / (2 * mean**0.5 or 1.0)  # by the delta method


class Marks(NamedTuple):
    """What one fold's models of each size predict for its `held` rows, and what PLS does.

    Classes are codes.
    """

    held: Array
    predicted: dict[int, Array]
    channels: dict[int, int]
    pls: Array

    @classmethod
    def of(cls, student: Student, new: Array, held: Array, pls: Array) -> "Marks":
        """`new` are the held-out spectra."""
        course, rows, found = student.course, student.course.lessons.rows, cls(held, {}, {}, pls)
        for rung in student.rungs():
            scores = (rung.predictor.predict(rung.measure(x)) for x in (course.values[rows], new))
            found.predicted[rung.size] = course.task.decide(rows, *scores)
            found.channels[rung.size] = rung.channels
        return found


def tabulate(
    folds: Sequence[Marks], response: Response, design: StudyDesign, k: int
) -> pd.DataFrame:
    """Of column k: a row for each size that every fold reached, with their median `channels`."""
    held = np.concatenate([fold.held for fold in folds])
    known, truth = response.take(held).each()[k]
    units, weights = design.held_together[held[known]], design.row_weights[held[known]]

    def error(predicted: list[Array]) -> tuple[float, float]:
        return _error(truth, np.concatenate(predicted)[known], units, weights)

    rival = error([fold.pls for fold in folds])
    table = [
        (
            size,
            int(np.median([fold.channels[size] for fold in folds])),
            *error([fold.predicted[size] for fold in folds]),
            *rival,
        )
        for size in sorted(set.intersection(*(set(fold.predicted) for fold in folds)))
    ]
    return pd.DataFrame(table, columns=_COLUMNS)


def _can_learn(subject: Subject) -> bool:
    enough = len(subject.rows) and subject.design.n_samples >= _FEWEST_SAMPLES
    return bool(
        enough and varies(subject.values).any() and varies(subject.response.columns()).any()
    )


@dataclass
class Frontier:
    """It costs several fits, so it waits until it is asked for. Until then it holds the spectra."""

    learner: Learner
    whole: Subjects | None
    _tables: list[pd.DataFrame] = field(default_factory=list)

    def _trace(self, whole: Subjects) -> list[pd.DataFrame]:
        splits = whole.design.splits(whole.response.filled(), _FOLDS, generator(self.learner.seed))
        if not all(_can_learn(x) for train, _ in splits for x in whole.take(train).each()):
            return [_NOTHING.copy() for _ in whole.names]  # the other folds alone would flatter it
        learner = replace(self.learner, n_jobs=1)

        def fold(split: Split) -> list[Marks]:
            subjects, new = whole.take(split[0]).each(), whole.values[split[1]]
            rival = TunedPLS(learner.views)
            pls = [rival.fit_predict(x.values, x.response, x.design, new) for x in subjects]
            return learner.teach(subjects, lambda k, own: Marks.of(own, new, split[1], pls[k]))

        folds = zip(*thread_map(fold, splits, self.learner.n_jobs), strict=True)
        return [tabulate(own, whole.response, whole.design, k) for k, own in enumerate(folds)]

    def table(self, k: int) -> pd.DataFrame:
        """That of one response; empty if a fold cannot be fitted."""
        if self.whole is not None:
            with single_blas():
                self._tables, self.whole = self._trace(self.whole), None
        return self._tables[k]
