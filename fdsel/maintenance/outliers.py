"""The few rows that disagree with all the others: failed scans, wrong labels, mistyped values."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fdsel.curves.labels import format_number, list_some
from fdsel.curves.response import group_means
from fdsel.maintenance.batch import Batch, response_names
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.corrections import bands
from fdsel.maintenance.sensitivity import sensitivity
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.robust import GROSS, median_and_mad
from fdsel.prediction.recipe import Recipe

FEWEST = 5  # rows, for a majority to mean anything
_MOST = 0.3  # of the rows; more are no accidents
_ROUGH = 2.0  # a plain correction leaves errors with heavy tails
_LEAST_MISFIT = 0.05  # of the distance between standards
_BETTER_ORDER = 3.0  # sound standards of real instruments reach 1.6


def _centered(values: Array) -> Array:
    return np.asarray(values - np.median(values, axis=0))


def _lengths(values: Array) -> Array:
    return np.asarray(np.linalg.norm(values, axis=1))


def minority(ratios: Array) -> Mask:
    """The rows whose ratio is above 1, if they are few."""
    beyond = ratios > 1
    return beyond & (len(beyond) >= FEWEST and beyond.mean() <= _MOST)


def error_ratios(errors: Array, expected: Array | float) -> Array:
    """How far each error is from the others, as a multiple of what counts as gross."""
    center, spread = median_and_mad(errors)
    return np.abs(errors - center) / (GROSS * np.maximum(spread, expected) + 1e-300)


def curve_ratios(points: Array) -> Array:
    """The same for each row's distance from the others."""
    apart = _lengths(_centered(points))
    return apart / (GROSS * np.median(apart) or np.inf)


def _comparable(old: Array, new: Array, channels: Channels) -> tuple[Array, Array]:
    """Both instruments' curves about their medians, at one gain."""
    old, new = _centered(old[:, channels.used]), _centered(channels.gather(new))
    above, below = (np.median(_lengths(_shapes(x, channels))) for x in (old, new))
    return old, new * (above / below if above and below else 1.0)


def _shapes(values: Array, channels: Channels) -> Array:
    return values if channels.slope is None else bands(values)


def _pair_ratios(old: Array, new: Array) -> Array:
    """Instruments differ more for an extreme sample, but only if both see it as extreme."""
    far = np.minimum(_lengths(old), _lengths(new))
    if not (usual := np.median(far)):
        return np.zeros(len(old))
    misfits = _lengths(_centered(old - new)) / np.maximum(1, far / usual)
    return np.asarray(misfits / (GROSS * max(np.median(misfits), _LEAST_MISFIT * usual)))


def outlying_pairs(
    source: Batch, standards: Batch, channels: Mapping[int, Channels], expected: list[Array]
) -> Mask:
    """The rows in which the two instruments cannot both have seen one sample well.

    `expected` are the model's errors for each response.
    """
    recipe, outlying, plain = source.recipe, [], {}
    for k, matched in channels.items():
        old, new = _comparable(source.inputs[k], standards.inputs[k], matched)
        middle = np.median(source.inputs[k], axis=0)
        metric = sensitivity(recipe, k, middle)[matched.used]
        outlying.append(_pair_ratios(_shapes(old, matched), _shapes(new, matched)))
        outlying.append(_pair_ratios(old @ metric, new @ metric))
        plain[k] = middle + matched.spread(new)
    errors = recipe.mean(source.changed(plain).features) - recipe.mean(source.features)
    outlying += [error_ratios(errors[:, k], sizes) / _ROUGH for k, sizes in enumerate(expected)]
    return _agreed(outlying)


def _agreed(masks: list[Array]) -> Mask:
    """The rows that any view singles out; the worst of them, if together they are many."""
    ratios = np.max([np.where(minority(x), x, 0.0) for x in masks], axis=0)
    return (ratios > 1) & (np.argsort(np.argsort(-ratios)) < int(_MOST * len(ratios)))


def outlying_references(raw: Batch, references: Array, expected: list[Array]) -> Mask:
    """The rows with a failed scan, or with a reference that the others' line cannot reach.

    `raw` holds the new instrument's curves on the model's axis, near its calibration set.
    """
    recipe, outlying = (
        raw.recipe,
        [np.nan_to_num(raw.flags.get("spectral_scale", np.zeros(len(raw))))],
    )
    for check in recipe.screen.possible(raw.have):
        scaled = check.scaled(raw.inputs[check.input])
        outlying.append(curve_ratios(scaled - scaled @ check.axes @ check.axes.T))
    predicted = recipe.mean(raw.features)
    for k, sizes in enumerate(expected):
        known, ratios = ~np.isnan(references[:, k]), np.zeros(len(raw))
        x, y = predicted[known, k], references[known, k]
        if len(x) >= FEWEST:
            # A stray must be one both for the model's own slope and for the standards'.
            lines = (y - slope * x for slope in (1.0, _median_slope(x, y)))
            ratios[known] = np.min([error_ratios(e, sizes[known]) for e in lines], axis=0)
        outlying.append(ratios)
    return _agreed(outlying)


def _median_slope(x: Array, y: Array) -> float:
    """Between the lower and the upper half, by their medians."""
    low, high = np.array_split(np.argsort(x), 2)
    run = np.median(x[high]) - np.median(x[low])
    return float((np.median(y[high]) - np.median(y[low])) / run) if run else 1.0


def require_same_order(
    source: Batch, standards: Batch, channels: Mapping[int, Channels], samples: Indices
) -> None:
    """Refuse standards that match the source far better in another order."""
    k, matched = next(iter(channels.items()))
    means = (group_means(batch.inputs[k], samples) for batch in (source, standards))
    old, new = (_shapes(x, matched) for x in _comparable(next(means), next(means), matched))
    costs = cdist(new - new.mean(axis=0), old - old.mean(axis=0), "sqeuclidean")
    rows, partners = linear_sum_assignment(costs)
    if np.trace(costs) > _BETTER_ORDER * costs[rows, partners].sum() + 1e-9 * costs.sum():
        firsts, wrong = np.unique(samples, return_index=True)[1], rows[rows != partners]
        names, others = standards.labels[firsts], source.labels[firsts]
        raise ValueError(
            f"The standards {list_some(names[wrong].tolist())} look like "
            f"{list_some(others[partners[wrong]].tolist())} of the source, in that order. Put both "
            "in one order, or give each sample the same name on both instruments."
        )


def require_same_unit(recipe: Recipe, references: Array) -> None:
    """Refuse references that are nowhere near those of the calibration set."""
    for known in recipe.screen.responses:
        y, width = references[:, known.column], known.high - known.low
        middle, y = (known.low + known.high) / 2, y[~np.isnan(y)]
        tiny = np.abs(y).max() < abs(middle) / 10 and np.ptp(y) < width / 50
        if width and (tiny or abs(np.median(y) - middle) > 1.5 * width):
            ends = (y.min(), y.max(), known.low, known.high)
            a, b, low, high = (format_number(x, 3) for x in ends)
            raise ValueError(
                f"The references of {response_names(recipe)[known.column]} run from {a} to {b}, "
                f"but the model covers about {low} to {high}. Give that response in the unit of "
                "the calibration set, for standards that span its range."
            )
