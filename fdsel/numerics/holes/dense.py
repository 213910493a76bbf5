"""The law of densely measured curves, learned despite their holes."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdsel.numerics.arrays import (
    Array,
    Indices,
    Mask,
    blocks,
    center_and_scale,
    spread_rows,
    varies,
)
from fdsel.numerics.holes.gaussian_model import MOST_LAGS, GaussianModel
from fdsel.numerics.pca import principal_axes

_FOLDS = 5
_ROUNDS = 3
_TRIAL_ROWS = 16  # of each fold
_NORMAL_95 = 1.96
_MOST_CAUTION = 4.0
_MOST_COMPONENTS = 40
_ENOUGH = 400  # values behind each point's autoregression
_PER_HOLE = 0.1  # the weight of a stretch falls by this for each filled value in it
_LEAST_NOISE = 3e-5  # of a point's deviation; less would be lost in the rounding of the solve


def _nearby_sums(values: Array, reach: int) -> Array:
    """Along the first dimension. Differences of running sums would lose the quiet ranges."""
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1))
    return sliding_window_view(padded, 2 * reach + 1, axis=0).sum(axis=-1)


def _autoregression(rest: Array, missing: Mask) -> tuple[Array, Array]:
    """Each point on those before it, by least squares over the rows and some nearby points."""
    n, size = rest.shape
    order = min(MOST_LAGS, size // 3)
    sizes = np.sqrt(np.mean(rest**2, axis=1))
    usual = np.median(sizes) or 1.0
    rest = rest * (usual / np.maximum(sizes, usual))[:, None]  # so that no wild curve decides
    stretches, holes = (
        sliding_window_view(np.pad(x.T, ((order, 0), (0, 0))), order + 1, axis=0)[..., ::-1]
        for x in (rest, missing)
    )
    grams, totals = np.empty((size, order + 1, order + 1)), np.empty(size)
    for part in blocks(size, 50_000 // n):
        count, block = holes[part].sum(axis=2), np.ascontiguousarray(stretches[part])
        weights = _PER_HOLE ** np.minimum(count, 6)
        grams[part], totals[part] = (block * weights[..., None]).mT @ block, weights.sum(axis=1)
    reach = int(min(_ENOUGH / totals.mean() / 2, size / 8, 25)) + 1
    pooled = _nearby_sums(grams, reach) / _nearby_sums(totals, reach)[:, None, None]
    pooled += (1e-7 * pooled[:, :1, :1] + 1e-30) * np.eye(order + 1)
    # The first points have fewer before them, and what they lack must not be leant on.
    exists = np.arange(order + 1) <= np.arange(size)[:, None]
    pooled *= (exists[:, :, None] & exists[:, None]) | np.eye(order + 1, dtype=bool)
    lags = np.linalg.solve(pooled[:, 1:, 1:], pooled[:, 1:, :1])[..., 0]
    weights = np.column_stack([np.ones(size), -lags])
    shared, block = (np.einsum("ja,jab,jb->j", weights, x, weights) for x in (pooled, grams))
    return lags, np.sqrt(np.maximum((block + 10 * shared) / (totals + 10), _LEAST_NOISE**2))


def _by_stretch(rest: Array, missing: Mask, live: Mask) -> tuple[Array, Array]:
    """The same between dead channels, which neither lean on others nor are leant on."""
    size = len(live)
    lags, noise = np.zeros((size, min(MOST_LAGS, size // 3))), np.full(size, _LEAST_NOISE)
    for first, last in np.flatnonzero(np.diff(np.r_[False, live, False])).reshape(-1, 2):
        coefficients, noise[first:last] = _autoregression(
            rest[:, first:last], missing[:, first:last]
        )
        lags[first:last, : coefficients.shape[1]] = coefficients
    return lags, noise


def _components(values: Array, count: int) -> tuple[Array, Array, Array]:
    """The mean, the principal axes, and the deviation along each."""
    centered = values - (mean := values.mean(axis=0))
    if not (count and centered.any()):
        return mean, np.empty((len(mean), 0)), np.empty(0)
    axes, singular = principal_axes(centered, count)
    return mean, axes, singular / np.sqrt(len(values))


def _law(mean: Array, axes: Array, deviations: Array, lags: Array, noise: Array) -> GaussianModel:
    before = np.maximum(np.arange(len(mean))[:, None] - 1 - np.arange(lags.shape[1]), 0)
    return GaussianModel(
        mean, noise, axes * deviations / noise[:, None], lags * noise[before] / noise[:, None]
    )


def _standard_errors(law: GaussianModel, values: Array) -> Array:
    """Hide a run in some rows that the `law` never saw: its errors there, over those it expects."""
    values, size = values[spread_rows(len(values), _TRIAL_ROWS)], values.shape[1]
    rng = np.random.default_rng(0)
    length = np.ceil(size * rng.uniform(0.03, 0.33, (len(values), 1)))
    along = np.arange(size) - np.floor(rng.random(length.shape) * (size - length + 1))
    hidden = (along >= 0) & (along < length)
    rest, known = np.where(hidden, np.nan, values), hidden & np.isfinite(values)
    filled, errors = law.fill_with_errors(rest, 0)
    return np.abs(filled - values)[known] / np.sqrt(np.mean(errors.mT[known] ** 2, axis=1))


def learn_dense(values: Array, start: Array, units: Indices) -> GaussianModel:
    """Principal components, and an autoregression of what they leave of a curve they never saw.

    The two alternate with filling, from the rough `start` on. Each fold of the `units` is filled
    from the others, or a curve's guesses would come back as components and confirm themselves.
    """
    missing, (center, scale) = np.isnan(values), center_and_scale(start)
    live = varies(start)
    scale = np.where(live, scale, scale[live].min() if live.any() else np.abs(center).max() or 1.0)
    values, filled = (values - center) / scale, (start - center) / scale
    count = min(_MOST_COMPONENTS, (units.max() + 1) // 2, len(center) // 3)
    folds = [held for k in range(_FOLDS) if (held := units % _FOLDS == k).any() and not held.all()]
    rest = filled.copy()
    for remaining in range(_ROUNDS if missing.any() else 0, -1, -1):
        parts = [_components(filled[~held], count) for held in folds]
        for held, (mean, axes, _) in zip(folds, parts, strict=True):
            rest[held] = (centered := filled[held] - mean) - centered @ axes @ axes.T
        lags, noise = _by_stretch(rest, missing, live)
        laws = zip(folds, (_law(*part, lags, noise) for part in parts), strict=True)
        if not remaining:
            break
        for held, law in laws:
            filled[held] = law.fill(values[held])
    trials = [_standard_errors(law, values[held]) for held, law in laws]
    caution = np.quantile(np.hstack([_NORMAL_95, *trials]), 0.95) / _NORMAL_95
    law = _law(*_components(filled, count), lags, noise)
    return replace(
        law,
        mean=np.where(live, center + scale * law.mean, start[0]),
        noise=scale * law.noise,
        loadings=law.loadings.round(3),  # in units of the noise; it keeps a model file short
        lags=law.lags.round(7),
        caution=round(float(np.clip(caution, 1, _MOST_CAUTION)), 2),
    )
