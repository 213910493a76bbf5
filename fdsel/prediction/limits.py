"""Learning the screen's limits from the calibration set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import fdtri, stdtrit

from fdsel.numerics.arrays import Array, center_and_scale, rounded, spread_rows, unit_spread
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.checks import Leverage, Range, Residual, Scale
from fdsel.prediction.layout import Input
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Average, apply_steps, taking

_RANGE_MARGIN = 0.1  # of the calibration range: a value just outside it is no cause for alarm
_SCALE_MARGIN = 3.0  # times the largest curve, or into the smallest
_FALSE_ALARMS = 0.005  # for each flag, were the figures behind it normal
_MOST_ROWS = 2000
_SCALE_VALUES = 50_000
_MOST_COMPONENTS = 20
_MOST_CHANNELS = 600  # more are averaged, which bounds the size of the model file


def _upper_limit(held_out: Array, parametric: float) -> float:
    """Real spectra have heavier tails than theory, so the limit is never below their own."""
    return float(max(parametric, np.quantile(held_out, 0.99)))


def fit_range(column: int, values: Array) -> Range:
    """Rounded outwards, so that it does not give away the two extreme samples."""
    low, high = values.min(), values.max()
    margin = _RANGE_MARGIN * (high - low)
    step = 10.0 ** np.floor(np.log10(margin / 2 or 1.0))
    ends = np.floor((low - margin) / step) * step, np.ceil((high + margin) / step) * step
    return Range(column, *(float(f"{end:.15g}") for end in ends))


def fit_leverage(features: Array, columns: Array) -> Leverage:
    """Hotelling's limit on the spread of the calibration samples in those columns."""
    points = features[:, columns]
    n, k = points.shape
    if not k:
        return Leverage(columns, np.empty(0), np.empty((0, 0)), 1.0)
    center, scale = center_and_scale(points)
    axes, singular = principal_axes((points - center) / scale, min(k, n - 2))
    check, k = Leverage(columns, center, axes / singular / scale[:, None], 1.0), len(singular) or 1
    own = check.hat(features)
    hotelling = k * (n + 1) / (n * (n - k)) * fdtri(k, n - k, 1 - _FALSE_ALARMS)
    limit = _upper_limit(own / np.maximum(1 - own - 1 / n, 0.05), hotelling)
    return replace(check, limit=limit)


def fit_scale(index: int, item: Input, values: Array) -> Scale:
    """From a sample of the rows, since every transformer pays for this."""
    stride = max(1, len(values) // max(30, _SCALE_VALUES // item.size))
    rows = values[::stride] * item.allowed if len(item.ignored) else values[::stride]
    centered, unit = unit_spread(rows)
    spread = unit * np.sqrt(np.einsum("ij,ij->j", centered, centered) / len(rows))
    check = Scale(index, rounded(rows[0] - unit * centered[0], 3), rounded(spread, 3), 0.0, 0.0)
    sizes = check.sizes(rows, item.allowed)
    low, high = sizes.min() / _SCALE_MARGIN, max(sizes.max(), 1.0) * _SCALE_MARGIN
    return replace(check, low=float(f"{low:.2g}"), high=float(f"{high:.2g}"))


def fit_residual(index: int, item: Input, values: Array) -> Residual:
    """The components, and a limit from leave-one-out residuals."""
    allowed = np.flatnonzero(item.allowed)
    steps = taking(allowed, item.size)
    if len(allowed) > _MOST_CHANNELS:
        steps += (Average(-(-len(allowed) // _MOST_CHANNELS)),)
    if len(values) > _MOST_ROWS:  # by rank, so that the order of the rows does not matter
        order = np.argsort(values[:, allowed[len(allowed) // 2]], kind="stable")
        values = values[order[spread_rows(len(values), _MOST_ROWS)]]
    values = apply_steps(steps, values)
    (n, p), (centered, scale) = values.shape, unit_spread(values)
    count = max(1, min(_MOST_COMPONENTS, n // 5, p // 4))
    axes, _ = principal_axes(centered, count)
    noise = (centered - centered @ axes @ axes.T).std(axis=0)
    noise = np.maximum(noise, max(0.5 * np.median(noise), 0.01 * noise.max(), 1e-7))
    noise /= noise.max()
    centered /= noise
    axes, singular = principal_axes(centered, count)
    scores = centered @ axes
    leverage = 1 / n + ((scores / singular) ** 2).sum(axis=1)
    own = np.sqrt(np.mean((centered - scores @ axes.T) ** 2, axis=1))
    logs = np.log(np.maximum(own / np.maximum(1 - leverage, 0.05), 1e-7))
    lognormal = np.exp(logs.mean() + stdtrit(n - 1, 1 - _FALSE_ALARMS) * logs.std(ddof=1))
    limit = scale * noise * _upper_limit(np.exp(logs), lognormal)
    return Residual(index, steps, values.mean(axis=0), axes.round(10), limit)


def watch_curves(recipe: Recipe, inputs: Sequence[Array]) -> Recipe:
    """The recipe with its checks of whole curves learnt anew, from the raw `inputs`."""
    items = recipe.layout.items
    curves = [(k, item, inputs[k]) for k, item in enumerate(items) if item.kind == "curve"]
    scales = tuple(fit_scale(*found) for found in curves)
    residuals = tuple(fit_residual(*found) for found in curves)
    return replace(recipe, screen=replace(recipe.screen, scales=scales, residuals=residuals))
