"""The end of every predictor's fit: the head joins its features, and the screen is learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.curves.cubes import map_rows
from fdsel.fitting.class_modelling import ALPHA, fit_class_models
from fdsel.fitting.conformal import HeldOut, fit_interval, validate
from fdsel.fitting.fit import Fit
from fdsel.fitting.limits import (
    fit_leverage,
    fit_membership,
    fit_range,
    held_out_leverage,
    watch_curves,
)
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.intervals import Interval
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import apply_steps
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import heavy_part


def _screened(bare: Recipe, fit: Fit) -> Recipe:
    data, head, errors = fit.data, fit.head, fit.held_out
    y, design, single = data.response.values, data.design, np.array(fit.single, np.intp)
    joint = np.array(range(head.width) if fit.joint is None else fit.joint, np.intp)
    features = map_rows(lambda *inputs: bare.matrix(inputs), *data.inputs)
    heavy, among = heavy_part(design)  # the model knows little where only light rows were
    leverage = fit_leverage(features[heavy], joint, among)
    screen = replace(
        bare.screen,
        leverages=(leverage,) if len(joint) or not bare.layout.table else (),
        covariates=tuple(fit_range(k, features[heavy, k]) for k in single.tolist()),
    )
    if isinstance(errors, HeldOut):
        rows, predicted = errors.rows, errors.predicted
    else:
        rows, predicted = np.arange(len(y)), bare.decide(bare.mean(features))[:, 0]
    held, interval = design.take(rows), errors if isinstance(errors, Interval) else None
    if bare.classes is not None:
        if not screen.class_models and len(columns := np.union1d(joint, single)):
            membership = fit_membership(features[heavy], columns, y[heavy], among)
            screen = replace(screen, memberships=(membership,))
    elif isinstance(head, NumberHead):
        if isinstance(errors, HeldOut):
            source, leverages = None, errors.variance
            if leverages is None:
                source, leverages = leverage, leverage.hat(features)
                leverages[heavy] = held_out_leverage(features[heavy], joint, among)
                leverages = leverages[rows]
            aside = round(len(rows) * data.outliers.references / len(y))
            interval = fit_interval(y[rows], predicted, source, leverages, held, aside)
        assert interval is not None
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


def watch_classes(
    recipe: Recipe, inputs: Sequence[Array], codes: Indices, design: StudyDesign
) -> Recipe:
    """The classifier's recipe with class models of its raw curves, learnt anew.

    They replace any check of the classes on the features. Several curves share the false alarms.
    """
    rows, design = heavy_part(design)
    curves = [(k, item) for k, item in enumerate(recipe.layout.items) if item.kind == "curve"]
    learnt = (
        fit_class_models(
            k,
            item,
            apply_steps(recipe.leading(k), inputs[k][rows]),
            codes[rows],
            design,
            ALPHA / len(curves),
        )
        for k, item in curves
    )
    checks = tuple(replace(x, steps=(*recipe.leading(x.input), *x.steps)) for x in learnt if x)
    if not checks:
        return recipe
    return replace(recipe, screen=replace(recipe.screen, class_models=checks, memberships=()))


def finish(fit: Fit) -> Recipe:
    """The fit as a recipe, with its interval, its validated error and the limits of its flags."""
    data = fit.data
    features = tuple(replace(x, steps=(*data.leading, *x.steps)) for x in fit.features)
    recipe = Recipe(data.layout, features, (fit.head,))
    if recipe.identity is not None:  # its head is the check of the classes
        return watch_heavy(recipe, data.inputs, data.design)
    if recipe.classes is not None:
        recipe = watch_classes(recipe, data.inputs, data.response.values, data.design)
    return watch_heavy(_screened(recipe, fit), data.inputs, data.design)
