"""Learning the screen's limits from the calibration set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import (
    Array,
    Indices,
    center_and_scale,
    rounded,
    spread_rows,
    unit_spread,
)
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.checks import HotellingT2, Membership, QResidual, Range, Scale, Scatter
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import Average, taking
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Step, apply_steps
from fdsel.study.design import Split, StudyDesign

_RANGE_MARGIN = 0.1  # of the calibration range: a value just outside it is no cause for alarm
_ENOUGH = 60  # fewer samples show less of the ordinary range, and get a wider margin
_SCALE_MARGIN = 3.0  # times the largest curve, or into the smallest
FALSE_ALARMS = 0.005  # of each check
_MARGIN = 1.3  # on a distance
_LEVERAGE_MARGIN = 1.15  # on top of that, since the interval already widens with the leverage
_FOLDS = 5
_FEWEST_MEMBERS = 3
_MOST_ROWS = 2000
_SCALE_VALUES = 50_000
MOST_COMPONENTS = 20
SAMPLES_PER_COMPONENT = 5
_MOST_CHANNELS = 600  # more are averaged, which bounds the size of the model file


def held_out_splits(design: StudyDesign, most: float = np.inf, folds: int = _FOLDS) -> list[Split]:
    """None past the `most` independent rows, whose own distances are as good as held out."""
    if len(design) > most and design.independent:
        return []
    by_design = design.splits(np.zeros(len(design)), folds, np.random.default_rng(0))
    return [(train, held) for train, held in by_design if len(train) > 1]


def upper_limit(
    held_out: Array, count: int, rate: float = FALSE_ALARMS, margin: float = _MARGIN
) -> float:
    """What a new distance exceeds with a chance of at most `rate`, from held-out ones.

    Their logarithms are taken to be normal, unless their own tail is heavier. A set of `count`
    samples never shows all that is ordinary, such as next month's drift, hence the `margin`.
    """
    logs = np.log(np.maximum(held_out, 1e-7))
    middle = np.median(logs)
    spread = np.sqrt(np.mean(np.maximum(logs - middle, 0) ** 2) * 2)
    spread = min(spread, 2 * (np.quantile(logs, 0.84) - middle))  # despite a few wild samples
    normal = middle + stdtrit(max(count - 1, 2), 1 - rate) * spread
    return float(margin * np.exp(max(normal, np.quantile(logs, min(0.98, 1 - rate)))))


def fit_range(column: int, values: Array) -> Range:
    """Rounded outwards, so that it does not give away the two extreme samples."""
    low, high = values.min(), values.max()
    margin = np.clip(_RANGE_MARGIN * _ENOUGH / len(values), _RANGE_MARGIN, 0.5) * (high - low)
    step = 10.0 ** np.floor(np.log10(margin / 2 or 1.0))
    ends = np.floor((low - margin) / step) * step, np.ceil((high + margin) / step) * step
    return Range(column, *(float(f"{end:.15g}") for end in ends))


def _leverage(features: Array, columns: Indices) -> HotellingT2:
    """With the limit 1, so that it measures the mean squared score."""
    points = features[:, columns]
    if not len(columns):
        return HotellingT2(columns, np.empty(0), np.empty((0, 0)), 1.0)
    center, scale = center_and_scale(points)
    axes, singular = principal_axes((points - center) / scale, max(1, len(points) // 2))
    whitening = axes / singular / scale[:, None] * np.sqrt(len(points) / max(1, len(singular)))
    return HotellingT2(columns, center, whitening, 1.0)


def among_samples(design: StudyDesign) -> StudyDesign:
    """The design without its batches, for the limit of a flag.

    A flag says that a spectrum is unlike the calibration set. Were whole batches held out, the
    limit would pass anything that is no stranger than a new batch.
    """
    return replace(design, batches=None)


def held_out_leverage(features: Array, columns: Indices, design: StudyDesign) -> Array:
    """Each row's mean squared score in those columns, when its fold is held out."""
    held_out = _leverage(features, columns).hat(features)
    for train, held in held_out_splits(design, _MOST_ROWS):
        held_out[held] = _leverage(features[train], columns).hat(features[held])
    return held_out


def fit_leverage(features: Array, columns: Indices, design: StudyDesign) -> HotellingT2:
    """The check of those columns."""
    held_out = held_out_leverage(features, columns, among_samples(design))
    limit = (_LEVERAGE_MARGIN * upper_limit(np.sqrt(held_out), design.n_samples)) ** 2
    return replace(_leverage(features, columns), limit=limit)


def _membership(features: Array, columns: Indices, codes: Indices) -> Membership:
    points, sizes = features[:, columns], np.bincount(codes)
    # The centre of a tiny class would give its samples away.
    codes = np.unique(
        np.where(sizes[codes] < _FEWEST_MEMBERS, sizes.argmax(), codes), return_inverse=True
    )[1]
    centers = group_means(points, codes)
    within = _leverage(points - centers[codes], np.arange(len(columns)))
    return Membership(columns, centers, within.whitening, 1.0)


def fit_membership(
    features: Array, columns: Indices, codes: Indices, design: StudyDesign
) -> Membership:
    """The check that a sample belongs to any of the classes, where no curve can tell."""
    check = _membership(features, columns, codes)
    held_out = check.measure(features)
    for train, held in held_out_splits(among_samples(design), _MOST_ROWS):
        held_out[held] = _membership(features[train], columns, codes[train]).measure(features[held])
    return replace(check, limit=upper_limit(np.sqrt(held_out), design.n_samples) ** 2)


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


def _held_out_residuals(centered: Array, axes: Array, count: int, design: StudyDesign) -> Array:
    """Each row's root mean square residual from `count` components fitted without its fold.

    Those lie within the many `axes` of all rows, which makes each fold's problem a small one.
    """
    scores = centered @ axes
    beyond = np.maximum(np.sum(centered**2, axis=1) - np.sum(scores**2, axis=1), 0)
    within = np.sum(scores[:, count:] ** 2, axis=1)
    for train, held in held_out_splits(design) if axes.size else ():
        center = scores[train].mean(axis=0)
        fold_axes, rest = principal_axes(scores[train] - center, count)[0], scores[held] - center
        within[held] = np.sum((rest - rest @ fold_axes @ fold_axes.T) ** 2, axis=1)
    return np.sqrt((beyond + within) / centered.shape[1])


def fewer_channels(item: Input, most: int) -> tuple[Step, ...]:
    """The steps that take the allowed channels, and average them down to at `most` so many."""
    allowed = np.flatnonzero(item.allowed)
    steps = taking(allowed, item.size)
    return (*steps, Average(-(-len(allowed) // most))) if len(allowed) > most else steps


def fewer_rows(item: Input, values: Array, design: StudyDesign) -> tuple[Array, StudyDesign]:
    """Enough curves to learn a check from. They go by rank, so their order does not matter."""
    if len(values) <= _MOST_ROWS:
        return values, design
    allowed = np.flatnonzero(item.allowed)
    order = np.argsort(values[:, allowed[len(allowed) // 2]], kind="stable")
    rows = order[spread_rows(len(values), _MOST_ROWS)]
    return values[rows], design.take(rows)


def fit_residual(index: int, item: Input, values: Array, design: StudyDesign) -> QResidual:
    """The components, and a limit from the residuals of held-out rows."""
    steps = fewer_channels(item, _MOST_CHANNELS)
    values, design = fewer_rows(item, values, design)
    values = apply_steps(steps, values)
    centered, scale = unit_spread(values)
    count = max(
        1, min(MOST_COMPONENTS, design.n_samples // SAMPLES_PER_COMPONENT, values.shape[1] // 4)
    )
    axes, _ = principal_axes(centered, count)
    noise = (centered - centered @ axes @ axes.T).std(axis=0)
    noise = np.maximum(noise, max(0.5 * np.median(noise), 0.01 * noise.max(), 1e-7))
    noise /= noise.max()
    centered /= noise
    axes, _ = principal_axes(centered, 2 * count + 10)
    held_out = _held_out_residuals(centered, axes, count, among_samples(design))
    limit = upper_limit(held_out, design.n_samples)
    axes = np.ascontiguousarray(axes[:, :count].round(10))
    beyond = np.sqrt(np.mean(held_out.clip(1e-7, limit) ** 2)) / limit
    scatter = Scatter(design.n_samples, (centered @ axes).std(axis=0) / limit, float(beyond))
    return QResidual(index, steps, values.mean(axis=0), axes, scale * noise * limit, scatter)


def watch_curves(recipe: Recipe, inputs: Sequence[Array], design: StudyDesign) -> Recipe:
    """The recipe with its checks of whole curves learnt anew, from the raw `inputs`."""
    items = recipe.layout.items
    curves = [(k, item, inputs[k]) for k, item in enumerate(items) if item.kind == "curve"]
    scales = tuple(fit_scale(*curve) for curve in curves)
    residuals = []
    for k, item, values in curves:
        check = fit_residual(k, item, apply_steps(first := recipe.leading(k), values), design)
        residuals.append(replace(check, steps=(*first, *check.steps)))
    return replace(recipe, screen=replace(recipe.screen, scales=scales, residuals=tuple(residuals)))
