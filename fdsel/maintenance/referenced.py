"""A transfer from standards with reference values, which the old instrument never saw.

Their mean curve is moved to where the calibration's would be for such references. That puts a
curved model back in its range, and the flags with it. Then each response gets a bias and a slope.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from fdsel.maintenance.batch import Batch, response_names
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.corrections import Correction, gain_between
from fdsel.maintenance.drift import scatter_of
from fdsel.maintenance.expected import expected_by_response, range_share
from fdsel.maintenance.paired import Learnt
from fdsel.maintenance.rebuild import TransferErrors, held_out_rows
from fdsel.numerics.arrays import Array, Indices, Mask, code_means
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import tangent

_SLOPE_SPREAD = 0.25  # of slopes about 1, before the standards are seen
_LEAST_SLOPE = 0.1
_OTHER_SCALE = 1.2  # a gain beyond this is tried, and kept if it lowers the error as much
_OTHER_UNIT = 3.0
_NUDGE = 0.1  # standard deviations
_ROUNDS = 3


def _on_scale(head: NumberHead, y: Array, z: Array) -> Array:
    """The references on the scale of the head's values z."""
    back = head.transform
    if back.power != 0:
        return back.forward(y)
    mean = back.inverse(z)
    if back.shift:
        return back.forward(np.maximum(y, (mean + back.shift) / 10 - back.shift))
    # Counts may be 0, and the mean of their logarithms is too low, so the link is linearised.
    known = ~np.isnan(y)
    mean = mean * y[known].mean() / mean[known].mean()
    return back.forward(mean) + (y - mean) / np.maximum(mean, y[known].mean() / 2) / back.unit


def without_bias(head: NumberHead, features: Array, y: Array, weights: Array) -> NumberHead:
    """The head, moved by its mean error on the scale that it is modelled on."""
    z, known, back = head.link(features), ~np.isnan(y), head.transform
    if not known.any():
        return head
    level = np.average((_on_scale(head, y, z) - z)[known], weights=weights[known])
    return replace(head, transform=replace(back, center=back.center + back.unit * float(level)))


def _misfits(batch: Batch, k: int, references: Array) -> Array:
    """How far each standard is from suiting its references, in deviations. NaN is unknown."""
    recipe, features = batch.recipe, batch.features
    if recipe.classes is None:
        pairs = zip(recipe.numbers, references.T, strict=True)
        return np.column_stack([(z := h.link(features)) - _on_scale(h, y, z) for h, y in pairs])
    codes = np.nan_to_num(references[:, 0], nan=-1).astype(np.intp)
    for curves in (check for check in recipe.class_models if check.input == k):
        plain = {model.code: model.ellipsoids[0] for model in curves.models}
        if (known := np.isin(codes, list(plain))).any():
            values, classes = curves.pretreated(batch.inputs[k][known])[0], codes[known].tolist()
            apart = values - np.array([plain[code].center for code in classes])
            return np.asarray(apart / max(x.beyond for x in plain.values()))
    for check in recipe.screen.memberships:
        if len(check.centers) == len(recipe.classes):
            apart = (features[:, check.columns] - check.centers[codes]) @ check.whitening
            return np.where(codes[:, None] >= 0, apart * np.sqrt(apart.shape[1]), np.nan)
    raise ValueError(
        "This classifier does not record the centre of each class, so labels cannot move it. Give "
        "the standards' curves from the old instrument as the source."
    )


def _offset(batch: Batch, k: int, references: Array | None = None) -> Array:
    """What to add to input k, on the model's axis; without references, to match the means."""
    recipe, values = batch.recipe, batch.inputs[k]
    if (check := next((c for c in recipe.screen.residuals if c.input == k), None)) is None:
        return np.zeros(values.shape[1])
    slopes = tangent(check.steps, values.mean(axis=0), np.diag(1 / check.limit))
    along = scatter_of(check, scaled := check.scaled(values)).along
    gram = slopes.T @ slopes
    gram[np.diag_indices_from(gram)] += 1e-9 * gram.diagonal() + 1e-14 * gram.max()
    wanted = np.column_stack([-scaled.mean(axis=0), check.axes * along])
    offset, *directions = (slopes @ np.linalg.solve(gram, wanted)).T

    if references is None or not directions:
        return np.asarray(offset)

    def misfit(change: Array) -> Array:
        changed = batch.changed({k: values + change})
        return np.asarray(np.nanmean(_misfits(changed, k, references), axis=0))

    # Gauss-Newton steps to the likeliest ordinary curve that has the standards' mean references.
    for _ in range(_ROUNDS):
        now = misfit(offset)
        slopes = np.array([misfit(offset + _NUDGE * x) - now for x in directions]) / _NUDGE
        steps = np.linalg.solve(slopes.T @ slopes + 0.1 * np.eye(len(now)), -now)
        offset = offset + np.clip(slopes @ steps, -3, 3) @ np.array(directions)
    return np.asarray(offset)


def _line(z: Array, wanted: Array, own_noise: float, share: float) -> tuple[float, float]:
    """The level and slope that take z to what is `wanted`, with the slope shrunk toward 1.

    `own_noise` is the model's error variance, and `share` the standards' `range_share`.
    """
    x, w = z - z.mean(), wanted - wanted.mean()
    slope, errors, degrees = 1.0, w - x, len(z) - 1
    if len(z) > 2 and np.ptp(x):
        rest = errors - x * (tilt := x @ errors) / (x @ x)
        # One further degree of freedom is taken from the fit without a slope.
        noise = max((rest @ rest + errors @ errors / degrees) / degrees, own_noise)
        # A narrow range flattens even a right line (Pearson's range restriction).
        tilt += np.clip(degrees * own_noise * (1 - share), 0, max(-tilt, 0))
        reach = min(x @ x, w @ w)
        slope += tilt / (x @ x) * reach / (reach + noise / _SLOPE_SPREAD**2)
    slope = max(slope, _LEAST_SLOPE)
    return float(wanted.mean() - slope * z.mean()), float(slope)


def _adjusted(
    head: NumberHead, features: Array, y: Array, samples: Indices, expected: Array, share: float
) -> tuple[NumberHead, Array, float]:
    """The head with its new line, its held-out predictions, and the slope.

    `expected` is the error that the model claims for each row.
    """
    z, known, back = head.link(features), ~np.isnan(y), head.transform
    wanted, held_out = _on_scale(head, y, z), np.full(len(y), np.nan)
    mean = back.inverse(z)
    own_noise = float(np.median(back.forward(mean + expected) - back.forward(mean))) ** 2
    codes = np.full(len(y), -1)
    codes[known] = pd.factorize(samples[known])[0]

    def fit(rows: Mask) -> tuple[float, float]:
        renumbered = pd.factorize(codes[rows])[0]
        return _line(
            code_means(z[rows], renumbered), code_means(wanted[rows], renumbered), own_noise, share
        )

    for held in held_out_rows(codes):
        level, slope = fit(known & ~held)
        held_out[held] = back.inverse(level + slope * z[held])
    level, slope = fit(known)
    back = replace(back, center=back.center + back.unit * level, unit=back.unit * slope)
    return replace(head, transform=back), held_out, slope


def _with_gains(
    raw: Batch,
    channels: Mapping[int, Channels],
    gains: Mapping[int, float],
    references: Array,
    samples: Indices,
) -> Learnt:
    recipe, corrections = raw.recipe, {}
    batch = raw.changed({k: gains[k] * raw.inputs[k] for k in channels})
    for k, matched in channels.items():
        batch = batch.changed({k: batch.inputs[k] + _offset(batch, k, references)})
        old, new = (b.inputs[k].mean(axis=0)[matched.used] for b in (batch, raw))
        local, none = gains[k] * sparse.eye_array(len(old), format="csr"), np.zeros((0, len(old)))
        corrections[k] = Correction(old, new, local, none.T, none)
    features, heads, errors = batch.features, [], []
    rows = {f"gain of {recipe.layout.items[k].name}": gain for k, gain in gains.items()}
    numbers = recipe.numbers, recipe.screen.intervals, references.T, response_names(recipe)
    claimed = expected_by_response(recipe, features)
    for head, interval, y, name, expected in zip(*numbers, claimed, strict=False):
        share = range_share(interval, y)
        adjusted, held_out, slope = _adjusted(head, features, y, samples, expected, share)
        rows[f"slope of {name}"] = slope
        rows[f"bias of {name}"] = float(np.nanmean(head.mean(raw.features)[:, 0] - y))
        heads.append(adjusted)
        errors.append(interval.transform.forward(held_out) - interval.transform.forward(y))
    apart = features - features.mean(axis=0)
    if recipe.classes is not None:
        codes = pd.factorize(np.nan_to_num(references[:, 0], nan=-1))[0]
        apart = features - pd.DataFrame(features).groupby(codes).transform("mean").to_numpy()
    count = samples.max() + 1
    apart *= count / (count - 1)  # as if each were held out
    evidence = TransferErrors(False, samples, None, apart, errors, features.mean(axis=0))
    table = pd.Series(rows, name="value").rename_axis("correction").to_frame()
    return Learnt(replace(recipe, heads=tuple(heads) or recipe.heads), corrections, evidence, table)


def on_old_axis(recipe: Recipe, standards: Batch, channels: Mapping[int, Channels]) -> Batch:
    """The new instrument's curves as the inputs of the model, uncorrected."""
    tables = {
        k: matched.spread(matched.gather(standards.inputs[k])) for k, matched in channels.items()
    }
    have = [channels[k].used if k in channels else x for k, x in enumerate(standards.have)]
    return replace(standards.changed(tables), recipe=recipe, have=have)


def roughly_corrected(raw: Batch, channels: Mapping[int, Channels]) -> Batch:
    """With its median curve, which no failed scan moves, where the calibration's mean is."""
    tables = {}
    for k, matched in channels.items():
        values = raw.inputs[k]
        middle = np.median(values, axis=0, keepdims=True)
        old = middle + _offset(raw.changed({k: middle}), k)
        gain = gain_between(
            old[0, matched.used], middle[0, matched.used], matched.slope is not None
        )
        gain = gain if abs(np.log(gain)) > np.log(_OTHER_UNIT) else 1.0
        tables[k] = gain * values + _offset(raw.changed({k: gain * middle}), k)
    return raw.changed(tables)


def learn_from_references(
    recipe: Recipe,
    standards: Batch,
    channels: Mapping[int, Channels],
    references: Array,
    samples: Indices,
) -> Learnt:
    """An offset for each input, and a gain if its unit has changed; then the heads' lines."""
    raw = on_old_axis(recipe, standards, channels)
    plain = _with_gains(raw, channels, dict.fromkeys(channels, 1.0), references, samples)
    gains = {}
    for k, matched in channels.items():
        new = raw.inputs[k].mean(axis=0)
        old = new + _offset(raw, k)
        gains[k] = gain_between(old[matched.used], new[matched.used], matched.slope is not None)
    if all(abs(np.log(gain)) < np.log(_OTHER_SCALE) for gain in gains.values()):
        return plain
    scaled = _with_gains(raw, channels, gains, references, samples)

    def loss(learnt: Learnt) -> float:
        return float(np.nanmean(np.square(learnt.evidence.errors)))

    # A slope mends a moderate gain, but the flags of another unit would stay wrong.
    huge = any(abs(np.log(gain)) > np.log(_OTHER_UNIT) for gain in gains.values())
    margin = 1 / _OTHER_SCALE if huge else _OTHER_SCALE
    better = huge if recipe.classes is not None else margin**2 * loss(scaled) < loss(plain)
    return scaled if better else plain
