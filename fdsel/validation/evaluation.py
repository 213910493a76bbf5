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


def _fold(
    model: BaseEstimator, sample: Sample, train: Array, new: Predictors, rival: TunedPLS | None
) -> _Fold:
    response, y = sample.response, label_columns(sample.response)
    fitted = sample.fit_copy(model, y[:, 0] if y.shape[1] == 1 else y, train)
    if new is None:
        return _Fold(fitted)
    seen = as_measured(fitted, new)
    columns = {"prediction": _as_columns(fitted.predict(seen))}
    columns |= _checks(fitted, seen, y.shape[1])
    if rival and sample.curves and (curves := sample.curves_of(new)):
        values, design = sample.curves.values[train], sample.design.take(train)
        theirs = [
            rival.fit_predict(values, Response(column, response.classes), design, curves.values)
            for column in _as_columns(response.values[train]).T
        ]
        columns["pls"] = label_columns(Response(np.column_stack(theirs), response.classes))
    return _Fold(fitted, columns)


def _guesses(sample: Sample, plan: HeldOut) -> dict[str, Array]:
    """What can be said of the held-out rows without their spectra, plainest first."""
    response, order = sample.response, sample.design.order
    plain = [np.tile(plain_guess(response.take(a)), (len(b), 1)) for a, b in plan.splits]
    name = "predicting the mean" if response.classes is None else "naming the majority class"
    guesses = {name: label_columns(Response(np.vstack(plain), response.classes))}
    if order is not None and not plan.is_test:
        # Any two trends predict each other, so in a series the mean is too easy to beat.
        rows = np.concatenate([nearest_in_time(order, *split) for split in plan.splits])
        guesses["repeating the reference nearest in time"] = label_columns(response)[rows]
    return guesses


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
        y: The response; for a multi-output regressor, a column per response.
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
    read_response = class_response if classify else partial(numeric_response, multiple=True)
    sample = Sample.read(model, X, y, read_response, groups, names=names, time=time)
    if test is not None and cv is not None:
        raise ValueError("test and cv both say what to hold out. Give only one.")
    if test is not None:
        plan = holdout.by_test_set(sample, test)
    elif cv is None or isinstance(cv, int):
        plan = holdout.by_design(sample, n_folds if cv is None else cv, n_repeats, random_state)
    else:
        plan = holdout.by_splitter(sample, cv)
    rival = TunedPLS.beside(model, sample.curves.axis) if baseline and sample.curves else None
    jobs = [(model, sample, a, take_rows(plan.source, b), rival) for a, b in plan.splits]
    if not plan.is_test:
        jobs.append((model, sample, np.arange(len(sample.design)), None, None))
    folds = run_jobs(_fold, jobs, n_jobs, progress, "Validating")

    models, guesses = [fold.model for fold in folds], _guesses(sample, plan)
    trained_on, fitted = label_columns(sample.response), _as_columns(models[-1].predict(X))
    found = []
    for k in range(trained_on.shape[1]):
        table = _table(plan, folds[: len(plan.splits)], k).sort_values(["repeat", "row"])
        own = {name: guess[table.index, k] for name, guess in guesses.items()}
        table, calibration = table.reset_index(drop=True), (trained_on[:, k], fitted[:, k])
        found.append(judge(plan, sample.design, table, own, calibration, models, classify))
    if len(found) == 1:
        return found[0]
    return dict(zip(getattr(y, "columns", range(len(found))), found, strict=True))
