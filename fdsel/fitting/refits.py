"""Predictions and intervals from fitting a model again without each fold.

A final model's own held-out errors are too small where its features were fitted to y.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.response import Response
from fdsel.curves.types import Data
from fdsel.fitting.conformal import fit_interval, validate
from fdsel.fitting.limits import fit_leverage, held_out_leverage
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize

_FOLDS = 5
_FEW_UNITS, _UNITS_PER_CHOICE = 100, 5  # see `python benchmarks/intervals.py coverage`
Fitter = Callable[[Data, Array, StudyDesign], BaseEstimator]  # from X, y and their design


def needs_refits(design: StudyDesign, choices: int) -> bool:
    """Whether a model that made so many `choices` on these samples must be refitted in folds.

    Otherwise its own leave-one-out errors serve. They are too small if there are few independent
    units for each choice, such as a candidate point or a smoothing parameter.
    """
    share = EffectiveSize.of(design.weights, len(design)).count / len(design)
    units = design.n_samples if design.only_copies else design.held_together.max() + 1
    return choices > 0 and share * units < max(_FEW_UNITS, _UNITS_PER_CHOICE * choices)


def predict_in_folds(
    predict: Callable[[Array, Array], Array],
    y: Response,
    design: StudyDesign,
    owners: Indices | None = None,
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


def _held_out(fit: Fitter, X: Data, y: Array, design: StudyDesign) -> Array:
    """With NaN for a fold that left no model, as when it selects no point."""

    def predict(train: Indices, held: Indices) -> Array:
        with suppress(ValueError):
            fitted = fit(take_rows(X, train), y[train], replace(design.take(train), refit=True))
            return np.asarray(fitted.predict(take_rows(X, held)))
        return np.full(len(held), np.nan)

    return predict_in_folds(predict, Response(y), design)


def with_refitted_intervals(
    recipe: Recipe, inputs: Sequence[Array], fit: Fitter, X: Data, y: Array, design: StudyDesign
) -> Recipe:
    """The `recipe`, whose `inputs` come from X, with intervals and errors from `fit` in folds."""
    predicted = _held_out(fit, X, y, design)
    truths, features, intervals, heads = y.reshape(len(y), -1).T, recipe.matrix(inputs), [], []
    for head, truth, guess in zip(recipe.numbers, truths, predicted.T, strict=True):
        if len(rows := np.flatnonzero(np.isfinite(guess - truth))) < np.isfinite(truth).sum() / 2:
            return recipe
        read, held = (features[:, head.first :], np.arange(head.width), design), design.take(rows)
        leverage, leverages = fit_leverage(*read), held_out_leverage(*read)[rows]
        intervals.append(
            interval := fit_interval(truth[rows], guess[rows], leverage, leverages, held, 0)
        )
        heads.append(replace(head, validated=validate(interval, truth[rows], guess[rows], held)))
    screen = replace(recipe.screen, intervals=tuple(intervals))
    return replace(recipe, heads=tuple(heads), screen=screen)
