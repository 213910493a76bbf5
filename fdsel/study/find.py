"""The study design of plain arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.response import Response, check_lengths, group_codes
from fdsel.numerics.arrays import Array, Indices, code_means, spread_rows, standardize
from fdsel.numerics.folds import duplicate_codes, merge_codes
from fdsel.study.design import TIMES, StudyDesign
from fdsel.study.evidence import Levels
from fdsel.study.labels import (
    MOST_SCANS,
    agreement,
    read_groups,
    read_names,
    scatter_within,
    split_by,
)
from fdsel.study.replicates import FEWEST_COLUMNS, clump_codes, replicate_codes
from fdsel.study.series import drifts_within, likeness, memory, plateaus, time_order

Labels = ArrayLike | StudyDesign | None
FEW_COPIES = 0.2  # of the rows
_JUMPS, _CLUMPS = "jumps between rows", "close spectra with similar references"
# The references' deviation within clumps of spectra, over that of all. Above the second, a sample
# tells little of its clump's other references, so folds may part them.
_SAME_REFERENCE, _SHARED_REFERENCE = 0.1, 0.7


def _per_row(data: ArrayLike, n: int, what: str) -> Array:
    values = np.asarray(data)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1:
        raise ValueError(f"{what} must hold one value per row of X, but has shape {values.shape}.")
    check_lengths(n, len(values), what)
    return values


def _levels(y: Response) -> Levels:
    if y.values.ndim == 1:
        levels = Levels.of(y.values, y.classes is not None)
    else:
        levels = Levels.of(np.unique(y.values, axis=0, return_inverse=True)[1].ravel(), False)
    # Two values are classes in all but name.
    return levels if len(levels.sizes) > 2 else Levels(levels.codes, levels.sizes, True)


def _ranks(values: Array, levels: Levels) -> tuple[Array, bool]:
    """The rows ranked by what they hold, and whether one column alone tells them all apart."""
    if values.size and len(np.unique(values[:, -1])) == len(values):
        return np.argsort(np.argsort(values[:, -1])), True
    keys = values[:, spread_rows(values.shape[1], 8)]
    return np.argsort(np.lexsort([levels.codes, *keys.T])), False


def _duplicates(values: Array, levels: Levels) -> Indices | None:
    """A code per distinct row; None if a few factors or codes repeat rows by design."""
    n, p = values.shape
    if not p:
        return None
    codes = duplicate_codes(values[:, spread_rows(p, 8)])
    if (suspects := np.bincount(codes)[codes] > 1).any():
        codes[suspects] = n + duplicate_codes(values[suspects])
    codes = pd.factorize(codes)[0]
    count = codes.max() + 1
    if count == n:
        return codes
    few, one_reference = count <= min(n / 4, 20), agreement(codes, levels) >= 0.5
    if p < FEWEST_COLUMNS:
        by_design = few or not one_reference
    else:
        by_design = count < max(2, min(n / 2, 5)) or (few and not one_reference)
    return None if by_design else codes


def _twins(distinct: Indices | None, samples: Indices, levels: Levels) -> Indices | None:
    """A few copies of rows are accidents. Many are meant as weights, as after resampling."""
    if distinct is None or distinct.max() + 1 >= (1 - FEW_COPIES) * len(distinct):
        return None
    codes = split_by(split_by(distinct, samples), levels.codes)
    return pd.factorize(codes)[0] if codes.max() + 1 < len(codes) else None


def _share_within(y: Response, samples: Indices, clumps: Indices) -> float:
    """Of the variance of the samples' references, the share within clumps; for the worst column."""
    firsts = np.unique(samples, return_index=True)[1]
    columns, codes = standardize(y.columns()[firsts]), pd.factorize(clumps[firsts])[0]
    return max(scatter_within(column[:, None], codes) for column in columns.T)


def _runs_within(order: Indices, batches: Indices) -> bool:
    """Whether time varies more within the batches than between them, as subjects' visits do."""
    return bool(np.var(order - code_means(order, batches)[batches]) > np.var(order) / 2)


def _with_order(
    design: StudyDesign, values: Array, y: Response, time: ArrayLike | None, series: bool | None
) -> StudyDesign:
    """`design`, with the order that `time` gives or the rows show."""
    order, source = design.units, "the order of the rows"
    if time is not None:
        if series is False:
            raise ValueError("time names an order, but series=False denies one. Give only one.")
        order, source = time_order(_per_row(time, len(values), "time")), TIMES
        if design.batches is not None and _runs_within(order, design.batches):
            return replace(design, drift=order, order_from=source)
    elif series is False:
        return design
    elif not series:
        if not (alike := likeness(values, y, order)).is_series:
            drifts = design.independent and alike.misleads_tests
            if design.batches is not None and design.batches_from != _JUMPS:
                drifts = drifts_within(values, y, design.samples, design.batches)
            return replace(design, drift=design.samples) if drifts else design
        if design.independent and (stretches := plateaus(values, order)) is not None:
            design = replace(design, batches=stretches, batches_from=_JUMPS)
            return _with_order(design, values, y, None, None)
    return replace(design, order=order, gap=memory(y, order), order_from=source)


def find_design(
    values: Array,
    y: Response,
    groups: Labels = None,
    *,
    names: ArrayLike | None = None,
    time: ArrayLike | None = None,
    replicates: bool = True,
    series: bool | None = None,
) -> StudyDesign:
    """The design of `values` (n, p; p may be 0). The options are those of `study_design`."""
    n = len(y.values)
    if isinstance(groups, StudyDesign):
        check_lengths(n, len(groups), "groups")
        if time is not None:
            raise ValueError("A StudyDesign already fixes the order. Give time to study_design.")
        return groups
    levels = _levels(y := y.filled())
    ranks, all_differ = _ranks(values, levels)
    distinct = np.arange(n) if all_differ else _duplicates(values, levels)
    samples = np.arange(n) if distinct is None else distinct
    sources = ["duplicate spectra"] if samples.max() + 1 < n else []

    def add(merged: Indices, source: str) -> Indices:
        if merged.max() < samples.max():
            sources.append(source)
        return merged

    given, labelled, batches = group_codes(groups, n), None, None
    batches_from = "their names" if given is None else "the groups given"
    if given is not None:
        labelled, batches = read_groups(values, given, levels, y)
        samples = add(merge_codes(samples, labelled), "the groups given")
    if replicates and labelled is None:
        if names is not None:
            named, lots = read_names(values, _per_row(names, n, "names"), levels, y)
            samples = add(merge_codes(samples, named), "their names")
            batches = lots if given is None else batches
        if distinct is not None:
            close = replicate_codes(values, replace(levels, batches=batches), samples, ranks)
            samples = add(close, "close spectra with one reference")
            if not levels.classes and (clumps := clump_codes(values, samples, ranks)) is not None:
                share, size = _share_within(y, samples, clumps), np.median(np.bincount(clumps))
                if share <= _SAME_REFERENCE**2 and size <= MOST_SCANS:
                    samples = add(clumps, "close spectra with nearly one reference")
                elif share <= _SHARED_REFERENCE**2 and batches is None:
                    batches, batches_from = pd.factorize(clumps)[0], _CLUMPS
    copies, bounds = None, given if given is not None else batches
    if bounds is not None and (inside := split_by(samples, bounds)).max() > samples.max():
        copies, samples = pd.factorize(samples)[0], inside
    if samples is not distinct:  # those are numbered in order of appearance already
        samples = pd.factorize(samples)[0]
    if batches is not None and not batches.any():
        batches = None  # one batch sets no row apart from another
    design = StudyDesign(
        samples,
        batches,
        copies=copies,
        ranks=ranks,
        response=y,
        twins=_twins(distinct, samples, levels),
        samples_from=" and ".join(sources),
        batches_from=batches_from,
    )
    return _with_order(design, values, y, time, series)
