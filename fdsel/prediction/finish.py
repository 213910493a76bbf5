"""The end of every predictor's fit: the head joins its features, and the screen is learnt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdsel.curves.cubes import map_rows
from fdsel.numerics.arrays import Array
from fdsel.prediction.conformal import HeldOut, fit_interval, validate
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.intervals import Interval
from fdsel.prediction.limits import (
    fit_leverage,
    fit_membership,
    fit_range,
    held_out_leverage,
    watch_curves,
)
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.study.design import StudyDesign
from fdsel.study.worth import heavy_part


class Training(NamedTuple):
    """The rows of X as the recipe's `inputs`, y as numbers or class codes, and their design.

    `set_aside` counts the further rows that were left out for their reference values.
    """

    inputs: Sequence[Array]
    y: Array
    design: StudyDesign
    set_aside: int = 0


def _screened(
    bare: Recipe, training: Training, errors: HeldOut | Interval | None, joint: Array, single: Array
) -> Recipe:
    y, design, (head,) = training.y, training.design, bare.heads
    features = map_rows(lambda *inputs: bare.matrix(inputs), *training.inputs)
    heavy, among = heavy_part(design)  # the model knows little where only light rows were
    leverage = fit_leverage(features[heavy], joint, among)
    screen = Screen(
        leverages=(leverage,) if len(joint) or not bare.layout.table else (),
        covariates=tuple(fit_range(k, features[heavy, k]) for k in single.tolist()),
    )
    if isinstance(errors, HeldOut):
        rows, predicted = errors.rows, errors.predicted
    else:
        rows, predicted = np.arange(len(y)), bare.decide(bare.mean(features))[:, 0]
    held, interval = design.take(rows), errors if isinstance(errors, Interval) else None
    if bare.classes is not None:
        if len(columns := np.union1d(joint, single)):
            membership = fit_membership(features[heavy], columns, y[heavy], among)
            screen = replace(screen, memberships=(membership,))
    else:
        if isinstance(errors, HeldOut):
            source, reach = None, errors.variance
            if reach is None:
                source, reach = leverage, leverage.hat(features)
                reach[heavy] = held_out_leverage(features[heavy], joint, among)
                reach = reach[rows]
            aside = round(len(rows) * training.set_aside / len(y))
            interval = fit_interval(y[rows], predicted, source, reach, held, aside)
        assert interval is not None and isinstance(head, NumberHead)
        if head.transform.power == 0 == head.transform.shift:  # by its law, y cannot be negative
            interval = replace(interval, transform=replace(interval.transform, floor=0.0))
        screen = replace(screen, responses=(fit_range(0, y[heavy]),), intervals=(interval,))
    if errors is not None:
        head = replace(head, validated=validate(interval, y[rows], predicted, held))
    return replace(bare, heads=(head,), screen=screen)


def watch_heavy(recipe: Recipe, inputs: Sequence[Array], design: StudyDesign) -> Recipe:
    """`watch_curves`, for which curves of little weight are not ordinary."""
    rows, design = heavy_part(design)
    return watch_curves(recipe, [x[rows] for x in inputs], design)


def finish(
    bare: Recipe,
    training: Training,
    errors: HeldOut | Interval | None,
    joint: Sequence[int],
    single: Sequence[int] = (),
) -> Recipe:
    """The `bare` recipe with its screen and its validated error.

    The features in `joint` are checked by their leverage, and each of `single` by its range.
    """
    columns = (np.array(joint, np.intp), np.array(single, np.intp))
    recipe = _screened(bare, training, errors, *columns)
    return watch_heavy(recipe, training.inputs, training.design)
