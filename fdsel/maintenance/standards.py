"""The standards that a transfer can learn from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.response import group_codes
from fdsel.maintenance import outliers
from fdsel.maintenance.batch import Batch, response_names
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.drift import drift_tests
from fdsel.maintenance.expected import expected_by_response
from fdsel.maintenance.referenced import on_old_axis, roughly_corrected
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.folds import merge_codes
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels

_FEWEST = 3
_FOREIGN = 1.5


class Standards(NamedTuple):
    """The `new` instrument's rows, a code for their `samples`, and what was noticed in them."""

    new: Batch
    samples: Array
    cautions: list[str]


def _require_enough(samples: Indices, what: str) -> None:
    if (count := len(np.unique(samples))) < _FEWEST:
        raise ValueError(
            f"A transfer needs at least {_FEWEST} different {what}, to tell how good it is; got "
            f"{count}. Ten that span the range are best: see fdsel.choose_samples."
        )


def _samples(batch: Batch, references: Array | None, groups: Labels) -> Indices:
    """Here a shared name or group is one standard, and never a batch."""
    samples = batch.design(references, groups).samples
    if groups is not None and not isinstance(groups, StudyDesign):
        samples = merge_codes(samples, group_codes(groups, len(batch)))
    elif references is None and batch.names is not None and not pd.isna(batch.names).any():
        named = merge_codes(samples, group_codes(batch.names, len(batch)))
        samples = named if named.max() + 1 >= _FEWEST else samples
    _require_enough(samples, "standards")
    return pd.factorize(samples)[0]


def _without(outlying: Mask, new: Batch, samples: Indices, why: str) -> tuple[Array, Standards]:
    if samples.max() + 1 < outliers.FEWEST:  # too few to outvote a sample, but not one of its scans
        outlying = outlying & np.isin(samples, samples[~outlying])
    rows = np.flatnonzero(~outlying)
    _require_enough(samples[rows], "sound standards")
    names = list_some(new.labels[outlying].tolist())
    lines = [f"Left out the standard(s) {names}: {why}"] if outlying.any() else []
    return rows, Standards(new.take(rows), pd.factorize(samples[rows])[0], lines)


def _remoteness(batch: Batch, samples: Indices) -> float:
    """How far the rows are from the calibration set, as a multiple of what a sound batch can be."""
    findings = drift_tests(batch, StudyDesign(samples), 0.05)
    return max((x.value / x.high for x in findings if x.test.startswith("shift")), default=0.0)


def _foreign_source(
    old: Batch, new: Batch, channels: Mapping[int, Channels], samples: Array
) -> Iterator[str]:
    """The transfer leads to the source's instrument, which must therefore be the model's."""
    if (remoteness := _remoteness(old, samples)) <= _FOREIGN:
        return
    cause = "The source's spectra are far from the model's calibration set"
    remedy = (
        "The source must come from the instrument that this model reads, which for a transferred "
        "model is the last one that it was moved to."
    )
    if _remoteness(on_old_axis(old.recipe, new, channels), samples) < min(1, remoteness / 3):
        raise ValueError(f"{cause}, but the standards are not. Are the two exchanged? {remedy}")
    yield f"{cause}. {remedy}"


def paired_standards(
    old: Batch, new: Batch, channels: Mapping[int, Channels], groups: Labels
) -> tuple[Batch, Standards]:
    """The rows that both instruments saw alike. `old` has a row for each of `new`."""
    samples = _samples(replace(old, labels=new.labels), None, groups)
    lines = list(_foreign_source(old, new, channels, samples))
    why = "their two scans disagree far more than the others'. Verify the labels, or scan again."
    outlying = outliers.outlying_pairs(
        old, new, channels, expected_by_response(old.recipe, old.features)
    )
    rows, left_out = _without(outlying, new, samples, why)
    outliers.require_same_order(old := old.take(rows), left_out.new, channels, left_out.samples)
    return old, left_out._replace(cautions=lines + left_out.cautions)


def _require_references(recipe: Recipe, references: Array, samples: Indices) -> None:
    for name, column in zip(response_names(recipe), references.T, strict=True):
        if recipe.numbers and len(np.unique(column[~np.isnan(column)])) == 1:
            raise ValueError(f"The standards all have one {name}. They must span its range.")
        _require_enough(samples[~np.isnan(column)], f"standards with a reference of {name}")


def referenced_standards(
    recipe: Recipe, new: Batch, channels: Mapping[int, Channels], references: Array, groups: Labels
) -> tuple[Array, Standards]:
    """The rows whose scan and references suit the others', and those references."""
    _require_references(recipe, references, np.arange(len(new)))
    outliers.require_same_unit(recipe, references)
    near = roughly_corrected(on_old_axis(recipe, new, channels), channels)
    samples = _samples(near, references, groups)
    why = "their scan or reference is far out of line with the others. Verify both."
    expected = expected_by_response(near.recipe, near.features)
    outlying = outliers.outlying_references(near, references, expected)
    rows, left_out = _without(outlying, new, samples, why)
    _require_references(recipe, references[rows], left_out.samples)
    return references[rows], left_out
