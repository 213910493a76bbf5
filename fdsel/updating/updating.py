"""A new model from the old samples and new ones, and whether it is better."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.labels import list_some
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.types import Data, Seed, Target
from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import renumber_outliers
from fdsel.maintenance.batch import unpack
from fdsel.numerics.arrays import Array
from fdsel.outliers.rule import TooManyOutliers
from fdsel.prediction.validated import NOT_USEFUL
from fdsel.study.design import Split
from fdsel.updating.candidates import BIAS, REFIT, WEIGHTED
from fdsel.updating.comparison import conclude, errors_on_new, harder_than_before, tabulate
from fdsel.updating.method import stored_method
from fdsel.updating.outcome import UpdateResult
from fdsel.updating.recording import lineage, record_errors
from fdsel.updating.seasons import Given, Seasons
from fdsel.updating.trial import OLD_MODEL, Trial


def _cautions(trial: Trial, new: BaseEstimator) -> Iterator[str]:
    data, rows = trial.data, trial.data.new.rows
    if data.repeats:
        yield f"{data.repeats} new row(s) repeat old ones, and were left out."
    if not trial.trusted[rows].all():
        odd = list_some(data.new.numbers[~trial.trusted[rows]].tolist())
        yield f"The refit sets aside the new row(s) {odd} as outliers, so no figure counts them."
    elif trial.aside[rows].any():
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
        yield "In validation the old model did not clearly beat a guess, so a better one may not."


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
    trial, rng = Trial.start(model, method, data), generator(random_state)
    new_splits, old_splits = data.new.splits(n_folds, rng), data.old.splits(n_folds, rng)

    def held_out(action: str, splits: list[Split]) -> Array:
        with warnings.catch_warnings():  # one caution stands for the warning of each fold
            warnings.filterwarnings("ignore", NOT_USEFUL)
            return trial.held_out(action, splits, n_jobs, progress)

    tried, cautions = {}, []
    for name in (actions := actions if action == "auto" else [action]):
        try:
            if name != REFIT or trial.plain is not None or action == REFIT:
                tried[name] = held_out(name, new_splits)
        except TooManyOutliers:
            if name == actions[-1] and not tried:
                raise
        if name not in tried:
            cautions.append(f"A {name} finds too many outliers to go on.")
    chosen = trial.choice(tried, data.new.rows)
    before = np.vstack([held_out(OLD_MODEL, old_splits), held_out(OLD_MODEL, new_splits)])
    after = np.vstack([held_out(chosen, old_splits), trial.nested(tried, new_splits)])

    updated = trial.fit(chosen, data.old.rows, data.new.rows)
    if chosen != BIAS:
        renumber_outliers(updated, np.r_[data.old.numbers, data.n_old + data.new.numbers])
    # A corrected model is not meant for the old samples, and kept points were chosen on them.
    record_errors(trial, updated, None if chosen == BIAS or keep_points else after)
    [*leaves(updated)][-1].lineage_ = lineage(model, data, chosen, keep_points)

    comparison, predictions = tabulate(trial, before, after)
    candidates = errors_on_new(trial, {OLD_MODEL: before[data.new.rows], **tried})
    cautions += [
        *_cautions(trial, updated),
        *(() if trial.classify else harder_than_before(comparison)),
    ]
    for line in cautions:
        warnings.warn(line, stacklevel=2)
    status, verdict = conclude(comparison, chosen)
    tables = comparison, candidates, predictions
    return UpdateResult(
        updated, chosen, status, verdict, *tables, data.new.design.describe(), tuple(cautions)
    )
