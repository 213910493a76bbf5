"""How well a model predicts, beside tuned full-spectrum PLS."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fdsel.curves.options import check_count, generator
from fdsel.curves.read import as_floats
from fdsel.curves.response import (
    Response,
    check_lengths,
    check_samples,
    class_response,
    numeric_response,
)
from fdsel.numerics.arrays import Array
from fdsel.numerics.folds import assign_folds, duplicate_codes
from fdsel.validation.baseline import TunedPLS
from fdsel.validation.outcome import HeldOut, judge
from fdsel.validation.refitting import Sample, run_jobs, take_rows


def _labels(response: Response) -> Array:
    return response.values if response.classes is None else response.classes[response.values]


def _as_columns(values: Any) -> Array:
    return np.asarray(values).reshape(len(values), -1)


def _fold(
    model: Any, sample: Sample, response: Response, train: Array, new: Any, rival: TunedPLS | None
) -> tuple[Any, Array, Array | None]:
    """The model fitted on `train`, its predictions for `new`, and those of PLS."""
    fitted = sample.fit_copy(model, _labels(response), train)
    ours = _as_columns(fitted.predict(new))
    if rival is None or sample.curves is None:
        return fitted, ours, None
    spectra = sample.spectra_of(new)
    values, units = sample.curves.values[train], sample.units[train]
    theirs = [
        rival.fit_predict(values, Response(y, response.classes), units, spectra)
        for y in _as_columns(response.values[train]).T
    ]
    return fitted, ours, _labels(Response(np.column_stack(theirs), response.classes))


def _test_set(sample: Sample, test: tuple[Any, Any], classify: bool) -> tuple[Array, HeldOut]:
    """The test set's response, and a description that owns up to any overlap."""
    units, y = (
        Sample.read(test[0], None).units,
        _as_columns(test[1] if classify else as_floats(test[1])),
    )
    check_lengths(len(units), len(y), "the test set's y")
    if (missing := pd.isna(y).any(axis=1)).any():
        raise ValueError(f"The test set's y is missing in row {missing.argmax()}. Drop that row.")
    scheme = f"a test set of {len(y)} samples"
    if sample.curves is not None:
        new = sample.spectra_of(test[0])
        codes = duplicate_codes(np.vstack([new, sample.curves.values]))
        if shared := np.isin(codes[: len(y)], codes[len(y) :]).sum():
            scheme += f", of which {shared} also occur in training and so flatter the error"
    return y, HeldOut(scheme, "rmsep", np.zeros((1, len(y)), int), units)


def _cross_validation(sample: Sample, y: Array, n_folds: int, n_repeats: int, seed: Any) -> HeldOut:
    check_count("n_folds", n_folds, 2)
    check_count("n_repeats", n_repeats)
    units, rng = sample.units, generator(seed)
    check_samples(
        units.max() + 1,
        n_folds,
        f"{n_folds}-fold cross-validation",
        units if units.max() + 1 < len(units) else None,
    )
    folds = np.array([assign_folds(units, y, n_folds, rng) for _ in range(n_repeats)])
    return HeldOut(f"{n_repeats} x {n_folds}-fold cross-validation", "rmsecv", folds, units)


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test: tuple[Any, Any] | None = None,
    n_folds: int = 5,
    n_repeats: int = 2,
    baseline: bool = True,
    progress: bool | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Any:
    """Estimate the error on new samples, with every selection and tuning step inside the folds.

    Args:
        model: Any scikit-learn regressor, classifier or pipeline. It is cloned, not changed.
        X: Curves, or mixed covariates.
        y: The response; for a multi-output regressor, a column per response.
        groups: Replicate labels. Replicates and exact duplicates always stay in one fold.
        test: (X, y) to use instead of cross-validation.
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
    sample, classify = Sample.read(X, groups, model), is_classifier(model)
    rows = np.arange(len(sample.units))
    response = (
        class_response(y, len(rows)) if classify else numeric_response(y, len(rows), multiple=True)
    )
    rival = TunedPLS.on(sample.curves.axis) if baseline and sample.curves is not None else None
    reference = trained_on = _as_columns(_labels(response))
    if test is None:
        plan = _cross_validation(
            sample, _as_columns(response.values)[:, 0], n_folds, n_repeats, random_state
        )
        held = [(r, rows[folds == k]) for r, folds in enumerate(plan.folds) for k in range(n_folds)]
        jobs = [(np.delete(rows, out), take_rows(X, out), rival) for _, out in held]
        jobs.append((rows, take_rows(X, rows[:1]), None))
    else:
        reference, plan = _test_set(sample, test, classify)
        held, jobs = [(0, np.arange(len(reference)))], [(rows, test[0], rival)]
    results = run_jobs(
        _fold, [(model, sample, response, *job) for job in jobs], n_jobs, progress, "Validating"
    )

    ours, theirs = np.empty((2, len(plan.folds), *reference.shape), object if classify else float)
    for (repeat, out), (_, own, other) in zip(held, results, strict=False):
        ours[repeat, out], theirs[repeat, out] = own, np.nan if other is None else other
    models = [result[0] for result in results]
    fitted = _as_columns(models[-1].predict(X))
    found = [
        judge(
            plan,
            truth,
            ours[..., k],
            theirs[..., k] if rival else None,
            (trained_on[:, k], fitted[:, k]),
            models,
            classify,
        )
        for k, truth in enumerate(reference.T)
    ]
    if len(found) == 1:
        return found[0]
    return dict(zip(getattr(y, "columns", range(len(found))), found, strict=True))
