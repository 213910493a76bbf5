"""An additive model on some covariates of a table, as a `Fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.heads import additive_head
from fdsel.additive.terms import Built
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.conformal import HeldOut
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.heads import Head
from fdsel.prediction.layout import Features
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.terms import CyclicTerm


def _of_single_scans(held_out: HeldOut, growth: Growth, scans: Array, codes: Indices) -> HeldOut:
    """The model was fitted on means of replicates, but a new sample may be a single scan.

    `scans` are its fitted values for those, and `codes` give the mean that each belongs to.
    """
    fitted = growth.model.mean(growth.design)
    if growth.model.family == "classes":
        predicted = held_out.predicted[codes]
    elif growth.model.family == "gaussian":
        predicted = scans + (held_out.predicted - fitted)[codes]
    else:
        predicted = scans * (held_out.predicted / fitted)[codes]
    variance = None if held_out.variance is None else held_out.variance[codes]
    return HeldOut(np.arange(len(codes)), predicted, variance)


def on_covariates(
    data: CalibrationSet,
    used: list[int],
    parts: Sequence[Built],
    head: Head,
    findings: Mapping[str, object],
) -> Fit:
    """The fit of a `head` with one of the `parts` for each `used` input. None is held out."""
    items = tuple(data.layout.items[k] for k in used)
    inputs = tuple(data.inputs[k] for k in used) or (np.zeros((len(data), 1)),)
    data = replace(data, layout=replace(data.layout, items=items), inputs=inputs)
    features = tuple(
        Features(k, () if part.scores is None else (part.scores,)) for k, part in enumerate(parts)
    )
    edges = Recipe(data.layout, features).edges
    scores = [j for k, p in enumerate(parts) if p.scores for j in range(edges[k], edges[k + 1])]
    scalars = [
        edges[k]
        for k, item in enumerate(items)
        if item.kind == "scalar" and not isinstance(parts[k].terms[0], CyclicTerm)
    ]
    return Fit(data, features, head, None, findings, joint=scores, single=scalars)


def table_fit(
    data: CalibrationSet,
    used: list[int],
    growth: Growth,
    findings: Mapping[str, object],
    class_weight: ClassWeight,
    *,
    retune: bool = False,
) -> Fit:
    """`growth` was fitted on `data.averaged`, with one part for each of the `used` inputs.

    `retune` is as for `additive_head`.
    """
    samples, codes, parts = data.averaged, data.sample_codes, growth.model.parts
    head, held_out = additive_head(
        growth, samples.response, samples.design, class_weight, retune=retune
    )
    fit = on_covariates(data, used, parts, head, findings)
    if isinstance(held_out, HeldOut) and codes is not None:
        features = Recipe(fit.data.layout, fit.features).matrix(fit.data.inputs)
        held_out = _of_single_scans(held_out, growth, head.mean(features)[:, 0], codes)
    return replace(fit, held_out=held_out)
