"""How well a model predicts, beside tuned full-spectrum PLS."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector
from sklearn.model_selection import PredefinedSplit

from fdsel.calibration.frontier import tabulate
from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.curves.convert import take_rows
from fdsel.curves.curve_response import leading_score, read_curve_response
from fdsel.curves.labels import near_matches
from fdsel.curves.matching import in_rows_of
from fdsel.curves.response import Response, check_lengths, class_response
from fdsel.curves.types import Seed
from fdsel.estimator.flattening import predicts_curves
from fdsel.estimator.pipeline import renumber_outliers
from fdsel.estimator.responses import read_responses
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.criteria import Criteria
from fdsel.study.design import Split
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors
from fdsel.study.weights import drop_weightless
from fdsel.validation import holdout
from fdsel.validation.baseline import nearest_in_time, plain_guess
from fdsel.validation.curve_evaluation import evaluate_curves
from fdsel.validation.fold import Fold, FoldRunner, as_columns
from fdsel.validation.holdout import Splitter, TestSet, ValidationPlan, label_columns
from fdsel.validation.judging import is_settled, judge
from fdsel.validation.outcome import Evaluation
from fdsel.validation.recording import findings, record
from fdsel.validation.refitting import Sample, run_jobs

_AUTO_REPEATS = 2
Limit = float | Mapping[Hashable, float] | None  # for every response, or by column


def _guesses(sample: Sample, plan: ValidationPlan, column: int) -> dict[str, Array]:
    """What can be said of the held-out rows without their spectra, plainest first."""
    (known, response), order = sample.response.each()[column], sample.design.order
    splits = [(np.flatnonzero(np.isin(known, train)), held) for train, held in plan.splits]
    design = sample.design
    plain = [
        np.tile(plain_guess(response.take(a), design.take(known[a]).weights), len(b))
        for a, b in splits
    ]
    name = "predicting the mean" if response.classes is None else "naming the majority class"
    guesses = {name: Response(np.concatenate(plain), response.classes)}
    if order is not None and not plan.is_test:
        # Any two trends predict each other, so in a series the mean is too easy to beat.
        rows = np.concatenate([nearest_in_time(order, known[a], b) for a, b in splits])
        guesses["repeating the reference nearest in time"] = response.take(known.searchsorted(rows))
    return {name: label_columns(guess)[:, 0] for name, guess in guesses.items()}


def _table(plan: ValidationPlan, folds: list[Fold], column: int) -> pd.DataFrame:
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


def _pls_settings(plan: ValidationPlan, folds: list[Fold], column: int) -> pd.DataFrame | None:
    if not folds[0].pls_settings:
        return None
    rows = [(k, *fold.pls_settings[column]) for k, fold in zip(plan.folds, folds, strict=False)]
    table = pd.DataFrame(rows, columns=["fold", "pretreatment", "n_components"])
    table.insert(0, "repeat", table.groupby("fold").cumcount())
    return table


def _judged(
    sample: Sample, plan: ValidationPlan, folds: list[Fold], final: BaseEstimator
) -> list[Evaluation]:
    models = [final] if plan.is_test else [*(fold.model for fold in folds), final]
    given, fitted, results = label_columns(sample.response), as_columns(final.predict(sample.X)), []
    for k, (known, response) in enumerate(sample.response.each()):
        table = _table(plan, folds, k).dropna(subset="reference").sort_values(["repeat", "row"])
        if sample.design.weights is not None and not plan.is_test:
            table["weight"] = sample.design.row_weights[table["row"]]
        guesses = {name: x[table.index] for name, x in _guesses(sample, plan, k).items()}
        table, calibration = table.reset_index(drop=True), (given[known, k], fitted[known, k])
        design = sample.design if len(known) == len(given) else sample.design.take(known)
        classify = response.classes is not None
        results.append(judge(plan, design, table, guesses, calibration, models, classify, k))
    return results


def _of_rows(labels: ArrayLike | None, rows: Indices, n: int, what: str) -> ArrayLike | None:
    if labels is None:
        return None
    check_lengths(n, len(labels), what)  # type: ignore[arg-type]
    return take_rows(labels, rows)


def _renumbered(
    cv: Splitter | Iterable[Split] | int | None, rows: Indices, n: int
) -> Splitter | Iterable[Split] | int | None:
    """Splits that name rows of X, for the `rows` that are left of its `n`."""
    if isinstance(cv, PredefinedSplit):
        cv = list(cv.split())
    if isinstance(cv, str | Splitter) or not isinstance(cv, Iterable):
        return cv
    try:
        splits = [
            [np.flatnonzero(np.isin(rows, np.arange(n)[np.asarray(x)])) for x in pair]
            for pair in cv
        ]
        return [(train, held) for train, held in splits if len(held)]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must hold (train, test) pairs of the {n} rows of X: {error}."
        ) from None


def _criteria(responses: Sequence[Hashable], classify: bool, **limits: Any) -> list[Criteria]:
    """Those of each response."""
    for name, limit in limits.items():
        if isinstance(limit, Mapping) and (odd := [x for x in limit if x not in responses]):
            raise ValueError(
                f"{name} names {odd[0]!r}. {near_matches(odd[0], responses, 'responses')}"
            )
    each = [
        Criteria(**{k: x.get(response) if isinstance(x, Mapping) else x for k, x in limits.items()})
        for response in responses
    ]
    for criteria in each:
        criteria.check_task(classify)
    return each


def evaluate(
    model: BaseEstimator,
    X: Predictors,
    y: ArrayLike,
    groups: Labels = None,
    *,
    sample_weight: ArrayLike | None = None,
    test: TestSet | None = None,
    cv: Splitter | Iterable[Split] | int | None = None,
    names: ArrayLike | None = None,
    time: ArrayLike | None = None,
    n_folds: int = 5,
    n_repeats: int | Literal["auto"] = 2,
    baseline: bool = True,
    frontier: bool = False,
    max_error: Limit = None,
    max_bias: Limit = None,
    slope_range: tuple[float, float] | None = None,
    min_recall: float | None = None,
    lab_error: Limit = None,
    max_error_ratio: Limit = None,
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
        sample_weight: A weight per row of X. Every fit is weighted, PLS and the plain guess too,
            and each figure counts a row by its weight. Rows of weight 0 are neither fitted nor
            predicted. The rows of a `test` set count once each.
        test: (X, y), (X, y, names) or (X, y, names, groups), to use instead of cross-validation.
            Its repeats of calibration samples are not counted. The criteria allow for its groups.
        cv: A scikit-learn splitter, or (train, test) rows, to use instead of the design's folds.
        names: The rows' names, as in `study_design`.
        time: Numbers or dates that put the rows in order.
        n_folds: Folds, each spanning the range or the classes of y.
        n_repeats: How often the folds are drawn. "auto" draws them a second time only if that
            could change the verdict, or most of several.
        baseline: Also tune and run full-spectrum PLS on the curves, or on the first such column.
        frontier: Also give a tuned model's held-out error at each number of points. It needs folds
            and the baseline.
        max_error: An acceptance criterion: the largest RMSE. Like the next five, it is met, missed
            or undecided by its 95% confidence interval, and is stored in the model for `check`. For
            several responses, each may be a dict by column.
        max_bias: The largest bias, in either direction.
        slope_range: (low, high) for the slope of the references on the predictions.
        min_recall: The least share of each class that must be recognised.
        lab_error: The standard error of the reference method (SEL).
        max_error_ratio: The largest RMSE as a multiple of `lab_error`; by default 2.
        progress: Show a progress bar; by default only on a terminal.
        random_state: The seed of the folds.
        n_jobs: Folds run at once, as in joblib.

    Returns:
        An `Evaluation`; for several responses, a dict of them by column; for a curve, a
        `CurveEvaluation`.

    Examples:
        >>> from fdsel import LMDCRegressor
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(link="nonlinear")
        >>> evaluate(LMDCRegressor(model="gam"), X, y).verdict[:39]
        'The model beats tuned full-spectrum PLS'
    """
    if is_outlier_detector(model):
        raise TypeError("An identity model has its held-out figures in figures_ and confusion_.")
    classify = is_classifier(model)
    read_response = class_response if classify else read_responses
    names, time = in_rows_of(X, names=names, time=time)
    (X, kept_y, groups, rows), weights = drop_weightless(X, y, groups, sample_weight)
    if rows is not None:
        n = len(np.asarray(y))
        names, time = (_of_rows(x, rows, n, what) for x, what in ((names, "names"), (time, "time")))
        cv = _renumbered(cv, rows, n)
    curves = read_curve_response(kept_y) if predicts_curves(model, y) else None
    read = kept_y if curves is None else leading_score(curves)
    sample = Sample.read(
        model, X, read, read_response, groups, names=names, time=time, weights=weights
    )
    given = label_columns(sample.response)
    labelled = given[:, 0] if given.shape[1] == 1 else given
    if given.shape[1] > 1 and hasattr(y, "columns"):
        labelled = pd.DataFrame(given, columns=y.columns)
    responses: list[Hashable] = [*getattr(y, "columns", range(given.shape[1]))]
    if len(responses) == 1 and not hasattr(y, "columns"):
        responses = [getattr(y, "name", None) or "y"]
    criteria = _criteria(
        responses,
        classify,
        max_error=max_error,
        max_bias=max_bias,
        slope_range=slope_range,
        min_recall=min_recall,
        lab_error=lab_error,
        max_error_ratio=max_error_ratio,
    )
    if curves is not None and any(stated != Criteria() for stated in criteria):
        raise ValueError("Acceptance criteria are for numbers or classes, but y holds curves.")
    if test is not None and cv is not None:
        raise ValueError("test and cv both say what to hold out. Give only one.")
    own_folds = test is None and (cv is None or isinstance(cv, int))
    reference = kept_y
    if test is not None and curves is not None:
        (reference,) = in_rows_of(test[0], y=test[1])
        scored = (test[0], leading_score(curves, reference), (*test, None)[2])
        plan = holdout.by_test_set(sample, scored, ())
    elif test is not None:
        plan = holdout.by_test_set(sample, test, getattr(labelled, "columns", ()))
    elif cv is None or isinstance(cv, int):
        most = _AUTO_REPEATS if n_repeats == "auto" else n_repeats
        plan = holdout.by_design(sample, n_folds if cv is None else cv, most, random_state)
    else:
        plan = holdout.by_splitter(sample, cv)
    if curves is not None:
        outcome = evaluate_curves(
            model, sample, plan, kept_y, curves.layout, reference, n_jobs, progress
        )
        return outcome if rows is None else outcome.renumbered(rows, plan.is_test)
    baseline_pls = (
        TunedPLS.beside(model, sample.curves.axis) if baseline and sample.curves else None
    )
    trial, first = (
        FoldRunner(model, sample, labelled, plan.source, baseline_pls),
        plan.first_repeat(),
    )
    marked = frontier and not plan.is_test
    jobs: list[tuple] = [(*split, marked, k) for k, split in enumerate(plan.splits)]
    now = len(first.splits) if n_repeats == "auto" else len(jobs)
    whole = [] if plan.is_test else [(np.arange(len(sample.design)), None)]
    folds = run_jobs(trial.run, whole + jobs[:now], n_jobs, progress, "Validating")
    final = folds[0].model if plan.is_test else folds.pop(0).model
    results = _judged(sample, first if now < len(jobs) else plan, folds, final)
    if now < len(jobs) and 2 * sum(map(is_settled, results)) < len(results):
        folds += run_jobs(trial.run, jobs[now:], n_jobs, progress, "Validating again")
        results = _judged(sample, plan, folds, final)
    record(results, plan, own_folds, criteria)
    marks = list(zip(*(fold.marks for fold in folds if fold.marks), strict=True))
    results = [
        replace(
            result,
            tests=tuple(findings(str(responses[k]), result, plan, k, criteria[k])),
            pls_settings=_pls_settings(plan, folds, k),
            frontier=tabulate(marks[k], sample.response, sample.design, k) if marks else None,
        )
        for k, result in enumerate(results)
    ]
    if rows is not None:
        renumber_outliers(final, rows)
    if rows is not None and not plan.is_test:
        for result in results:
            result.predictions["row"] = rows[result.predictions["row"]]
    if len(results) == 1:
        return results[0]
    return dict(zip(responses, results, strict=True))
