"""The end of every predictor's fit: the head joins its features, and the screen is learnt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdsel.curves.cubes import map_rows
from fdsel.numerics.arrays import Array
from fdsel.prediction.conformal import HeldOut, fit_interval
from fdsel.prediction.intervals import Interval
from fdsel.prediction.limits import fit_leverage, fit_membership, fit_range, watch_curves
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.study.design import StudyDesign
from fdsel.study.worth import heavy_part


class Training(NamedTuple):
    """The rows of X as the recipe's `inputs`, y as numbers or class codes, and their design.

    Only the `trusted` references were fitted.
    """

    inputs: Sequence[Array]
    y: Array
    design: StudyDesign
    trusted: Array | None = None


def _screen(
    bare: Recipe, training: Training, errors: HeldOut | Interval | None, joint: Array, single: Array
) -> Screen:
    y, design = training.y, training.design
    features = map_rows(lambda *inputs: bare.matrix(inputs), *training.inputs)
    heavy, among = heavy_part(design)  # the model knows little where only light rows were
    leverage, own_reach = fit_leverage(features[heavy], joint, among)
    screen = Screen(
        leverages=(leverage,) if len(joint) or not bare.layout.table else (),
        covariates=tuple(fit_range(k, features[heavy, k]) for k in single.tolist()),
    )
    if errors is None:
        columns = np.union1d(joint, single)
        found = (fit_membership(features[heavy], columns, y[heavy], among),) if len(columns) else ()
        return replace(screen, memberships=found)
    trusted = np.zeros(len(y), bool)
    trusted[slice(None) if training.trusted is None else training.trusted] = True
    if isinstance(errors, HeldOut):
        rows, own, reach = errors.rows, errors.variance, own_reach
        if len(reach) < len(y):
            reach = leverage.hat(features)
            reach[heavy] = own_reach
        aside = round(len(rows) * (len(y) / design.row_weights[trusted].sum() - 1))
        source, reach = (leverage, reach[rows]) if own is None else (None, own)
        errors = fit_interval(y[rows], errors.predicted, source, reach, design.take(rows), aside)
    return replace(screen, responses=(fit_range(0, y[heavy][trusted[heavy]]),), intervals=(errors,))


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
    """The `bare` recipe with its screen. Classes have no `errors`.

    The features in `joint` are checked by their leverage, and each of `single` by its range.
    """
    columns = (np.array(joint, np.intp), np.array(single, np.intp))
    recipe = replace(bare, screen=_screen(bare, training, errors, *columns))
    return watch_heavy(recipe, training.inputs, training.design)
