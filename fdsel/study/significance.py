"""How a design changes a test: the one place that decides it.

Every test first runs as if the samples were independent. If the response, beyond what is already
in the model, is no more alike within batches or between neighbours than chance allows, that test
stands. Otherwise the relation must also pass a generalised least squares F test, and the larger
p-value counts. A term must also pass a test that has the batches as its units, as each may have a
slope of its own. A search must do so if the slopes differ by more than chance allows: its many
columns show that well, and few units would cost it most of its power. So `GLSTest` gives a least
p-value, which is 0 where none is needed.

Every array has one row per sample. The test takes no weights, and sees the `heavy_rows`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, softmax

from fdsel.numerics.arrays import Array, basis_beyond, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import heavy_part
from fdsel.study.series import midranks
from fdsel.study.strata import Strata
from fdsel.study.subjects import Subjects

_NOTICEABLE = 1.0  # the gain in log likelihood at which the samples count as dependent
_PLAUSIBLE = 3.0  # a profile this much less likely than the best still counts in full
_DECISIVE = 1e-9  # a p-value that no further test need lower
_COMPONENTS = (4, 10, 20)


def needs_gls_test(design: StudyDesign | None) -> bool:
    """Whether there are batches, an order or a drift. A few exact copies are no batches."""
    if design is None:
        return False
    return design.drift is not None or not (design.independent or design.only_copies)


def is_dependent(design: StudyDesign | None) -> bool:
    """The same, but not for a mere drift, which bears on tests alone."""
    return design is not None and design.dependences()[0].drift is None and needs_gls_test(design)


def distinct_rows(design: StudyDesign) -> Array | slice:
    """The rows that a test may count: where a few exact copies were kept, one of each."""
    return np.unique(design.units, return_index=True)[1] if design.only_copies else slice(None)


def counted_samples(design: StudyDesign | None, n: int) -> int:
    """What `n` rows are worth to a test that cannot leave out the copies among them."""
    if design is None or not design.only_copies:
        return n
    sizes = np.bincount(design.units)
    return int(n**2 // (sizes @ sizes))


def tamed(design: StudyDesign, columns: Array) -> Array:
    """Standardised, so that outliers do not reach the tails of a test.

    Batches get ranks. A series is only clipped, as ranks would stretch its steps unevenly.
    """
    columns = standardize(columns.reshape(len(columns), -1).astype(np.float64))
    if design.for_tests().order is not None:
        return standardize(columns.clip(-3, 3))
    return standardize(np.column_stack([midranks(column) for column in columns.round(10).T]))


def _shapes(scores: Array) -> list[Array]:
    """The terms of a straight and of a curved relation."""
    return [scores, np.hstack([scores, scores**2])]


def profile_fits(y: Array, design: Array, variances: Array, df: int) -> tuple[Array, Array]:
    """For each profile: the restricted log likelihood, and the squared effects, residual last."""
    table = np.column_stack([design, y])
    if table.shape[1] <= 8:
        products = (table[:, :, None] * table[:, None]).reshape(len(table), -1)
        grams = (1 / variances @ products).reshape(len(variances), table.shape[1], -1)
    else:
        grams = np.array([(table.T / profile) @ table for profile in variances])
    diagonal = np.arange(table.shape[1])
    grams[:, diagonal, diagonal] = grams[:, diagonal, diagonal] * (1 + 1e-12) + 1e-200
    roots = np.linalg.cholesky(grams)
    logs = np.log(roots[:, diagonal, diagonal])
    volume = logs[:, :-1].sum(axis=1) + np.log(variances).sum(axis=1) / 2
    return -volume - (df - design.shape[1]) * logs[:, -1], roots[:, -1] ** 2


class _Regression:
    """One response column beside the columns that are `given`, in the strata's coordinates."""

    def __init__(self, strata: Strata, y: Array, given: Array) -> None:
        self.y, self.bands, self.ordered = y, [], strata.ordered
        for size, df in strata.bands:
            known = basis_beyond(given[:size])
            self.bands.append((known, strata.variances[:, :size], df))
        likelihood, _ = profile_fits(y, *self.bands[0])
        self.dependent = bool(likelihood.max() - likelihood[0] > _NOTICEABLE)
        self.variances = strata.variances[likelihood.argmax()]

    def pvalue(self, tested: Array, extra_df: float, least: float) -> float:
        """The F test's p-value, averaged over the profiles by their likelihood.

        Averaging pays for not knowing the profile: with equal batches it gives the test on their
        means, with its few degrees of freedom. In a series a random walk would be outvoted by the
        many profiles that resemble it, so there the worst plausible one counts too.

        `least` bounds the test that compares rows within batches. Their means need no such bound.
        """
        by_statistic = []
        for known, variances, df in self.bands:
            added = basis_beyond(tested[: len(known)], known)
            count = added.shape[1] + extra_df
            if not added.size or (spare := df - known.shape[1] - count) < 2:
                continue
            both = np.hstack([known, added])
            likelihood, effects = profile_fits(self.y[: len(known)], both, variances, df)
            ratio = effects[:, known.shape[1] : -1].sum(axis=1) / effects[:, -1]
            pvalues = fdtrc(count, spare, ratio * spare / count)
            plausible = np.minimum(1, _PLAUSIBLE * np.exp(likelihood - likelihood.max()))
            worst = (plausible * pvalues).max() if self.ordered else 0.0
            within = len(known) > df  # only deviations from batch means are redundant coordinates
            by_statistic.append(max(softmax(likelihood) @ pvalues, worst, least * within))
        return float(len(by_statistic) * min(by_statistic)) if by_statistic else 1.0


class _Part(NamedTuple):
    """One way in which the samples depend, with a regression for each response column."""

    strata: Strata
    fits: list[_Regression]

    def pvalue(self, columns: Array, extra_df: float, least: float) -> float:
        tested, count = self.strata.rotate(columns), len(self.fits)
        return count * min(fit.pvalue(tested, extra_df, least / count) for fit in self.fits)


class GLSTest:
    """The least p-value that the design allows for a relation with `y`, beyond `given` columns."""

    def __init__(self, design: StudyDesign | None, y: Array, given: Array | None = None) -> None:
        self._parts: list[_Part] = []
        self._subjects: Subjects | None = None
        if design is None or not needs_gls_test(design):
            return
        self._rows, self._design = heavy_part(design)
        y = y[self._rows]
        ones = np.ones((len(y), 1))
        known = ones if given is None else np.hstack([ones, standardize(given[self._rows])])
        columns = standardize(y.reshape(len(y), -1).astype(np.float64))
        if columns.shape[1] == 2 and np.allclose(columns[:, 0], -columns[:, 1]):
            columns = columns[:, :1]  # two classes
        self._subjects = Subjects.of(self._design, columns, known)
        for strata in map(Strata.of, self._design.dependences()):
            beside = strata.rotate(known)
            fits = [_Regression(strata, y, beside) for y in strata.rotate(columns).T if y.any()]
            if any(fit.dependent for fit in fits):
                self._parts.append(_Part(strata, fits))

    def __bool__(self) -> bool:
        """Whether the response itself is alike within batches or between neighbours."""
        return bool(self._parts)

    @property
    def ordered(self) -> bool:
        """Whether that dependence lies in the order alone, and not in batches."""
        return all(part.strata.ordered for part in self._parts)

    def own_slopes(self, columns: Array) -> bool:
        """Whether the slopes on these columns, one at a time, differ by batch on the whole."""
        return self._subjects is not None and self._subjects.alike_scores(columns[self._rows])

    def _by_subject(self, columns: Array) -> bool:
        """One term tells too little of whether slopes differ, so with enough subjects they may."""
        return self._subjects is not None and (self._subjects.enough or self.own_slopes(columns))

    def _pvalue(self, columns: Array, extra_df: float, own_slopes: bool) -> float:
        if not (self or own_slopes):
            return 0.0
        tested, least = standardize(columns[self._rows]), 0.0
        if own_slopes and self._subjects is not None:
            least = self._subjects.of_term(tested, extra_df)
        pvalues = [part.pvalue(tested, extra_df, least) for part in self._parts]
        if not any(part.strata.divided for part in self._parts):
            pvalues.append(least)
        return min(1.0, max(pvalues))

    def of_any(self, terms: Sequence[Array], own_slopes: bool, extra_df: float = 0.0) -> float:
        """For a relation with any one of `terms`, where the caller has looked for `own_slopes`."""
        return min(1.0, len(terms) * min(self._pvalue(x, extra_df, own_slopes) for x in terms))

    def of_term(self, columns: Array, extra_df: float = 0.0) -> float:
        """For columns that are tested together, and were shaped by y at the cost of `extra_df`."""
        return self._pvalue(columns, extra_df, self._by_subject(columns))

    def of_scores(self, scores: Array) -> float:
        """For a straight or a curved relation with `scores`, (n, m) with mean 0."""
        return self.of_any(_shapes(scores), self._by_subject(scores))

    def of_search(self, peaks: Array, searched: Array, n_tests: int) -> Array:
        """For each column of `peaks`, the pick of `n_tests`. `searched` may be a sample of those.

        Either the column passes alone, or the curves do as a whole: in spectra, scatter often
        hides at each single point a relation that is strong in several together.
        """
        # A search favours points whose slopes agree by luck, so the other points have a say.
        floors, anywhere = np.zeros(peaks.shape[1]), self.own_slopes(searched)
        differ = np.array([anywhere or self.own_slopes(x[:, None]) for x in peaks.T], bool)
        if not (self or differ.any()):
            return floors
        searched = standardize(searched)
        scores = searched @ principal_axes(searched, _COMPONENTS[-1])[0]
        leading = [scores[:, :size] for size in _COMPONENTS]
        floors[:] = self.of_any(leading, own_slopes=False)
        if floors[0] >= _DECISIVE:
            tries = self._distinct_tries(searched) if searched.shape[1] == n_tests else n_tests
            points = tamed(self._design, peaks).T[:, :, None]
            alone = np.array([self.of_any(_shapes(x), own_slopes=False) for x in points])
            floors = np.minimum(min(tries, n_tests) * alone, floors)
        if differ.any() and self._subjects is not None:
            alone = self._subjects.of_search(peaks[self._rows][:, differ], searched[self._rows])
            whole = self.of_any(leading, own_slopes=True)
            either = np.minimum(alone * n_tests / searched.shape[1], whole)
            floors[differ] = np.maximum(floors[differ], either)
        return np.minimum(1.0, 2 * floors)

    def _distinct_tries(self, columns: Array) -> float:
        """Neighbouring columns are nearly one test: each adds only by its angle to the last."""
        strata, fits = self._parts[0]
        lead = next(fit for fit in fits if fit.dependent)
        white = strata.rotate(columns[self._rows]) / np.sqrt(lead.variances)[:, None]
        white /= np.linalg.norm(white, axis=0) + 1e-300
        cosines = np.abs(np.einsum("ij,ij->j", white[:, 1:], white[:, :-1]))
        return 1 + 2 * float(np.arccos(np.minimum(cosines, 1)).sum())
