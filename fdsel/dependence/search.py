"""The test of a search over the points of a curve, under a study design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.read import as_floats
from fdsel.curves.response import Response
from fdsel.dependence.variables import response_variable
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, Indices, Mask, spread_rows
from fdsel.numerics.dcov.correlation import Variable, dcor_columns
from fdsel.numerics.dcov.permutation import familywise_pvalues
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest, distinct_rows, needs_gls_test, tamed
from fdsel.study.subjects import is_crossed, within_subjects

_MOST_VALUES = 10_000_000  # of the curves, for the design's test of them as a whole


def searched_values(samples: CalibrationSet) -> tuple[Any, float]:
    """The curves to search, and the share of their degrees of freedom that they keep.

    Where the response is crossed with subjects, their levels only hide its effect, and are removed.
    That raises chance correlations by the inverse of the share.
    """
    subjects = samples.design.batches
    if subjects is None or not is_crossed(samples.design, samples.response.columns()):
        return samples.values, 1.0
    share = (len(subjects) - subjects.max() - 1) / (len(subjects) - 1)
    return within_subjects(samples.values, subjects), float(share)


@dataclass(frozen=True)
class PointSearch:
    """The `usable` columns of `values` were searched for dependence on `response`.

    `variable` holds its distances, and `given` any columns that were projected out of both. `share`
    is that of the degrees of freedom which the values kept; see `searched_values`.
    """

    values: Array | ChunkedCurves
    usable: Mask
    response: Response
    variable: Variable
    design: StudyDesign
    given: Array | None = None
    share: float = 1.0

    def _columns(self, positions: Indices) -> Array:
        if isinstance(self.values, ChunkedCurves):
            order = self.values.layout.order[positions]  # only these are read
            return self.values.on_load(as_floats(self.values.values[:, order].compute()))
        return self.values[:, positions]

    @cached_property
    def _floor(self) -> GLSTest:
        return GLSTest(self.design, tamed(self.design, self.response.columns()), self.given)

    def pvalues(
        self,
        peaks: Indices,
        dcor: Array,
        *,
        alpha: float,
        n_permutations: int,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> tuple[Array, float]:
        """Family-wise p-values of the columns `peaks`, and the critical correlation."""
        rows, variable = distinct_rows(self.design), self.variable
        searched = np.flatnonzero(self.usable)
        if isinstance(rows, np.ndarray) and len(peaks):
            variable = response_variable(self.response.take(rows))
            dcor = dcor_columns(self._columns(peaks)[rows], variable, n_jobs)
        pvalues, critical = familywise_pvalues(
            dcor * self.share,
            lambda: self._columns(searched)[rows],
            variable,
            n_tests=len(searched),
            alpha=alpha,
            n_permutations=n_permutations,
            rng=rng,
            n_jobs=n_jobs,
        )
        passed = pvalues <= alpha
        if needs_gls_test(self.design) and passed.any():
            sample = searched[spread_rows(len(searched), _MOST_VALUES // len(self.values))]
            columns = self._columns(peaks[passed]), self._columns(sample)
            floors = self._floor.of_search(*columns, len(searched))
            pvalues[passed] = np.maximum(pvalues[passed], floors)
        return pvalues, critical / self.share
