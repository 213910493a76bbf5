"""A new model from the old samples and new ones, and whether it is better."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.covariates import level_text
from fdsel.curves.labels import list_some
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.types import Data, Seed, Target
from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import change_heads, outliers_of, renumber_outliers
from fdsel.fitting.conformal import validate
from fdsel.maintenance.batch import response_names, unpack
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.outliers.rule import TooManyOutliers
from fdsel.persistence.document import assemble
from fdsel.persistence.summary import describe
from fdsel.study.design import Split
from fdsel.updating.candidates import BIAS, REFIT, WEIGHTED, choose, correct_bias, refit
from fdsel.updating.comparison import conclude, harder_than_before, held_out_error, tabulate
from fdsel.updating.method import stored_method
from fdsel.updating.outcome import UpdateResult
from fdsel.updating.seasons import Given, Seasons
from fdsel.validation.fold import as_columns
from fdsel.validation.refitting import run_jobs

_OLD = "old model"
_NONE = np.zeros(0, np.intp)


@dataclass(frozen=True)
class _Trial:
    """The fitted `model`, its `method`, and the rows that are `trusted` for a bias or a figure."""

    model: BaseEstimator
    method: BaseEstimator
    data: Seasons
    trusted: Mask

    def fit(self, action: str, old: Indices, new: Indices) -> BaseEstimator:
        if action in (REFIT, WEIGHTED):
            return refit(self.method, self.data, old, new, weigh=action == WEIGHTED)
        model = self.model
        if len(old) < len(self.data.old.rows):  # the old model has seen those that are held out
            model = refit(self.method, self.data, old, _NONE, weigh=False)
        if action == _OLD or not len(new := new[self.trusted[new]]):
            return model
        return correct_bias(model, self.data, new)

    def predict(self, action: str, old: Indices, new: Indices, held: Indices) -> Array:
        return as_columns(self.fit(action, old, new).predict(take_rows(self.data.sample.X, held)))

    def held_out(
        self, action: str, splits: list[Split], n_jobs: int | None, progress: bool | None
    ) -> Array:
        """For the rows of one season, which `splits` divides. The other is always trained on."""
        old, new = self.data.old.rows, self.data.new.rows
        jobs = [
            (action, *((old, train) if held[0] in new else (train, new)), held)
            for train, held in splits
        ]
        folds = run_jobs(self.predict, jobs, n_jobs, progress, f"Validating the {action}")
        return _comparable(
            np.vstack(folds)[np.argsort(np.concatenate([x for _, x in splits]))], self.classify
        )

    @property
    def classify(self) -> bool:
        return hasattr(self.model, "classes_")


def _comparable(values: Array, classify: bool) -> Array:
    """Classes as text, so that 1 and 1.0 are one class."""
    return np.vectorize(level_text, [object])(values) if classify else values


def _set_aside(fitted: BaseEstimator, data: Seasons) -> Mask:
    return np.isin(
        np.arange(len(data.references)), np.concatenate([x.rows for x in outliers_of(fitted)])
    )


def _choice(trial: _Trial, y: Array, predicted: Mapping[str, Array], rows: Indices) -> str:
    """By the held-out predictions of the new samples, of which these `rows` count."""
    rows, new = rows[trial.trusted[rows]], trial.data.new
    at = np.searchsorted(new.rows, rows)
    losses = {
        action: (x[at] != y[rows]) * 1.0 if trial.classify else (x[at] - y[rows]) ** 2
        for action, x in predicted.items()
    }
    return choose(losses, new.design.held_together[at], new.design.row_weights[at])


def _record(trial: _Trial, new: BaseEstimator, y: Array, predicted: Array | None) -> None:
    """The old model's names and criteria go to the new, with the error of `predicted`."""
    recipe, heads = unpack(new).recipe, []
    for k, (before, head) in enumerate(
        zip(unpack(trial.model).recipe.heads, recipe.heads, strict=True)
    ):
        known = before.validated
        if predicted is not None and head.validated.error is not None:
            rows = np.flatnonzero(trial.trusted & pd.notna(y[:, k]))
            interval = None if trial.classify else recipe.screen.intervals[k]
            figures = validate(
                interval, y[rows, k], predicted[rows, k], trial.data.sample.design.take(rows)
            )
            known = replace(figures, source="evaluate", criteria=known.criteria)
        heads.append(replace(head, name=before.name, validated=known))
    change_heads(new, heads)


def _lineage(model: BaseEstimator, data: Seasons, action: str, keep_points: bool) -> pd.DataFrame:
    try:
        parent = assemble(describe(model))["sha256"]
    except TypeError:  # it has a step of another library, and so can have no file
        parent = ""
    generation = {
        "parent": parent,
        "action": action,
        "old_samples": data.old.design.n_samples,
        "new_samples": data.new.design.n_samples,
        "kept_points": keep_points,
    }
    earlier = getattr([*leaves(model)][-1], "lineage_", None)
    return pd.concat([earlier, pd.DataFrame([generation])], ignore_index=True)


def _cautions(trial: _Trial, new: BaseEstimator, aside: Mask) -> Iterator[str]:
    data, rows = trial.data, trial.data.new.rows
    if data.repeats:
        yield f"{data.repeats} new row(s) repeat old ones, and were left out."
    if not trial.trusted[rows].all():
        odd = list_some(data.new.numbers[~trial.trusted[rows]].tolist())
        yield f"The refit sets aside the new row(s) {odd} as outliers, so no figure counts them."
    elif aside[rows].any():
        yield "A plain refit takes most new samples for outliers. Verify their references."
    flagged = (
        new.predict_table(take_rows(data.sample.X, rows))["flagged"]
        if hasattr(new, "predict_table")
        else []
    )
    if 2 * sum(flagged) > len(rows):
        yield (
            f"The new model still flags {sum(flagged)} of the {len(rows)} new spectra. If the "
            "instrument has changed, use transfer; or else add more new samples."
        )
    if any(head.validated.useful is False for head in unpack(trial.model).recipe.heads):
        yield "Validation found the old model useless, so a better one may be useless too."


def update(
    model: BaseEstimator,
    X: Data,
    y: Target,
    X_new: Data,
    y_new: Target,
    *,
    groups: ArrayLike | None = None,
    groups_new: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    sample_weight_new: ArrayLike | None = None,
    action: str = "auto",
    keep_points: bool = False,
    n_folds: int = 5,
    progress: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> UpdateResult:
    """A new model by the stored method, and how it compares with the old one.

    The method is fitted on all the samples. A refit with the new samples weighed up, or a mere bias
    correction, takes its place if it predicts held-out new samples better by a standard error.

    Args:
        model: A fitted or loaded predictor of fdsel's. It is left as it is.
        X: The samples that it was fitted on, with those of earlier updates.
        y: Their references.
        X_new: The new samples, on the same axis. Ten or more are best.
        y_new: Their references. Rows without any are left out.
        groups: Labels of the old samples or their batches. Replicates are also found without.
        groups_new: The same for the new ones.
        sample_weight: A weight for each old row.
        sample_weight_new: The same for the new ones; by default 1.
        action: "auto", or one of "refit", "weighted refit" and "bias correction" to do just that.
        keep_points: Keep the points and their pretreatment, the filters, or the covariates.
        n_folds: Folds of the new samples, and of the old ones.
        progress: Show progress bars; by default only on a terminal.
        random_state: The seed of the folds.
        n_jobs: Folds run at once, as in joblib.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> X, fat = tecator.frame, tecator.table["fat"]
        >>> model = fdsel.PLSRegressorCV(pretreatment="snv").fit(X[:129], fat[:129])
        >>> result = update(model, X[:129], fat[:129], X[172:192], fat[172:192] + 8)
        >>> result.action, result.status
        ('bias correction', 'better')
    """
    check_count("n_folds", n_folds, 2)
    model = getattr(model, "best_estimator_", model)
    recipe, method = unpack(model).recipe, stored_method(model, keep_points)
    actions = [REFIT, WEIGHTED, BIAS] if recipe.classes is None else [REFIT, WEIGHTED]
    check_choice("action", action, ("auto", *actions))
    given = Given(X, y, groups, sample_weight), Given(X_new, y_new, groups_new, sample_weight_new)
    data = Seasons.read(method, recipe, *given)
    old, new, classify = data.old, data.new, recipe.classes is not None
    truth, rng = _comparable(data.references, classify), generator(random_state)

    # A few new outliers are mistakes. Where most are, they are the change that is to be learnt.
    try:
        plain = refit(method, data, old.rows, new.rows, weigh=False)
        aside = _set_aside(plain, data)
    except TooManyOutliers as error:
        plain, aside = None, np.isin(np.arange(len(truth)), error.outliers.rows)
    trusted = ~aside
    trusted[new.rows] |= 2 * aside[new.rows].sum() >= len(new.rows)
    trial, cautions = _Trial(model, method, data, trusted), []
    held_out = partial(trial.held_out, n_jobs=n_jobs, progress=progress)

    splits, tried = new.splits(n_folds, rng), {}
    for name in actions if action == "auto" else [action]:
        try:
            if name != REFIT or plain is not None or action == REFIT:
                tried[name] = held_out(name, splits)
        except TooManyOutliers:
            if action != "auto" or (name == actions[-1] and not tried):
                raise
            cautions.append(f"A {name} finds too many outliers to go on.")
    chosen = _choice(trial, truth, tried, new.rows)
    # Each fold gets the choice of the others, or the winner's luck would pass for skill.
    after = tried[chosen].copy()
    for train, held in splits:
        at = np.searchsorted(new.rows, held)
        after[at] = tried[_choice(trial, truth, tried, train)][at]
    old_splits = old.splits(n_folds, rng)
    before = np.vstack([held_out(_OLD, old_splits), held_out(_OLD, splits)])
    after = np.vstack([held_out(chosen, old_splits), after])

    updated = (
        plain if chosen == REFIT and plain is not None else trial.fit(chosen, old.rows, new.rows)
    )
    if chosen != BIAS:
        renumber_outliers(updated, np.r_[old.numbers, data.n_old + new.numbers])
    # A corrected model is not meant for the old samples, and kept points were chosen on them.
    _record(trial, updated, truth, None if chosen == BIAS or keep_points else after)
    [*leaves(updated)][-1].lineage_ = _lineage(model, data, chosen, keep_points)
    names = response_names(recipe)
    comparison, predictions = tabulate(data, trusted, names, truth, before, after, classify)
    status, verdict = conclude(comparison, chosen)
    weights = new.design.row_weights * trusted[new.rows]
    errors = {
        name: [
            held_out_error(a, b, weights, classify)
            for a, b in zip(truth[new.rows].T, x.T, strict=True)
        ]
        for name, x in {_OLD: before[new.rows], **tried}.items()
    }
    cautions += [
        *_cautions(trial, updated, aside),
        *(() if classify else harder_than_before(comparison)),
    ]
    for line in cautions:
        warnings.warn(line, stacklevel=2)
    candidates = pd.DataFrame(errors, names).T
    return UpdateResult(
        updated,
        chosen,
        status,
        verdict,
        comparison,
        candidates,
        predictions,
        new.design.describe(),
        tuple(cautions),
    )
