"""The candidates, each prepared once, and their dependence on the current residuals."""

from collections.abc import Hashable, Mapping

import numpy as np

from fdsel.curves.covariates import Covariate
from fdsel.dependence.variables import covariate_variable
from fdsel.numerics.arrays import Array, Mask, standardize
from fdsel.numerics.dcov import correlation as dcov
from fdsel.numerics.threads import thread_map

MOST_LEVELS = 200
_MATRIX_VALUES = 50_000_000  # for the distance matrices of all vector candidates together
_RESIDUAL_ROWS = 1000
_THREADED_VALUES = 200_000


def unusable(covariates: list[Covariate]) -> dict[int, str]:
    """The candidates that cannot be selected, by position, with the reason."""
    reasons: dict[int, str] = {}
    seen: dict[int, Covariate] = {}
    for k, covariate in enumerate(covariates):
        values = covariate.values
        first = seen.setdefault(hash(values.tobytes()), covariate)
        if not covariate.varies:
            reasons[k] = "constant"
        elif first is not covariate and np.array_equal(first.values, values):
            reasons[k] = f"duplicate of {first.column.name}"
        elif covariate.column.kind == "factor":
            levels = len(np.unique(values))
            if levels > min(len(values) / 2, MOST_LEVELS):
                reasons[k] = f"too many levels ({levels}), like an ID"
    return reasons


class CandidateDistances:
    """Scalars are sorted once, and other kinds keep their distances."""

    def __init__(
        self, covariates: list[Covariate], periods: Mapping[Hashable, float], n_jobs: int | None
    ) -> None:
        self.count, n = len(covariates), len(covariates[0].values)
        self.n_jobs = n_jobs if n * self.count > _THREADED_VALUES else 1
        plain = [c.column.kind == "scalar" and c.column.name not in periods for c in covariates]
        self.scalars, self.others = np.flatnonzero(plain), np.flatnonzero(np.logical_not(plain))
        vectors = sum(covariates[k].column.kind != "factor" for k in self.others)
        exact_rows = min(dcov.EXACT_ROWS, int((_MATRIX_VALUES / max(vectors, 1)) ** 0.5))

        def sort(tile: slice) -> dcov.SortedColumns:
            return dcov.SortedColumns(
                np.column_stack([covariates[k].values for k in self.scalars[tile]])
            )

        def measure(covariate: Covariate) -> dcov.Variable:
            if covariate.column.name in periods:  # the chord between two points on a circle
                angle = 2 * np.pi * covariate.values / periods[covariate.column.name]
                return dcov.vector_variable(
                    np.column_stack([np.cos(angle), np.sin(angle)]), exact_rows
                )
            if covariate.column.kind == "multivariate":
                return dcov.vector_variable(standardize(covariate.values), exact_rows)
            return covariate_variable(covariate, exact_rows)

        self.tiles = thread_map(sort, dcov.column_blocks(n, len(self.scalars)), self.n_jobs)
        self.variables = thread_map(measure, [covariates[k] for k in self.others], self.n_jobs)

    def dcor(self, residuals: Array, wanted: Mask) -> Array:
        """The correlation of each `wanted` candidate with the residuals, and NaN for the rest."""
        target = dcov.vector_variable(residuals, _RESIDUAL_ROWS)
        correlations = np.empty(self.count)
        by_tile = thread_map(lambda tile: tile.dcor(target), self.tiles, self.n_jobs)
        correlations[self.scalars] = np.concatenate([np.empty(0), *by_tile])
        live = np.flatnonzero(wanted[self.others])
        correlations[self.others[live]] = thread_map(
            lambda k: dcov.dcor(self.variables[k], target), live.tolist(), self.n_jobs
        )
        return np.where(wanted, correlations, np.nan)
