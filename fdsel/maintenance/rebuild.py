"""A recipe behind corrections of its inputs, with a screen that suits the new instrument."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fdsel.fitting.class_modelling import ALPHA
from fdsel.fitting.limits import upper_limit
from fdsel.maintenance.batch import Batch
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.corrections import Correction
from fdsel.maintenance.refilling import with_filling
from fdsel.numerics.arrays import Array, Indices, rounded
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.checks import HotellingT2, Membership, QResidual, Scale, Scatter
from fdsel.prediction.class_models import ClassModels, Ellipsoid
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.intervals import Interval, student
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.linear_steps import LinearMap, Standardize, fold
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.validated import Validated

_FOLDS = 10
_MOST_NEW_AXES = 10
_CENTRAL = 0.4  # a low leverage: a transfer's own error must be covered near the centre too
_Distance = TypeVar("_Distance", HotellingT2, Membership)


def held_out_rows(samples: Indices) -> list[Array]:
    """Masks that each leave out one sample; or a tenth of them, if there are more than ten."""
    return [samples % _FOLDS == fold for fold in range(min(_FOLDS, samples.max() + 1))]


@dataclass(frozen=True)
class TransferErrors:
    """How far the standards fall, after correction, from where they should be.

    If they are `paired` with the old instrument's curves, that is the transfer's own share, which
    adds to the model's variation. Otherwise it is all the variation, and replaces a smaller one.

    Attributes:
        samples: A code per row.
        curves: For each input, the curves that they should be; None where that is not known.
        features: The held-out differences in the feature matrix.
        errors: For each number, the held-out errors on the scale of its interval.
        middle: Without pairs, the mean of their features.
    """

    paired: bool
    samples: Indices
    curves: Mapping[int, Array] | None
    features: Array
    errors: Sequence[Array]
    middle: Array | None = None

    @property
    def count(self) -> int:
        """The number of samples."""
        return int(self.samples.max()) + 1

    @property
    def join(self) -> Callable[[Array | float, Array | float], Array]:
        """Of the model's variance and the standards'."""
        return np.add if self.paired else np.maximum

    def limit(self, squares: Array) -> float:
        """What a new square seldom exceeds. Very few give no tail, so they count as ten."""
        return upper_limit(np.sqrt(squares), max(self.count, _FOLDS)) ** 2


def new_layout(recipe: Recipe, channels: Mapping[int, Channels]) -> Inputs:
    """The recipe's inputs, with the new instrument's in place of the old."""
    items = (channels[k].item if k in channels else x for k, x in enumerate(recipe.layout.items))
    return replace(recipe.layout, items=tuple(items))


def _local_step(channels: Channels, correction: Correction) -> LinearMap:
    return channels.step(correction.local, correction.old - correction.local @ correction.new)


def _step(channels: Channels, correction: Correction) -> LinearMap | Standardize:
    if not len(correction.effects):
        return _local_step(channels, correction)
    offset = correction.apply(np.zeros((1, len(correction.new))))[0]
    probes, effects = channels.weights.T @ correction.probes, channels.spread(correction.effects)
    return Standardize(channels.step(correction.local, offset), probes, effects)


def _squares(check: HotellingT2 | Membership, differences: Array) -> Array:
    return np.sum((differences[:, check.columns] @ check.whitening) ** 2, axis=1)


def _center(check: HotellingT2, evidence: TransferErrors, first: int) -> Array:
    """The standards' mean, if an offset could not bring that among the ordinary samples."""
    if evidence.middle is None or check.hat(evidence.middle[None, first:])[0] <= 1:
        return check.center
    return np.asarray(evidence.middle[first:][check.columns])


def _widened(check: _Distance, evidence: TransferErrors, first: int = 0) -> _Distance:
    extra = evidence.limit(_squares(check, evidence.features[:, first:]))
    center = {"center": _center(check, evidence, first)} if isinstance(check, HotellingT2) else {}
    return replace(check, limit=float(evidence.join(check.limit, extra)), **center)


def _count(errors: Array, evidence: TransferErrors) -> int:
    return len(np.unique(evidence.samples[~np.isnan(errors)]))


def _validated(known: Validated, errors: Array, evidence: TransferErrors) -> Validated:
    """The model's error joined with the standards', on Satterthwaite's degrees of freedom."""
    if known.error is None or not known.scaled_rmse:
        return known
    count, extra = _count(errors, evidence), float(np.nanmean(errors**2))
    before = known.scaled_rmse**2 * (1 if evidence.paired else 1 + 1 / count)
    total = float(evidence.join(before, extra))
    samples = 1 + total**2 / (before**2 / (known.samples - 1) + (total - before) ** 2 / (count - 1))
    # Without pairs, the level was found from these few references.
    samples = min(samples, known.samples, np.inf if evidence.paired else count)
    scaled = float(np.sqrt(total))
    absolute = float(np.sqrt(known.scaled_mae**2 + 2 / np.pi * (total - known.scaled_rmse**2)))
    error = known.error * scaled / known.scaled_rmse
    return Validated(error, samples, scaled, absolute, "transfer", known.useful, known.criteria)


def _head(head: NumberHead, errors: Array, evidence: TransferErrors) -> NumberHead:
    head = replace(head, validated=_validated(head.validated, errors, evidence))
    if head.restraint is None:
        return head
    # The new instrument's noise is no reason to hold a prediction back.
    leverage = _widened(head.restraint.leverage, evidence, head.first)
    return replace(head, restraint=replace(head.restraint, leverage=leverage))


def _interval(
    interval: Interval, head: NumberHead, errors: Array, evidence: TransferErrors
) -> Interval:
    count, reach = _count(errors, evidence), _CENTRAL
    if (leverage := interval.leverage) is not None:
        usual = _squares(leverage, evidence.features[:, head.first :]).mean()
        whitening = leverage.whitening / np.sqrt(evidence.join(1.0, usual))
        leverage = replace(
            leverage, center=_center(leverage, evidence, head.first), whitening=whitening
        )
        if evidence.middle is not None:  # the standards' errors already hold their own leverage
            standards = (evidence.middle + evidence.features)[:, head.first :]
            reach = float(leverage.hat(standards).mean())
    extra = student(interval.levels, count - 1) * np.sqrt(np.nanmean(errors**2))
    squares = interval.factors**2 * (1 if evidence.paired else 1 + 1 / count)
    factors = np.sqrt(evidence.join(squares, (extra / interval.widening(reach)) ** 2))
    return replace(interval, factors=factors, leverage=leverage)


def _scale(check: Scale, channels: Channels, correction: Correction, values: Array) -> Scale:
    """The calibration's usual curve, carried over to the new instrument."""
    used, weights = channels.used, abs(channels.weights)
    share, gain = weights.sum(axis=0), correction.gain

    def carried(curve: Array) -> Array:
        return np.asarray(weights.T @ curve / np.where(share > 0, share, 1.0) / gain)

    center = values.mean(axis=0) + carried(check.center[used] - correction.old)
    return replace(check, center=rounded(center, 3), spread=rounded(carried(check.spread[used]), 3))


def _further_axes(rest: Array, known: int, evidence: TransferErrors) -> tuple[Array, Array]:
    """The axes of what `known` ones leave of the standards; and the held-out mean squares left."""
    rank = min(_MOST_NEW_AXES, evidence.count - 2, max(0, rest.shape[1] // 2 - known))
    squares = np.empty(len(rest))
    for held in held_out_rows(evidence.samples):
        center = rest[~held].mean(axis=0)
        axes, left = principal_axes(rest[~held] - center, rank)[0], rest[held] - center
        squares[held] = np.mean((left - left @ axes @ axes.T) ** 2, axis=1)
    # Where the instruments agree, the rest is rounding, which is not orthogonal to the old axes.
    axes, singular = principal_axes(rest - rest.mean(axis=0), rank)
    return axes[:, singular > 1e-5], squares


def _residual(
    check: QResidual, local: LinearMap, values: Array, evidence: TransferErrors, share: float
) -> QResidual:
    """It sees only the local correction, since the rest would wipe out part of a foreign band.

    The ways in which the standards still differ become further axes. The transfer has that `share`
    in the variance of the predictions, and only so much rests on the few standards.
    """
    moved, count = replace(check, steps=(local, *check.steps)), evidence.count
    differences = moved.scaled(values)
    if evidence.curves is not None:
        differences -= check.scaled(evidence.curves[check.input])
    scores = differences @ check.axes
    rest = differences - scores @ check.axes.T
    axes, squares = _further_axes(rest, check.axes.shape[1], evidence)
    factor, scatter = float(np.sqrt(evidence.join(1.0, evidence.limit(squares)))), check.scatter
    if scatter is None and not evidence.paired:  # the standards alone can stand in for it
        scatter = Scatter(count, np.zeros(check.axes.shape[1]), 1e-7)
    if scatter is not None:
        along = np.sqrt(evidence.join(scatter.along**2, scores.var(axis=0, ddof=1)))
        beyond = float(np.sqrt(evidence.join(scatter.beyond**2, squares.mean())))
        further = np.hypot((rest @ axes).std(axis=0, ddof=1), scatter.along.min(initial=beyond))
        share = max(share, 1 - np.sum(scatter.along**2 / (along**2 + 1e-300)) / (len(along) or 1))
        effective = round(1 / ((1 - share) / scatter.count + share / count))
        scatter = Scatter(
            min(effective, scatter.count), np.r_[along, further] / factor, beyond / factor
        )
    axes = np.hstack([check.axes, axes.round(10)])
    return replace(moved, axes=axes, limit=check.limit * factor, scatter=scatter)


def _ellipsoid(ellipsoid: Ellipsoid, differences: Array, evidence: TransferErrors) -> Ellipsoid:
    """Moved by the mean of the standards' differences, and widened by their scatter."""
    # Rounded axes leave a trace of the scores in the rest, which a second pass removes.
    scores, rest = ellipsoid.split(differences / ellipsoid.beyond)
    axes, squares = _further_axes(rest := ellipsoid.split(rest)[1], len(ellipsoid.along), evidence)
    extra = upper_limit(np.sqrt(squares), evidence.count, ALPHA, 1.0) ** 2
    beyond = float(np.sqrt(evidence.join(1.0, extra)))
    along = np.sqrt(
        evidence.join((ellipsoid.along / ellipsoid.beyond) ** 2, scores.var(axis=0, ddof=1))
    )
    along = np.r_[np.maximum(along, beyond), np.hypot((rest @ axes).std(axis=0, ddof=1), beyond)]
    center, axes = (
        ellipsoid.center + differences.mean(axis=0),
        np.hstack([ellipsoid.axes, axes.round(10)]),
    )
    return Ellipsoid(center, axes, ellipsoid.beyond * along, ellipsoid.beyond * beyond)


def _class_models(
    check: ClassModels, local: LinearMap, values: Array, evidence: TransferErrors
) -> ClassModels:
    """Like the residual, they see only the local correction, and gain the standards' axes."""
    moved = replace(check, steps=(local, *check.steps))
    if evidence.curves is not None:
        expected = check.pretreated(evidence.curves[check.input])
    else:
        nearest = moved.predict(values).argmin(axis=1)
        by_pretreatment = zip(*(model.ellipsoids for model in check.models), strict=True)
        expected = [
            np.array([x.center for x in ellipsoids])[nearest] for ellipsoids in by_pretreatment
        ]
    differences = [new - old for new, old in zip(moved.pretreated(values), expected, strict=True)]
    models = []
    for model in check.models:
        pairs = zip(model.ellipsoids, differences, strict=True)
        models.append(replace(model, ellipsoids=tuple(_ellipsoid(*x, evidence) for x in pairs)))
    return replace(moved, models=tuple(models))


def rebuild(
    recipe: Recipe,
    standards: Batch,
    channels: Mapping[int, Channels],
    corrections: Mapping[int, Correction],
    evidence: TransferErrors,
) -> Recipe:
    """The recipe for the instrument that the `standards` come from."""
    layout, screen, values = new_layout(recipe, channels), recipe.screen, standards.inputs
    items = list(layout.items)
    for k, matched in channels.items():
        source = None if evidence.curves is None else evidence.curves[k]
        items[k] = with_filling(recipe.layout.items[k], matched, corrections[k], values[k], source)
    layout = replace(layout, items=tuple(items))
    steps = {k: _step(channels[k], corrections[k]) for k in channels}

    numbers = zip(screen.intervals, recipe.numbers, evidence.errors, strict=True)
    intervals = tuple(_interval(*parts, evidence) for parts in numbers)
    pairs = zip(screen.intervals, intervals, strict=True)
    shares = [1 - (old.factors[0] / (new.factors[0] or 1.0)) ** 2 for old, new in pairs]
    share = max(shares, default=0.0) if evidence.paired else 1.0

    def behind(part: Features) -> Features:
        if (k := part.input) not in steps:
            return part
        return replace(part, steps=fold((steps[k], *part.steps), layout.items[k].size))

    def scale(check: Scale) -> Scale:
        k = check.input
        return _scale(check, channels[k], corrections[k], values[k]) if k in steps else check

    def residual(check: QResidual) -> QResidual:
        if (k := check.input) not in steps:
            return check
        return _residual(
            check, _local_step(channels[k], corrections[k]), values[k], evidence, share
        )

    def class_models(check: ClassModels) -> ClassModels:
        if (k := check.input) not in steps:
            return check
        return _class_models(check, _local_step(channels[k], corrections[k]), values[k], evidence)

    have = [channels[k].used if k in steps else x for k, x in enumerate(recipe.watched)]
    lost = {check.input for check in screen.impossible(have)}
    screen = replace(
        screen,
        scales=tuple(map(scale, screen.scales)),
        residuals=tuple(map(residual, screen.possible(have))),
        leverages=tuple(_widened(check, evidence) for check in screen.leverages),
        memberships=tuple(_widened(check, evidence) for check in screen.memberships),
        class_models=tuple(class_models(x) for x in screen.class_models if x.input not in lost),
        intervals=intervals,
    )
    numbered = zip(recipe.numbers, evidence.errors, strict=True)
    heads = tuple(_head(*pair, evidence) for pair in numbered) or recipe.heads
    features = tuple(map(behind, recipe.features))
    if recipe.identity is not None:
        moved = class_models(recipe.class_models[0])
        heads = (replace(recipe.identity, function=replace(moved, input=0, steps=())),)
        features = (Features(moved.input, fold(moved.steps, layout.items[moved.input].size)),)
    return replace(recipe, layout=layout, features=features, heads=heads, screen=screen)
