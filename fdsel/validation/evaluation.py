"""How well a model predicts, beside tuned full-spectrum PLS."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier

from fdsel.calibration.rival import TunedPLS
from fdsel.calibration.tuned import as_measured
from fdsel.curves.convert import take_rows
from fdsel.curves.response import Response, class_response, numeric_response
from fdsel.curves.types import Seed
from fdsel.estimator.responses import Subjects
from fdsel.numerics.arrays import Array
from fdsel.study.design import Split
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors
from fdsel.validation import holdout
from fdsel.validation.baseline import nearest_in_time, plain_guess
from fdsel.validation.holdout import HeldOut, Splitter, TestSet, label_columns
from fdsel.validation.judging import judge
from fdsel.validation.refitting import Sample, run_jobs
from fdsel.validation.resampling import find_step

_CHECKS = ("lower", "upper", "flagged")


@dataclass(frozen=True)
class _Fold:
    """A fitted model, and what it and PLS give for the held-out rows: (rows, responses) each."""

    model: BaseEstimator
    columns: dict[str, Array] = field(default_factory=dict)


def _as_columns(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return array.reshape(len(array), -1)


def _checks(model: BaseEstimator, new: Predictors, outputs: int) -> dict[str, Array]:
    """The intervals and flags of a model that has them."""
    step, seen = model, new
    if not hasattr(model, "predict_table"):
        if find_step(model, "predict_table")[0] is None:
            return {}
        step, seen = find_step(model, "predict_table", new)
    table = step.predict_table(seen)
    found = {name: table.filter(regex=f"^{name}(_|$)").to_numpy() for name in _CHECKS}
    return {name: np.broadcast_to(x, (len(x), outputs)) for name, x in found.items() if x.size}


def _rivals(rival: TunedPLS, known: Subjects, new: Array) -> Array:
    theirs = [rival.fit_predict(x.values, x.response, x.design, new) for x in known.each()]
    return label_columns(Response(np.column_stack(theirs), known.response.classes))


def _fold(
    model: BaseEstimator,
    sample: Sample,
    y: ArrayLike,
    train: Array,
    new: Predictors,
    rival: TunedPLS | None,
) -> _Fold:
    fitted, width = sample.fit_copy(model, y, train), _as_columns(y).shape[1]
    if new is None:
        return _Fold(fitted)
    seen = as_measured(fitted, new)
    columns = {"prediction": _as_columns(fitted.predict(seen))} | _checks(fitted, seen, width)
    if rival and sample.curves and (curves := sample.curves_of(new)):
        whole = Subjects(sample.curves.values, sample.response, sample.design, [None] * width)
        columns["pls"] = _rivals(rival, whole.take(train), curves.values)
    return _Fold(fitted, columns)


def _guesses(sample: Sample, plan: HeldOut, column: int) -> dict[str, Array]:
    """What can be said of the held-out rows without their spectra, plainest first."""
    (known, response), order = sample.response.each()[column], sample.design.order
    splits = [(np.flatnonzero(np.isin(known, train)), held) for train, held in plan.splits]
    plain = [np.tile(plain_guess(response.take(a)), len(b)) for a, b in splits]
    name = "predicting the mean" if response.classes is None else "naming the majority class"
    guesses = {name: Response(np.concatenate(plain), response.classes)}
    if order is not None and not plan.is_test:
        # Any two trends predict each other, so in a series the mean is too easy to beat.
        rows = np.concatenate([nearest_in_time(order, known[a], b) for a, b in splits])
        guesses["repeating the reference nearest in time"] = response.take(known.searchsorted(rows))
    return {name: label_columns(guess)[:, 0] for name, guess in guesses.items()}


def _table(plan: HeldOut, folds: list[_Fold], column: int) -> pd.DataFrame:
    """The held-out predictions of one response. `repeat` counts a row's earlier turns."""
    held = [rows for _, rows in plan.splits]
    table = pd.DataFrame({"row": np.concatenate(held)})
    table["repeat"] = table.groupby("row").cumcount()
    table["fold"] = np.repeat(plan.folds, [len(rows) for rows in held])
    table["reference"] = plan.reference[table["row"], column]
    for name in folds[0].columns:
        if all(name in fold.columns for fold in folds):
            table[name] = np.concatenate([fold.columns[name][:, column] for fold in folds])
    return table.infer_objects()


def evaluate(
    model: BaseEstimator,
    X: Predictors,
    y: ArrayLike,
    groups: Labels = None,
    *,
    test: TestSet | None = None,
    cv: Splitter | Iterable[Split] | int | None = None,
    names: ArrayLike | None = None,
    time: ArrayLike | None = None,
    n_folds: int = 5,
    n_repeats: int = 2,
    baseline: bool = True,
    progress: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Any:
    """Estimate the error on new samples, with every selection and tuning step inside the folds.

    Args:
        model: Any scikit-learn regressor, classifier or pipeline. It is cloned, not changed.
        X: Curves, or mixed covariates.
        y: The response; for a multi-output regressor, a column per response, with NaN for
            a missing reference if the model allows that.
        groups: Labels of samples or batches, or a `StudyDesign`. Replicates and a series are
            found without them; see `study_design`.
        test: (X, y) or (X, y, names), to use instead of cross-validation. Its repeats of
            calibration samples are not counted.
        cv: A scikit-learn splitter, or (train, test) rows, to use instead of the design's folds.
        names: The rows' names, as in `study_design`.
        time: Numbers or dates that put the rows in order.
        n_folds: Folds, each spanning the range or the classes of y.
        n_repeats: How often the folds are redrawn.
        baseline: Also tune and run full-spectrum PLS on the curves, or on the first such column.
        progress: Show a progress bar; by default only on a terminal.
        random_state: The seed of the folds.
        n_jobs: Folds run at once, as in joblib.

    Returns:
        An `Evaluation`; for several responses, a dict of them by column.

    Examples:
        >>> from fdsel import LMDCRegressor
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(link="nonlinear")
        >>> evaluate(LMDCRegressor(model="gam"), X, y).verdict[:39]
        'The model beats tuned full-spectrum PLS'
    """
    classify = is_classifier(model)
    read_response = (
        class_response if classify else partial(numeric_response, multiple=True, gaps=True)
    )
    sample = Sample.read(model, X, y, read_response, groups, names=names, time=time)
    given = label_columns(sample.response)
    labelled = given[:, 0] if given.shape[1] == 1 else given
    if given.shape[1] > 1 and hasattr(y, "columns"):
        labelled = pd.DataFrame(given, columns=y.columns)
    if test is not None and cv is not None:
        raise ValueError("test and cv both say what to hold out. Give only one.")
    if test is not None:
        plan = holdout.by_test_set(sample, test)
    elif cv is None or isinstance(cv, int):
        plan = holdout.by_design(sample, n_folds if cv is None else cv, n_repeats, random_state)
    else:
        plan = holdout.by_splitter(sample, cv)
    rival = TunedPLS.beside(model, sample.curves.axis) if baseline and sample.curves else None
    jobs = [(model, sample, labelled, a, take_rows(plan.source, b), rival) for a, b in plan.splits]
    if not plan.is_test:
        jobs.append((model, sample, labelled, np.arange(len(sample.design)), None, None))
    folds = run_jobs(_fold, jobs, n_jobs, progress, "Validating")

    models = [fold.model for fold in folds]
    fitted, found = _as_columns(models[-1].predict(X)), []
    for k, (known, _) in enumerate(sample.response.each()):
        table = _table(plan, folds[: len(plan.splits)], k).dropna(subset="reference")
        table = table.sort_values(["repeat", "row"])
        guesses = {name: x[table.index] for name, x in _guesses(sample, plan, k).items()}
        table, calibration = table.reset_index(drop=True), (given[known, k], fitted[known, k])
        design = sample.design if len(known) == len(given) else sample.design.take(known)
        found.append(judge(plan, design, table, guesses, calibration, models, classify, k))
    if len(found) == 1:
        return found[0]
    return dict(zip(getattr(y, "columns", range(len(found))), found, strict=True))
