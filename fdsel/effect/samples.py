"""From the arguments of `effect_test` to one row for each sample."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.covariates import Covariate, has_names, level_text, named_columns
from fdsel.curves.gridding import read_gridded, roughly_filled
from fdsel.curves.labels import near_matches
from fdsel.curves.layout import Layout
from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import Curves, kind_of, read_layout
from fdsel.curves.response import check_samples, group_means
from fdsel.curves.types import Argvals, CurvesLike, Data
from fdsel.dependence.variables import as_response
from fdsel.numerics.arrays import Array
from fdsel.numerics.folds import duplicate_codes
from fdsel.study.adjusting import adjusting_columns, row_covariate
from fdsel.study.design import StudyDesign
from fdsel.study.find import FEW_COPIES, Labels
from fdsel.study.labels import split_by
from fdsel.study.samples import as_clusters, design_of

MIN_SAMPLES = 6


@dataclass(frozen=True)
class EffectSamples:
    """The means of each sample's replicates.

    Attributes:
        values: The curves, with NaN in their holes.
        tested: The number, or an indicator for each level of the factor but the first.
        contrasts: For a factor, what each of those columns compares.
        known: The columns to adjust for, after a column of ones.
        design: That of the rows given.
    """

    values: Array
    layout: Layout
    tested: Array
    contrasts: tuple[str, ...]
    known: Array
    design: StudyDesign


def _columns(table: Data, names: Sequence[Hashable]) -> dict[Hashable, Any]:
    if not has_names(table):
        raise TypeError(f"table must be a DataFrame or a dict, but is a {type(table).__name__}.")
    columns = named_columns(table)
    for name in names:
        if name not in columns:
            raise ValueError(f"table has no column {name!r}. {near_matches(name, list(columns))}")
    return {name: columns[name] for name in names}


def _tested(covariate: Covariate, given: object) -> tuple[Array, tuple[str, ...]]:
    """A factor's levels are compared with the first: in a categorical's order, or else sorted."""
    name, values = covariate.column.name, covariate.values
    if values.ndim > 1:
        raise ValueError(f"Column {name!r} has several values a row. Test one number or factor.")
    if not covariate.varies:
        raise ValueError(f"Column {name!r} is constant, so it can have no effect. Test another.")
    if covariate.column.kind == "scalar":
        return values[:, None], ()
    levels = np.unique(values).tolist()
    if isinstance(dtype := getattr(given, "dtype", None), pd.CategoricalDtype):
        levels = [level for level in map(level_text, dtype.categories) if level in levels]
    indicators = (values[:, None] == levels[1:]).astype(np.float64)
    return indicators, tuple(f"{level} - {levels[0]}" for level in levels[1:])


def _unexplained(values: Array, known: Array) -> Array:
    """The curves less the known covariates' effects, which would hide a drift. Copies stay such."""
    distinct, codes = np.unique(known, axis=0, return_inverse=True)
    return values - (distinct[:, 1:] @ (np.linalg.pinv(known)[1:] @ values))[codes.ravel()]


def _divided(design: StudyDesign, covariates: Array, named: bool) -> StudyDesign:
    """Rows whose covariates differ are no replicates. Unless they are a few, they are a batch."""
    finer = split_by(design.samples, duplicate_codes(covariates))
    design = replace(design, weights=None, twins=None)
    if (count := finer.max() + 1) == design.n_samples:
        return design
    if not named and design.n_samples >= (1 - FEW_COPIES) * count:
        return replace(design, samples=finer)
    source = design.samples_from if design.batches is None else design.batches_from
    return replace(as_clusters(design, finer), batches_from=source)


def read_samples(
    curves: CurvesLike,
    table: Data,
    of: Hashable,
    adjust: Sequence[Hashable],
    groups: Labels | str,
    argvals: Argvals,
) -> EffectSamples:
    """Check the arguments, find the study design, and average the replicates."""
    if of in adjust:
        raise ValueError(f"{of!r} is the covariate to test. Take it out of adjust (--adjust).")
    if kind_of(curves) == "frame":
        read_layout(curves, argvals)  # refuses columns that are no points of an axis
    gridded = read_gridded(curves, argvals)
    values, n, given = gridded.values, len(gridded.values), _columns(table, [of])[of]
    tested, contrasts = _tested(covariate := row_covariate(curves, n, of, given), given)
    known = np.hstack([np.ones((n, 1)), adjusting_columns(curves, n, _columns(table, adjust))])
    if isinstance(groups, str):
        groups = _columns(table, [groups])[groups]
    seen, (labels,) = ~np.isnan(values), in_rows_of(curves, groups=groups)
    left = _unexplained(values if seen.all() else roughly_filled(curves, argvals).values, known)
    response = as_response(covariate)
    design = design_of(Curves(left, gridded.layout, gridded.samples), response, labels)
    design = _divided(design, np.hstack([tested, known]), labels is not None)
    check_samples(design.n_samples, MIN_SAMPLES, "effect_test", codes := design.replicates)
    if codes is not None:
        firsts = np.unique(codes, return_index=True)[1]
        shares = group_means(seen.astype(np.float64), codes)
        values = group_means(np.nan_to_num(values), codes) / np.where(shares > 1e-9, shares, np.nan)
        tested, known = tested[firsts], known[firsts]
    return EffectSamples(values, gridded.layout, tested, contrasts, known, design)
