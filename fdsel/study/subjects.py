"""Batches as subjects, each of which may have a slope of its own.

A row's score is its tested column times its residual. Where slopes differ, the scores of a subject
are alike, and only their sums are independent (Liang and Zeger 1986).
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtr, fdtrc

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.response import group_means, group_sums
from fdsel.numerics.arrays import Array, Indices, basis_beyond, beyond, kish_count, standardize
from fdsel.numerics.regression.sign_flips import sign_flip_pvalues
from fdsel.study.design import StudyDesign
from fdsel.study.inference import batch_share, probe_columns

_CROSSED = 0.001  # the chance that a response is so even over batches by luck
_FLIPS = 1023
FEWEST_SUBJECTS = 6  # subjects whose signs, all alike, are significant at 5%
_EVIDENT = 0.05  # the level of the test that slopes differ


def _blocks(design: StudyDesign) -> Indices | None:
    """The batches, if there are several and some hold rows to compare."""
    if design.batches is None or design.only_copies:
        return None
    return design.batches if 1 < design.batches.max() + 1 < len(design) else None


def subjects_of(design: StudyDesign) -> Indices | None:
    """The batches, if they are enough to stand for others. Fewer are fixed blocks."""
    subjects = _blocks(design)
    return subjects if subjects is not None and subjects.max() + 1 >= FEWEST_SUBJECTS else None


def are_enough(subjects: Indices) -> bool:
    """Whether subjects of these sizes are worth more than five of one size (Kish 1965)."""
    return kish_count(np.bincount(subjects)) > FEWEST_SUBJECTS - 1


def is_crossed(design: StudyDesign, y: Array) -> bool:
    """Whether each subject saw much the same values of y, as in a paired or blocked study."""
    if (subjects := _blocks(design)) is None:
        return False
    y, count = standardize(y.reshape(len(y), -1).astype(np.float64)), subjects.max() + 1
    means, spare = group_means(y, subjects)[subjects], len(y) - count
    between, within = np.sum(means**2) / (count - 1), np.sum((y - means) ** 2) / spare
    return bool(between < within and fdtr(count - 1, spare, between / within) < _CROSSED)


def within_subjects(values: Any, subjects: Indices) -> Any:
    """Each row less the mean of its subject. Chunked curves stay lazy."""
    if isinstance(values, ChunkedCurves):
        return replace(values, on_load=lambda x: within_subjects(values.on_load(x), subjects))
    values = values - values[np.unique(subjects, return_index=True)[1]][subjects]  # keeps 0 exact
    return values - group_means(values, subjects)[subjects]


def _rank(scores: Array) -> float:
    """How many independent columns these are worth: the epsilon of Box (1954), times the count."""
    gram = scores.T @ scores if len(scores) > scores.shape[1] else scores @ scores.T
    return max(1.0, float(gram.trace() ** 2 / (np.sum(gram**2) + 1e-300)))


def _scores(columns: Array, residuals: Array) -> Array:
    """Each column times each column of residuals."""
    return (columns[:, :, None] * residuals[:, None]).reshape(len(columns), -1)


class Subjects:
    """Relations with the standardised columns of `y`, beyond the `known` columns.

    Rows lose as much of their subject's mean as in generalised least squares, or all of it if y is
    crossed with the subjects, so that what is left to differ is the slopes.
    """

    def __init__(self, subjects: Indices, y: Array, known: Array, crossed: bool) -> None:
        self._subjects, self._sizes = subjects, np.bincount(subjects)
        self.enough = crossed or are_enough(subjects)
        basis = basis_beyond(known)
        share = float(batch_share(beyond(y, basis), subjects).max())
        kept = np.sqrt((1 - share) / (1 - share + share * self._sizes + 1e-300))
        self._kept = np.zeros(len(kept)) if crossed else kept
        rows = self._sizes - 1 + self._kept**2  # what is left of each subject's
        self._count, self._shares = float(rows.sum()), rows / rows.sum()
        # Subjects of uneven size count as fewer.
        self._df = max(1.0, 1 / float(self._shares @ self._shares) - 1)
        self._known = basis_beyond(self._whiten(known))
        self._y = self._left(y)

    @classmethod
    def of(cls, design: StudyDesign, y: Array, known: Array) -> "Subjects | None":
        """None where the design has no `subjects_of`."""
        if (subjects := subjects_of(design)) is None:
            return None
        return cls(subjects, y, known, is_crossed(design, y))

    def _whiten(self, columns: Array) -> Array:
        lost = (1 - self._kept)[:, None] * group_means(columns, self._subjects)
        return columns - lost[self._subjects]

    def _left(self, columns: Array) -> Array:
        white = self._whiten(columns)
        left = beyond(white, self._known)
        return left * (np.sum(left**2, axis=0) > 1e-18 * len(left))  # rounding is no signal

    def _sums(self, rows: Array) -> Array:
        return group_sums(rows, self._subjects)

    def _spread(self, scores: Array) -> tuple[Array, float]:
        """Each subject's departure from its share of the total score, and that total's variance."""
        departures = self._sums(scores) - self._shares[:, None] * scores.sum(axis=0)
        return departures, float(np.sum(departures.T**2 / (1 - self._shares + 1e-9)))  # as in HC2

    def alike_scores(self, columns: Array) -> bool:
        """Whether a subject's scores are alike, on the whole over the columns taken singly.

        Noise of uneven size does not make them so.
        """
        scores = _scores(standardize(self._left(probe_columns(columns))), self._y)
        assumed = scores.var(axis=0).sum() * len(scores) ** 2 / self._count
        df = _rank(scores) * self._df
        return bool(assumed and chdtrc(df, df * self._spread(scores)[1] / assumed) < _EVIDENT)

    def of_term(self, columns: Array, extra_df: float) -> float:
        """The F test that the subjects' summed scores have mean 0: for one column, their t test.

        Unlike flips, it reaches the small p-values that a correction for many tries needs. The
        scores are those of no relation, as a fit of many columns would absorb the own slopes.
        """
        if not (axes := basis_beyond(self._whiten(columns), self._known)).size:
            return 1.0
        scores, paid = _scores(axes, self._y), 1 + extra_df / axes.shape[1]
        departures, variance = self._spread(scores)
        rank, ratio = _rank(departures), np.sum(scores.sum(axis=0) ** 2) / (variance + 1e-300)
        return float(fdtrc(rank * paid, rank * self._df, ratio / paid))

    def _summed_scores(self, columns: Array) -> Array:
        """(subjects, columns and then their squares, responses), if there is no relation."""
        columns = standardize(columns)
        left = self._left(np.hstack([columns, columns**2]))
        return np.stack([self._sums(left * y[:, None]) for y in self._y.T], axis=2)

    def of_search(self, peaks: Array, searched: Array) -> Array:
        """For a straight or a curved relation with each column `peaks` among those `searched`."""
        scores = self._summed_scores(peaks), self._summed_scores(searched)
        pvalues = sign_flip_pvalues(*scores, _FLIPS, np.random.default_rng(0))
        return pvalues.reshape(2, -1).min(axis=0)
