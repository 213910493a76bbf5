"""Figures of merit. A row that was held out several times occurs as often.

With `weights`, every mean over the rows is a weighted one.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from fdsel.numerics.arrays import Array, Indices, peak_of, root_mean_square
from fdsel.study.effective_size import EffectiveSize

_DRAWS = 2000


def regression_figures(
    y: Array, predicted: Array, n: float, weights: Array | None = None
) -> dict[str, float]:
    """RMSE, bias, SEP, slope, R2 and RPD over `n` distinct rows.

    Errors are predicted minus reference. The slope is of reference on predicted, as in ISO 12099.
    """
    mean = partial(np.average, weights=weights)
    errors, centered = predicted - y, predicted - mean(predicted)
    rmse, spread, scatter, reach = (
        np.float64(root_mean_square(x, weights))
        for x in (errors, y - mean(y), errors - mean(errors), centered)
    )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # one sample has no spread
        figures = {
            "rmse": rmse,
            "bias": mean(errors),
            "sep": scatter * np.sqrt(n / np.float64(n - 1)),
            "slope": 1 - mean(errors / reach * (centered / reach)) if np.ptp(predicted) else np.nan,
            "r2": 1 - (rmse / spread) ** 2,
            "rpd": spread / scatter,
        }
    return {name: float(value) for name, value in figures.items()}


def class_recall(y: Array, predicted: Array, weights: Array | None = None) -> pd.Series:
    """The share of each class that is recognised."""
    counts = pd.Series(np.ones(len(y)) if weights is None else weights, name="recall")
    return (counts * (predicted == y)).groupby(y).sum() / counts.groupby(y).sum()


def class_figures(y: Array, predicted: Array, weights: Array | None = None) -> dict[str, float]:
    """The mean of the classes' recalls, and the share of all rows that are right."""
    return {
        "balanced_accuracy": float(class_recall(y, predicted, weights).mean()),
        "accuracy": float(np.average(predicted == y, weights=weights)),
    }


def paired_interval(
    y: Array,
    ours: Array,
    theirs: Array,
    units: Indices,
    classify: bool,
    weights: Array | None = None,
) -> tuple[float, float]:
    """A 95% bootstrap interval for our RMSE, or balanced error rate, minus theirs.

    Whole `units` are resampled. The fitted models are held fixed, so the interval shows the luck
    of the samples predicted, not that of the samples trained on. With few units it is expanded to
    Student's t (Hesterberg 2015).
    """
    low, high = paired_intervals(y, ours[None], theirs[None], units, classify, weights)[:, 0]
    return float(low), float(high)


def paired_intervals(
    y: Array, ours: Array, theirs: Array, units: Indices, classify: bool, weights: Array | None
) -> Array:
    """(2, pairs): `paired_interval` for each row of `ours` and of `theirs`, on the same draws."""
    units, scale, both = pd.factorize(units)[0], 1.0, np.vstack([ours, theirs])
    if (count := units.max() + 1) < 2:
        return np.full((2, len(ours)), [[-np.inf], [np.inf]])
    if classify:
        strata, losses = pd.factorize(y)[0], (both != y).astype(float)
    else:
        errors = both - y
        strata, losses = np.zeros(len(y), int), (errors / (scale := peak_of(errors))) ** 2
    kinds = strata.max() + 1
    counts = np.ones(len(y)) if weights is None else weights
    cells = (
        np.bincount(units * kinds + strata, x, count * kinds) for x in (*losses * counts, counts)
    )
    totals = np.stack([cell.reshape(count, kinds) for cell in cells], axis=1)
    flat, rng = totals.reshape(count, -1), np.random.default_rng(0)
    draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_DRAWS))
    sums = np.array([flat.sum(axis=0), *(w @ flat for w in draws)]).reshape(-1, *totals.shape[1:])
    sizes = sums[:, -1:]
    means = (sums[:, :-1] / np.where(sizes > 0, sizes, 1)).sum(axis=2) / (sizes > 0).sum(axis=2)
    differences = np.subtract(*np.hsplit(means if classify else np.sqrt(means), 2))
    effective = max(
        2, EffectiveSize.of(None if weights is None else totals[:, -1].sum(axis=1), count).count
    )
    expansion = stdtrit(effective - 1, 0.975) / ndtri(0.975) * np.sqrt(effective / (effective - 1))
    seen, ends = differences[0], np.quantile(differences[1:], [0.025, 0.975], axis=0)
    ends = scale * (seen + expansion * (ends - seen))
    return ends.clip(-1, 1) if classify else ends
