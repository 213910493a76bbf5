"""The three ways to update a model, and the rule that chooses among them."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.estimator.pipeline import change_heads
from fdsel.estimator.routing import fit_with_groups
from fdsel.maintenance.batch import Batch, unpack
from fdsel.maintenance.referenced import without_bias
from fdsel.numerics.arrays import Array, Indices
from fdsel.updating.seasons import Seasons

REFIT, WEIGHTED, BIAS = "refit", "weighted refit", "bias correction"


def refit(
    method: BaseEstimator, data: Seasons, old: Indices, new: Indices, weigh: bool
) -> BaseEstimator:
    """The method on these rows. With `weigh`, the new samples count as much as all the old."""
    sample, rows = data.sample, np.r_[old, new]
    if weigh:
        weights, design = sample.design.row_weights, sample.design
        before, after = (design.take(x).n_samples * weights[x].mean() for x in (old, new))
        weights[new] *= max(1.0, before / after)
        sample = replace(sample, design=design.weighted(weights))
    if len(rows) < len(sample.design):
        return sample.fit_copy(method, data.y, rows)
    return fit_with_groups(deepcopy(method), sample.X, data.y, sample.design)  # with its warnings


def correct_bias(model: BaseEstimator, data: Seasons, rows: Indices) -> BaseEstimator:
    """A copy of a fitted model, whose mean error on these rows is 0."""
    whole, design = unpack(model := deepcopy(model)), data.sample.design.take(rows)
    features = Batch.read(whole.recipe, whole.prepare(take_rows(data.sample.X, rows))).features
    weights = design.row_weights / design.scans
    pairs = zip(whole.recipe.numbers, data.references[rows].T, strict=True)
    change_heads(model, [without_bias(head, features, y, weights) for head, y in pairs])
    return model


def choose(losses: Mapping[str, Array], units: Indices, weights: Array) -> str:
    """The one-standard-error rule (Breiman et al. 1984), with the plain refit as the simplest.

    `losses` holds each candidate's held-out losses (rows, responses), with NaN for a gap. Each
    response counts by its share of the refit's loss, and the `units` are independent.
    """
    default, units = next(iter(losses)), pd.factorize(units)[0]
    scales = np.nansum(losses[default], axis=0)
    totals = {
        name: np.bincount(units, weights * np.nansum(x / np.where(scales, scales, 1), axis=1))
        for name, x in losses.items()
    }
    best = min(totals, key=lambda name: totals[name].sum())
    gains = totals[default] - totals[best]
    clear = len(gains) > 1 and gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains))
    return best if clear else default
