"""Fitting copies of any estimator on subsets of the rows, on threads or through joblib."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fdsel.curves.covariates import covariate_kind, is_mixed, named_columns
from fdsel.curves.layout import Layout
from fdsel.curves.progress import progress_bar
from fdsel.curves.read import (
    Curves,
    as_floats,
    axis_dimension,
    kind_of,
    read_curves,
    unwrap,
)
from fdsel.curves.response import group_codes
from fdsel.numerics.arrays import Array
from fdsel.numerics.folds import duplicate_codes, merge_codes
from fdsel.numerics.threads import single_blas


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of X, in its own type."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, Mapping):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if kind_of(X) == "xarray":
        along = axis_dimension(X) if X.ndim > 1 else None
        return X.isel({next(name for name in X.dims if name != along): rows})
    return (np.asarray(X) if isinstance(X, list | tuple) else X)[rows]


def main_curves(X: Any, argvals: Any = None, fitted: Layout | None = None) -> Curves | None:
    """X as curves; for mixed covariates, their first functional column, if they have one."""
    if is_mixed(X):
        functional = (
            column
            for _, column in named_columns(X).items()
            if covariate_kind(unwrap(column)) == "curve"
        )
        if (X := next(functional, None)) is None:
            return None
    return read_curves(X, argvals, fitted=fitted, strict=False)


@dataclass(frozen=True)
class Sample:
    """X as given, its `main_curves`, and the rows that belong together."""

    X: Any
    curves: Curves | None
    units: Array
    grouped: bool

    @classmethod
    def read(cls, X: Any, groups: Any, model: Any = None) -> "Sample":
        """Replicates and exact duplicates share a unit. A bare array is on the model's axis."""
        first = model[0] if isinstance(model, Pipeline) else model
        curves = main_curves(X, getattr(first, "argvals", None))
        if curves is None:
            copies = duplicate_codes(
                np.column_stack([_as_numbers(x) for _, x in named_columns(X).items()])
            )
        else:
            copies = duplicate_codes(curves.values)
        discrete = curves is None or (curves.values[:100] % 1 == 0).all()
        if discrete and copies.max() + 1 < min(len(copies) / 4, 20):
            copies = np.arange(len(copies))  # a few factors or codes repeat rows by design
        codes = group_codes(groups, len(copies))
        # Numbering by first appearance keeps the folds the same in any units.
        return cls(X, curves, pd.factorize(merge_codes(copies, codes))[0], codes is not None)

    def spectra_of(self, new: Any) -> Array:
        """The values of the same curves in other rows."""
        curves = main_curves(new, fitted=self.curves.layout if self.curves else None)
        if curves is None:
            raise ValueError("The test set has no curves. Give it the same columns as X.")
        return curves.values

    def fit_copy(self, model: Any, y: Any, rows: Array) -> Any:
        """A clone of `model`, fitted on `rows`."""
        return _fit(
            clone(model),
            take_rows(self.X, rows),
            take_rows(y, rows),
            self.units[rows],
            self.grouped,
        )


def _as_numbers(column: Any) -> Array:
    if np.ndim(column) > 1:
        return as_floats(column)
    return pd.factorize(np.asarray(column))[0].astype(np.float64)


def _fit(model: Any, X: Any, y: Any, units: Any, grouped: bool) -> Any:
    return model.fit(X, y, **dict.fromkeys(_group_options(model, grouped, units), units))


def fit_with_groups(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """Fit, with `groups` reaching every step that takes them."""
    return model.fit(X, y) if groups is None else _fit(model, X, y, groups, True)


def _group_options(step: Any, grouped: bool, units: Array) -> list[str]:
    """The names under which `step.fit` takes groups. Inner folds are made to respect them."""
    if isinstance(step, Pipeline):
        return [
            f"{name}__{key}"
            for name, inner in step.steps
            for key in _group_options(inner, grouped, units)
        ]
    if hasattr(step, "cv") and hasattr(step, "refit") and hasattr(step, "estimator"):  # a search
        count = len(np.unique(units))
        if count < len(units) and isinstance(step.cv, int | None):
            splitter = StratifiedGroupKFold if is_classifier(step) else GroupKFold
            step.set_params(cv=splitter(min(step.cv or 5, count)))
        return ["groups"] * ("Group" in type(step.cv).__name__)
    return ["groups"] * (grouped and hasattr(step, "fit") and has_fit_parameter(step, "groups"))


def _quietly(work: Callable[..., Any], *arguments: Any) -> Any:
    with warnings.catch_warnings(), single_blas():
        warnings.filterwarnings("ignore", "No (point|covariate|features|direction)")
        return work(*arguments)


def run_jobs(
    work: Callable[..., Any],
    jobs: Sequence[tuple],
    n_jobs: int | None,
    progress: bool | None,
    label: str,
) -> list[Any]:
    """`work(*job)` for each job, through whichever joblib backend is active."""
    results = []
    with progress_bar(progress, len(jobs), label) as bar:
        for result in Parallel(n_jobs, return_as="generator")(
            delayed(_quietly)(work, *job) for job in jobs
        ):
            results.append(result)
            bar.update()
    return results
