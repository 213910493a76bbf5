"""Intervals from fitting a whole estimator again without each fold.

A final model's own held-out errors are too small where its features were fitted to y.
"""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, clone

from fdsel.curves.convert import take_rows
from fdsel.curves.response import Response
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array
from fdsel.prediction.conformal import fit_interval
from fdsel.prediction.limits import fit_leverage
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.quiet import refitting

_FOLDS = 5
_inside_a_fold = ContextVar("inside_a_fold", default=False)


def _held_out(model: BaseEstimator, X: Data, y: Array, design: StudyDesign) -> Array:
    """(n, responses), with NaN for a fold that left no model, as when it selects no point."""
    predicted = np.full(y.reshape(len(y), -1).shape, np.nan)
    token = _inside_a_fold.set(True)
    try:
        for train, held in design.splits(Response(y).filled(), _FOLDS, np.random.default_rng(0)):
            with refitting(), suppress(ValueError):
                fitted = clone(model).fit(take_rows(X, train), y[train], groups=design.take(train))
                predicted[held] = np.reshape(fitted.predict(take_rows(X, held)), (len(held), -1))
    finally:
        _inside_a_fold.reset(token)
    return predicted


def with_refitted_intervals(
    recipe: Recipe,
    inputs: Sequence[Array],
    model: BaseEstimator,
    X: Data,
    y: Array,
    design: StudyDesign,
) -> Recipe:
    """The `recipe` of `model`, whose `inputs` come from X, with such intervals."""
    if _inside_a_fold.get():
        return recipe
    predicted = _held_out(model, X, y, design)
    truths, features, intervals = y.reshape(len(y), -1).T, recipe.matrix(inputs), []
    for head, truth, guess in zip(recipe.numbers, truths, predicted.T, strict=True):
        if len(rows := np.flatnonzero(np.isfinite(guess - truth))) < np.isfinite(truth).sum() / 2:
            return recipe
        leverage, reach = fit_leverage(features[:, head.first :], np.arange(head.width), design)
        own = truth[rows], guess[rows], leverage, reach[rows], design.take(rows)
        intervals.append(fit_interval(*own, 0))
    return replace(recipe, screen=replace(recipe.screen, intervals=tuple(intervals)))
