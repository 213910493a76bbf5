"""Predictions and intervals from fitting a model again without each fold.

A final model's own held-out errors are too small where its features were fitted to y.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, clone

from fdsel.curves.convert import take_rows
from fdsel.curves.response import Response
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array
from fdsel.prediction.conformal import fit_interval, validate
from fdsel.prediction.limits import fit_leverage, held_out_leverage
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.quiet import refitting

_FOLDS = 5
_inside_a_fold = ContextVar("inside_a_fold", default=False)


def predict_in_folds(
    predict: Callable[[Array, Array], Array],
    y: Response,
    design: StudyDesign,
    owners: Array | None = None,
) -> Array:
    """(rows, responses): what `predict(train, rows)` gives for the rows of each held-out fold.

    Where `design` and `train` are of averaged samples, `owners` gives each row's sample.
    """
    owners = np.arange(len(design)) if owners is None else owners
    predicted = np.empty((len(owners), y.columns().shape[1]))
    for train, held in design.splits(y.filled(), _FOLDS, np.random.default_rng(0)):
        rows = np.flatnonzero(np.isin(owners, held))
        predicted[rows] = np.reshape(predict(train, rows), (len(rows), -1))
    return predicted


def _held_out(model: BaseEstimator, X: Data, y: Array, design: StudyDesign) -> Array:
    """With NaN for a fold that left no model, as when it selects no point."""

    def predict(train: Array, held: Array) -> Array:
        with refitting(), suppress(ValueError):
            fitted = clone(model).fit(take_rows(X, train), y[train], groups=design.take(train))
            return np.asarray(fitted.predict(take_rows(X, held)))
        return np.full(len(held), np.nan)

    token = _inside_a_fold.set(True)
    try:
        return predict_in_folds(predict, Response(y), design)
    finally:
        _inside_a_fold.reset(token)


def with_refitted_intervals(
    recipe: Recipe,
    inputs: Sequence[Array],
    model: BaseEstimator,
    X: Data,
    y: Array,
    design: StudyDesign,
) -> Recipe:
    """The `recipe` of `model`, whose `inputs` come from X, with such intervals and errors."""
    if _inside_a_fold.get():
        return recipe
    predicted = _held_out(model, X, y, design)
    truths, features, intervals, heads = y.reshape(len(y), -1).T, recipe.matrix(inputs), [], []
    for head, truth, guess in zip(recipe.numbers, truths, predicted.T, strict=True):
        if len(rows := np.flatnonzero(np.isfinite(guess - truth))) < np.isfinite(truth).sum() / 2:
            return recipe
        read, held = (features[:, head.first :], np.arange(head.width), design), design.take(rows)
        leverage, reach = fit_leverage(*read), held_out_leverage(*read)[rows]
        intervals.append(
            interval := fit_interval(truth[rows], guess[rows], leverage, reach, held, 0)
        )
        heads.append(replace(head, validated=validate(interval, truth[rows], guess[rows], held)))
    screen = replace(recipe.screen, intervals=tuple(intervals))
    return replace(recipe, heads=tuple(heads), screen=screen)
