"""Mixed covariates and their response, as the samples that a model learns from."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.covariates import (
    Covariate,
    has_names,
    named_columns,
    read_covariate,
    same_length,
)
from fdsel.curves.labels import near_matches
from fdsel.curves.options import check_range
from fdsel.curves.response import Response, check_samples, group_means
from fdsel.curves.types import Data, Groups, Target
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.folds import duplicate_codes
from fdsel.outliers.rule import NO_OUTLIERS, Outliers, set_aside
from fdsel.prediction.filling import Filling, fill_covariate
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.study.labels import split_by
from fdsel.study.rows import row_names
from fdsel.study.samples import Samples, as_clusters, take_samples
from fdsel.study.weights import drop_weightless

_MOST_LEVELS = 100  # a column of names must not make the search for outliers cubic in the rows


class TrainingTable(NamedTuple):
    """`covariates` and `samples` are per sample; `scans` and `observed` have the `rows` of X.

    `fillings` stand in for missing values, where a covariate may have any.
    """

    covariates: list[Covariate]
    samples: Samples[Array]
    scans: list[Covariate]
    observed: Response
    names: tuple[Hashable, ...]
    named: bool
    rows: Array
    fillings: list[Filling | None]
    outliers: Outliers

    @property
    def response(self) -> Response:
        """Per sample."""
        return self.samples.response

    def check_names(self, option: str, names: Collection[Hashable]) -> None:
        """Refuse an option that names a column which is not there."""
        if isinstance(names, str):
            raise TypeError(f"{option} must be a list of column names: write [{names!r}].")
        for name in names:
            if name not in self.names:
                hint = near_matches(name, self.names)
                raise ValueError(f"{option} names {name!r}, which is not a column of X. {hint}")

    def check_periods(self, periods: Mapping[Hashable, float]) -> None:
        """Refuse a period that is not positive, or not of a number."""
        self.check_names("periods", periods)
        for column in (c.column for c in self.covariates if c.column.name in periods):
            check_range(f"The period of {column.name!r}", periods[column.name], 1e-300)
            if column.kind != "scalar":
                raise ValueError(f"periods names {column.name!r}, which is not a numeric column.")


def _as_numbers(covariate: Covariate) -> Array:
    if covariate.column.kind == "factor":
        return np.unique(covariate.values, return_inverse=True)[1][:, None].astype(np.float64)
    return covariate.values.reshape(len(covariate.values), -1)


def _as_regressors(covariate: Covariate) -> Array:
    """The numbers; or for a factor, the indicators of its commonest levels."""
    values = _as_numbers(covariate)
    if covariate.column.kind != "factor":
        return values
    common = np.argsort(-np.bincount(values[:, 0].astype(np.intp)), kind="stable")[:_MOST_LEVELS]
    return (values == common).astype(np.float64)


def _main_values(scans: list[Covariate]) -> Array:
    curves = [c.values for c in scans if c.column.kind == "curve"]
    return curves[0] if curves else standardize(np.hstack([_as_numbers(c) for c in scans]))


def _table_design(
    X: Data, scans: list[Covariate], response: Response, groups: Groups
) -> StudyDesign:
    """Scans of one sample are averaged only where their other covariates agree."""
    design = find_design(_main_values(scans), response, groups, names=row_names(X, None))
    if design.replicates is not None:
        fixed = [_as_numbers(c) for c in scans if c.column.kind == "factor"]
        by_reference = split_by(design.samples, duplicate_codes(response.columns()))
        if len(np.unique(by_reference)) > design.n_samples:  # any covariate may be why they differ
            fixed = [_as_numbers(c) for c in scans if c.column.kind != "curve"]
        finer = split_by(design.samples, duplicate_codes(np.hstack(fixed))) if fixed else None
        if finer is not None and finer.max() + 1 > design.n_samples:
            design = as_clusters(design, finer)
    if design.twins is not None:  # they were found on the first curve alone
        rows = standardize(np.hstack([_as_numbers(c) for c in scans])).round(9) + 0.0
        twins = split_by(split_by(design.twins, design.samples), duplicate_codes(rows))
        design = replace(design, twins=pd.factorize(twins)[0])
    return design


def _filled(covariate: Covariate) -> tuple[Covariate, Filling | None]:
    """A column without any value becomes a constant, as a fold may hold none of its few."""
    if covariate.values.ndim > 1:
        return covariate, None
    if covariate.missing.all():
        return replace(covariate, values=np.zeros(len(covariate.values))), None
    return fill_covariate(covariate)


def _per_sample(covariate: Covariate, samples: Samples[Array]) -> Covariate:
    codes, weights = samples.averaged, samples.scans.weights
    if codes is None or weights is None or covariate.column.kind == "factor":
        return covariate.per_group(codes)
    return replace(covariate, values=group_means(covariate.values, codes, weights))


def read_training_table(
    given: tuple[Data, Target, Groups, ArrayLike | None],
    read_response: Callable[[Target, int], Response],
    min_samples: int,
    owner: str,
    skip: Collection[Hashable] = (),
    *,
    robust: bool,
    holes: bool = False,
) -> TrainingTable:
    """Validate what was `given` to `fit`. With `holes`, scalars and labels may be missing."""
    (X, y, groups, kept), weights = drop_weightless(*given)
    table = named_columns(X)
    read = same_length(
        read_covariate(name, x, holes=holes) for name, x in table.items() if name not in skip
    )
    if not read:
        raise ValueError("Every column of X is excluded. Leave at least one.")
    n = len(read[0].values)
    if kept is None:  # where weights of 0 dropped rows, the checks of y give the better message
        check_samples(n, min_samples, owner)
    observed = read_response(y, n)
    rough = [_filled(c)[0] if c.values.ndim == 1 and c.missing.any() else c for c in read]
    design = _table_design(X, rough, observed, groups)
    rows, design = (design if weights is None else design.weighted(weights)).distinct()
    numbers, outliers = np.arange(n) if kept is None else kept, NO_OUTLIERS
    if robust:
        curves = [c.values[rows] for c in rough if c.column.kind == "curve"]
        columns = [_as_regressors(c)[rows] for c in rough if c.column.kind != "curve"]
        given_rows = (observed.take(rows), design, numbers[rows])
        sound, outliers = set_aside(curves, columns, *given_rows, min_samples)
        rows, design = rows[sound], design.take(sound) if len(outliers.rows) else design
    if len(rows) < n:
        read, observed = [replace(c, values=c.values[rows]) for c in read], observed.take(rows)
    pairs = [_filled(c) if holes else (c, None) for c in read]
    scans, fillings = [c for c, _ in pairs], [filling for _, filling in pairs]
    samples = take_samples(_main_values(scans), observed, design, min_samples, owner)
    covariates, names = [_per_sample(c, samples) for c in scans], tuple(table)
    tables = (covariates, samples, scans, observed)
    return TrainingTable(*tables, names, has_names(X), numbers[rows], fillings, outliers)
