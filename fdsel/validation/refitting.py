"""Fitting copies of any estimator on subsets of the rows, on threads or through joblib."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone

from fdsel.curves.convert import take_rows
from fdsel.curves.progress import progress_bar
from fdsel.curves.read import Curves, kind_of, read_curves
from fdsel.curves.response import Response, TooFewSamples
from fdsel.estimator.nested import curve_option
from fdsel.estimator.routing import fit_with_groups
from fdsel.numerics.arrays import Array, Indices, varies
from fdsel.numerics.threads import single_blas
from fdsel.outliers.rule import TooManyOutliers, describe
from fdsel.prediction.reading import read_inputs
from fdsel.preprocessing.resample import Resample
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels, find_design
from fdsel.study.rows import Predictors, main_column, main_curves, row_names, row_values

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sample:
    """X as given, with its `main_curves`, its response, its rows' names and its design."""

    X: Predictors
    curves: Curves | None
    response: Response
    names: ArrayLike | None
    design: StudyDesign

    @classmethod
    def read(
        cls,
        model: BaseEstimator,
        X: Predictors,
        y: ArrayLike,
        read_response: Callable[[ArrayLike, int], Response],
        groups: Labels,
        *,
        names: ArrayLike | None,
        time: ArrayLike | None,
        weights: Array | None = None,
    ) -> "Sample":
        """A bare array is on the model's axis."""
        curves = main_curves(X, curve_option(model, "argvals", first_only=True))
        values = row_values(X, curves)
        response = read_response(y, len(values))
        names = row_names(X, curves) if names is None else names
        design = find_design(values, response, groups, names=names, time=time)
        return cls(
            X, curves, response, names, design if weights is None else design.weighted(weights)
        )

    def curves_of(self, new: Predictors) -> Curves | None:
        """The same curves in other rows."""
        if self.curves is None:
            return None
        if (curves := main_curves(new, fitted=self.curves.layout)) is None:
            raise ValueError("The test set has no curves. Give it the same columns as X.")
        return curves

    def for_baseline(self, train: Indices, new: Predictors) -> tuple[Array, Array]:
        """The main curves of the `train` rows and of `new`, filled from the former alone."""
        if self.curves is None:
            raise ValueError("X has no curves for PLS to run on.")
        layout, pair = self.curves.layout, (main_column(take_rows(self.X, train)), main_column(new))
        with suppress(ValueError, TypeError):  # complete curves on the grid need no filling
            ours, other = (read_curves(x, fitted=layout, strict=False).values for x in pair)
            return ours, other
        bare = kind_of(pair[0]) == "array" and np.shape(pair[0])[1:] == layout.axis.shape
        filler = Resample(grid=layout.axis, argvals=layout.input_axis if bare else None)
        recipe = filler.fit(pair[0], groups=self.design.take(train)).recipe_
        ours, other = (read_inputs(recipe, x, "PLS").tables()[0] for x in pair)
        return ours, other

    def fit_copy(self, model: BaseEstimator, y: ArrayLike, rows: Indices) -> BaseEstimator:
        """A clone of `model`, fitted on `rows`."""
        X, design = take_rows(self.X, rows), replace(self.design.take(rows), refit=True)
        try:
            return fit_with_groups(clone(model), X, take_rows(y, rows), design)
        except TooManyOutliers as error:
            outliers = error.outliers._replace(rows=rows[error.outliers.rows])
            if len(rows) == len(self.design):
                raise
            raise TooManyOutliers(
                f"With {len(self.design) - len(rows)} rows held out, too many of the others look "
                f"wrong to go on: row {describe(outliers.rows.tolist(), outliers.reasons)}. "
                "Correct or remove them, or fit them with robust=False (--keep-all).",
                outliers,
            ) from error
        except TooFewSamples as error:
            if len(rows) == len(self.design):
                raise
            raise ValueError(
                f"{error} That is with {len(rows)} of the {len(self.design)} rows, as the others "
                "are held out. Add samples, or hold out fewer at a time."
            ) from error
        except ValueError as error:
            if len(rows) == len(self.design) or self._each_varies(rows):
                raise
            raise ValueError(
                f"{error} That is so only in {len(rows)} of the {len(self.design)} rows, as the "
                f"others are held out ({self.design.describe()}). Measure that response or class "
                "in more samples or batches."
            ) from error

    def _each_varies(self, rows: Indices) -> bool:
        return all(
            len(rows_known) and varies(y.values)
            for rows_known, y in self.response.take(rows).each()
        )


def _in_worker(config: dict[str, object], work: Callable[..., Result], *job: object) -> Result:
    with config_context(**config), single_blas():
        return work(*job)


def run_jobs(
    work: Callable[..., Result],
    jobs: Sequence[tuple],
    n_jobs: int | None,
    progress: bool | None,
    label: str,
) -> list[Result]:
    """`work(*job)` for each job, on the active joblib backend, with the caller's sklearn config."""
    results, config = [], get_config()
    with single_blas(), progress_bar(progress, len(jobs), label) as bar:
        for result in Parallel(n_jobs, return_as="generator")(
            delayed(_in_worker)(config, work, *job) for job in jobs
        ):
            results.append(result)
            bar.update()
    return results
