"""The test of a search over the points of a curve, under a study design."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fdsel.curves.chunked import ChunkedCurves
from fdsel.curves.read import as_floats
from fdsel.curves.response import Response, check_samples
from fdsel.dependence.variables import response_variable
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import (
    Array,
    Indices,
    Mask,
    basis_beyond,
    beyond,
    spread_rows,
    standardize,
)
from fdsel.numerics.dcov.correlation import MIN_SAMPLES, Variable, dcor_columns
from fdsel.numerics.dcov.permutation import familywise_pvalues
from fdsel.numerics.regression.recursion import SPENT
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest, distinct_rows, needs_gls_test, tamed
from fdsel.study.subjects import is_crossed, within_subjects

_MOST_VALUES = 10_000_000  # of the curves, for the design's test of them as a whole


def _crossed_subjects(samples: CalibrationSet) -> Indices | None:
    crossed = is_crossed(samples.design, samples.response.columns())
    return samples.design.batches if crossed else None


def _adjusting_basis(samples: CalibrationSet, subjects: Indices | None) -> Array:
    """Orthonormal columns for what the design adjusts for, beyond the mean or the `subjects`."""
    if (columns := samples.design.adjust) is None:
        return np.empty((len(samples), 0))
    codes = np.zeros(len(samples), np.intp) if subjects is None else subjects
    return basis_beyond(within_subjects(columns, codes))


def _beyond(values: Any, basis: Array) -> Any:
    """Standardised, and without their part along the `basis`. Chunked curves stay lazy."""
    if isinstance(values, ChunkedCurves):
        return replace(values, on_load=lambda x: _beyond(values.on_load(x), basis))
    left = beyond(standardize(values), basis)
    return left * (np.sum(left**2, axis=0) > SPENT * len(left))


def searched_values(samples: CalibrationSet) -> tuple[Any, float]:
    """The curves to search, and the share of their degrees of freedom that they keep.

    They lose the linear effects of what the design adjusts for. Where the response is crossed with
    subjects, their levels only hide its effect, and are removed too. That raises chance
    correlations by the inverse of the share.
    """
    values, subjects, n = samples.values, _crossed_subjects(samples), len(samples)
    basis, means = _adjusting_basis(samples, subjects), 1
    if subjects is not None:
        values, means = within_subjects(values, subjects), int(subjects.max()) + 1
    if basis.size:
        values = _beyond(values, basis)
    return values, (n - means - basis.shape[1]) / (n - 1)


def searched_response(samples: CalibrationSet) -> Response:
    """The response, less the same linear effects. Classes then become their indicators."""
    if samples.design.adjust is None:
        return samples.response
    basis = _adjusting_basis(samples, _crossed_subjects(samples))
    check_samples(len(samples), basis.shape[1] + MIN_SAMPLES, "With these covariates, the search")
    columns = samples.response.columns()
    if samples.response.classes is not None and columns.shape[1] == 2:
        columns = columns[:, 1:]
    if not (left := _beyond(columns, basis)).any():
        raise ValueError(
            "The covariates in adjust (--adjust) explain the response wholly, so nothing is left "
            "for the curves. Leave out those that determine it."
        )
    return Response(left[:, 0] if left.shape[1] == 1 else left)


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
        given = [columns for columns in (self.given, self.design.adjust) if columns is not None]
        y = tamed(self.design, self.response.columns())
        return GLSTest(self.design, y, np.hstack(given) if given else None)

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
