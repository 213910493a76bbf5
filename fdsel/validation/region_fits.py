"""Held-out predictions from some of the channels, by a model that is fitted again on those."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone

from fdsel.curves.convert import as_kind, take_rows
from fdsel.curves.covariates import covariate_kind, is_mixed, named_columns
from fdsel.curves.cover import describe_ranges
from fdsel.curves.read import Curves, unwrap
from fdsel.curves.response import Response
from fdsel.estimator.flattening import leaves
from fdsel.estimator.nested import nested_estimators
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.study.design import Split, StudyDesign
from fdsel.study.rows import Predictors
from fdsel.validation.baseline import plain_guess
from fdsel.validation.fold import as_columns
from fdsel.validation.holdout import label_columns
from fdsel.validation.refitting import Sample, run_jobs

_TOO_NARROW = (
    "The model cannot be fitted on some regions alone, so those cannot be called replaceable. "
    "Give wider regions, or a lower n_levels."
)


@dataclass(frozen=True)
class RegionFits:
    """Each row of `design` has a `reference`, and a held-out `guess` that needs no curve.

    `predict(kept, alone)` gives its held-out prediction from the `kept` channels; if `alone`,
    without any other covariate. Classes are codes. `refitted` says in words what is fitted.
    """

    reference: Array
    guess: Array
    design: StudyDesign
    predict: Callable[[Mask, bool], Array]
    refitted: str


def held_out_guess(response: Response, design: StudyDesign, splits: list[Split]) -> Array:
    """(rows, responses): the mean or the commonest class of the rows that its fold trains on."""
    guess = np.empty_like(as_columns(response.values))
    for train, held in splits:
        guess[held] = plain_guess(response.take(train), design.take(train).weights)
    return guess


def _narrowed(model: BaseEstimator, curves: Curves, kept: Mask) -> BaseEstimator | None:
    """A clone whose options speak only of the `kept` channels; None if it has no point left."""
    model, whole, axis = clone(model), curves.axis, curves.axis[kept]
    first = next(leaves(getattr(model, "estimator", model)))
    for step in (x for x in nested_estimators(model) if hasattr(x, "argvals")):
        # A bare array does not show where channels are missing, so its first step is told.
        if step.argvals is not None or (step is first and curves.layout.kind == "array"):
            step.set_params(argvals=axis)
        for name in ("exclude", "ranges"):
            if (spans := getattr(step, name, None)) is not None:
                left = [x for x in spans if min(x) <= axis[-1] and max(x) >= axis[0]]
                step.set_params(**{name: left})
        if np.ndim(getattr(step, "points", 0)) == 1:
            if not (points := [x for x in step.points if kept[np.abs(whole - x).argmin()]]):
                return None
            step.set_params(points=points)
    return model


def _channels(X: Predictors, curves: Curves, kept: Mask, alone: bool) -> Predictors:
    """X in its own type, with only the `kept` channels of its main `curves`."""
    layout = replace(curves.layout, axis=curves.axis[kept], order=np.arange(kept.sum()), names=None)
    cut = as_kind(curves.values[:, kept], layout, curves.samples)
    columns = dict(named_columns(X).items()) if is_mixed(X) else {}
    main = next((name for name, x in columns.items() if covariate_kind(unwrap(x)) == "curve"), None)
    if main is None:
        return cut
    return {main: cut} if alone else columns | {main: cut}


def _fold(model: BaseEstimator, sample: Sample, y: Array, train: Indices, held: Indices) -> Array:
    return as_columns(sample.fit_copy(model, y, train).predict(take_rows(sample.X, held)))


def model_fits(
    model: BaseEstimator, sample: Sample, curves: Curves, splits: list[Split], n_jobs: int | None
) -> list[RegionFits]:
    """For each response. The whole model is fitted again in each of the `splits`."""
    classes, labels = sample.response.classes, label_columns(sample.response)
    y = labels[:, 0] if labels.shape[1] == 1 else labels
    order = np.concatenate([held for _, held in splits]).argsort()
    guesses = held_out_guess(sample.response.filled(), sample.design, splits)
    done: dict[tuple[bytes, bool], Array] = {}  # one fit serves all the responses
    failures: list[ValueError] = []

    def refit(kept: Mask, alone: bool) -> Array:
        if (copy := _narrowed(model, curves, kept)) is None:
            return guesses
        part = replace(sample, X=_channels(sample.X, curves, kept, alone))
        try:
            folds = run_jobs(_fold, [(copy, part, y, *x) for x in splits], n_jobs, False, "")
        except ValueError as error:
            if not alone:
                error.add_note(f"That is on the channels {describe_ranges(curves.axis, kept)}.")
                raise
            if not failures:
                warnings.warn(f"{_TOO_NARROW} It said: {error}", stacklevel=2)
            failures.append(error)
            return guesses
        predicted = np.vstack(folds)[order]
        return predicted if classes is None else np.searchsorted(classes, predicted)

    def predict(rows: Indices, column: int, kept: Mask, alone: bool) -> Array:
        if (key := (kept.tobytes(), alone)) not in done:
            done[key] = refit(kept, alone)
        return done[key][rows, column]

    words = f"the whole {type(model).__name__}, in each of {len(splits)} folds"
    return [
        RegionFits(
            one.values, guesses[rows, k], sample.design.take(rows), partial(predict, rows, k), words
        )
        for k, (rows, one) in enumerate(sample.response.each())
    ]
