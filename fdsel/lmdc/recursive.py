"""LMDC on what is left unexplained, after recursive maxima hunting (Torrecilla and Suárez 2016)."""

from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from fdsel.curves.options import check_count, check_level, generator
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import Response
from fdsel.curves.types import Argvals, CurvesLike, Data, Groups, Seed, Target
from fdsel.dependence.search import PointSearch, searched_response, searched_values
from fdsel.estimator.base import require_fitted
from fdsel.lmdc.intervals import point_intervals
from fdsel.lmdc.selector import PointSelector
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.numerics.dcov.correlation import MIN_SAMPLES, dcor_columns, vector_variable
from fdsel.numerics.dcov.peaks import local_maxima
from fdsel.numerics.dcov.permutation import BONFERRONI_MARGIN
from fdsel.numerics.regression.recursion import LEADING_PEAKS, Deflation, best_of


def _targets(response: Response) -> Array:
    """Standardised numbers, or the classes' indicators. One tells two classes apart."""
    if response.classes is None:
        return standardize(response.columns())
    return response.columns()[:, 1:] if len(response.classes) == 2 else response.columns()


class RecursiveLMDCSelector(PointSelector):
    """Selects points one at a time, each a local maximum of the dependence that is left.

    After each choice the point is projected out of both the response and the curves. That finds
    points that matter only jointly, such as a baseline beside a band. Of the leading significant
    maxima, the one that explains most is taken; the search ends when none is significant.

    Args:
        max_points: Stop at this many.
        alpha: The family-wise level of each step. With 1, only `max_points` stops the search.
        exclude: Ranges to leave out, such as [(1400, 1450)].
        n_permutations: Used only where Bonferroni's bound leaves a peak in doubt.
        argvals: The axis, where X is a bare array.
        random_state: The seed of the permutations.
        n_jobs: Threads; by default every core.

    Attributes:
        points_ (ndarray): The chosen argvals, in order of entry.
        steps_ (DataFrame): Each step's point, correlation, p-value, share of y explained, and
            the ends of its interval, as in `intervals_`.

    Examples:
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(500, points=[0.3, 0.4], noise=0.1)
        >>> sorted(RecursiveLMDCSelector().fit(X, y).points_.tolist())
        [0.3, 0.4]
    """

    def __init__(
        self,
        *,
        max_points: int = 30,
        alpha: float = 0.05,
        exclude: Ranges | None = None,
        n_permutations: int = 999,
        argvals: Argvals = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_points = max_points
        self.alpha = alpha
        self.exclude = exclude
        self.n_permutations = n_permutations
        self.argvals = argvals
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: CurvesLike, y: Target, groups: Groups = None, *, adjust: "Data | None" = None
    ) -> Self:
        """Find the points. y is one or several numbers, or labels. `adjust` is as for LMDC."""
        check_count("max_points", self.max_points)
        check_count("n_permutations", self.n_permutations, 0)
        check_level("alpha", self.alpha)
        data = self._read_search(X, y, groups, adjust)
        samples, axis = data.averaged.heavy(MIN_SAMPLES), data.axis
        (values, share), response = searched_values(samples), searched_response(samples)
        allowed, rng = data.allowed, generator(self.random_state)
        stretches, targets = allowed_stretches(axis, allowed), _targets(response)
        state = Deflation(values, targets)
        rows: list[tuple[float, ...]] = []
        most = min(self.max_points, round(share * len(values)) - 3)
        while len(rows) < most and state.unexplained > 1e-20:
            gains, left = state.gains(), vector_variable(state.residuals)
            curve, usable = dcor_columns(state.columns, left, self.n_jobs), allowed & (gains >= 0)
            if not rows:
                self.dcor_ = curve
            peaks = local_maxima(curve, stretches, usable)[:LEADING_PEAKS]
            given = values[:, state.chosen] if state.chosen else None
            search = PointSearch(
                state.columns, usable, Response(state.residuals), left, samples.design, given, share
            )
            test = partial(
                search.pvalues, peaks, curve[peaks], alpha=self.alpha, rng=rng, n_jobs=self.n_jobs
            )
            pvalues, _ = test(n_permutations=0)
            if not (pvalues <= self.alpha / BONFERRONI_MARGIN).any():
                pvalues, _ = test(n_permutations=self.n_permutations)
            if not (pvalues <= self.alpha).any():
                break
            state.take(best := best_of(gains, peaks[pvalues <= self.alpha]))
            rows.append((axis[best], curve[best], pvalues[peaks == best][0], 1 - state.unexplained))
        self._select(data, np.array(state.chosen, np.intp))
        steps = pd.DataFrame(rows, columns=["point", "dcor", "pvalue", "explained"])
        low, high = point_intervals(samples, values, targets, state, share)
        self.steps_ = steps.assign(low=low, high=high)
        return self

    @property
    def intervals_(self) -> pd.DataFrame:
        """Each `point`, with a 95% interval from `low` to `high` for its place on the axis.

        It spans every place that fits about as well, in a linear model with the other points.
        """
        require_fitted(self)
        return self.steps_.reindex(columns=["point", "low", "high"])  # older files have no ends
