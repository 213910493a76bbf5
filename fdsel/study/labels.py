"""What names and group labels say: one sample, or a batch of different ones."""

import re

import numpy as np
import pandas as pd

from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, beyond, standardize
from fdsel.study.evidence import Levels
from fdsel.study.neighbours import band_means, views

_FEWEST_NAMES = 5
MOST_SCANS = 12  # a larger group of one class or clump is a batch, however alike its rows
_AGREEMENT = 0.8
_EXTENSION = re.compile(r"\.(csv|txt|spc|spa|sp|dx|jdx|asd|sed|sig|dpt|dat|asc|prn)$", re.I)
_SCAN_MARK = re.compile(
    r"""( [\s_.\#-]* (replicate|repeat|repack|rep|scan) [\s_.\#-]* (\d+|[a-z])
        | [\s_.\#-]+ (r?\d{1,5}|[a-z])
        | (?<=\d) (r\d{1,2}|[a-z])
        | \s* \( (\d{1,2}|[a-z]) \) )$""",
    re.I | re.X,
)


def split_by(first: Indices, second: Indices) -> Indices:
    """Codes under which rows go together only if they do under both codings."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def agreement(groups: Indices, levels: Levels) -> float:
    """The share of the groups with several rows whose rows all have one reference."""
    firsts = np.unique(split_by(groups, levels.codes), return_index=True)[1]
    several = np.bincount(groups) > 1
    return float(np.mean(np.bincount(groups[firsts])[several] == 1)) if several.any() else 0.0


def scatter_within(points: Array, groups: Indices) -> float:
    """The variance of the rows about the means of their groups, summed over the columns."""
    residuals = points - group_means(points, groups)[groups]
    return float(np.vdot(residuals, residuals)) / max(1, len(groups) - groups.max() - 1)


def _closeness(values: Array, groups: Indices, y: Response | None = None) -> float:
    """The variance within groups over all that y does not explain: near 1 for different samples."""
    if not values.shape[1]:
        return 1.0
    known = np.column_stack(
        [np.ones(len(groups)), *([] if y is None else [standardize(y.columns())])]
    )
    basis, singular, _ = np.linalg.svd(known, full_matrices=False)
    basis, ratios = basis[:, singular > 1e-9 * singular[0]], []
    for points in views(band_means(values)):
        rest = beyond(points, basis)
        unexplained = float(np.vdot(rest, rest)) / max(1, len(groups) - basis.shape[1])
        ratios.append((scatter_within(points, groups) + 1e-12) / (unexplained + 1e-12))
    return min(ratios)


def are_samples(values: Array, groups: Indices, levels: Levels, y: Response) -> bool:
    """Whether groups, each with one reference, are single samples, so that they may be averaged.

    Different samples can share a dose or a class. So the rows of a group must be much more alike
    than their reference alone would make them; and for classes, the groups small and many.
    """
    count, size = groups.max() + 1, np.median(np.bincount(groups))
    if levels.classes and (size > MOST_SCANS or count < max(8, 2 * len(levels.sizes))):
        return False
    # Two or three rows are seldom a batch, so they need not be as alike.
    return count == len(groups) or _closeness(values, groups, y) < (0.6 if size <= 3 else 0.2)


def _are_scans(values: Array, groups: Indices) -> bool:
    """Whether small groups are far more alike than the rows at large, whatever their references."""
    sizes = np.bincount(groups)
    return bool(1 < np.median(sizes) <= MOST_SCANS and _closeness(values, groups) < 0.2)


def read_groups(
    values: Array, groups: Indices, levels: Levels, y: Response
) -> tuple[Array | None, Array | None]:
    """The samples and the batches that given groups stand for."""
    share, parts = agreement(groups, levels), split_by(groups, levels.codes)
    if share < _AGREEMENT or not are_samples(values, parts, levels, y):
        return None, groups
    return parts, (None if share == 1 else groups)  # one odd reference spoils only its own group


def _stems(names: list[str]) -> list[str]:
    return [_SCAN_MARK.sub("", name) or name for name in names]


def _codes(names: list[str]) -> Indices:
    """A row without a name is like no other."""
    return pd.factorize(np.array([name or k for k, name in enumerate(names)], object))[0]


def read_names(
    values: Array, names: Array, levels: Levels, y: Response
) -> tuple[Array | None, Array | None]:
    """The samples and the batches that repeated names, or their stems, stand for."""
    text = [
        "" if missing else _EXTENSION.sub("", str(name).strip())
        for name, missing in zip(names, pd.isna(names), strict=True)
    ]
    whole, stems = _codes(text), _stems(text)
    samples = batches = None
    if _FEWEST_NAMES <= whole.max() + 1 < len(whole):
        samples, batches = read_groups(values, whole, levels, y)
        if levels.classes and whole.max() < len(levels.sizes) and agreement(whole, levels) == 1:
            batches = None  # the names are only the classes
    for codes in (_codes(stems), _codes(_stems(stems))):
        if codes.max() + 1 < _FEWEST_NAMES:
            break
        if agreement(codes, levels) < _AGREEMENT:
            if samples is None and batches is None and _are_scans(values, codes):
                batches = codes  # each scan has a reference of its own, so none is averaged
            break
        parts = split_by(codes, levels.codes)
        few_levels = levels.classes or len(levels.sizes) < 8
        if few_levels and parts.max() + 1 < 2 * len(levels.sizes):
            break  # such as "oak_1", "oak_2": the stem is the class or the dose
        if not are_samples(values, parts, levels, y):
            return samples, codes
        samples = parts
    return samples, batches
