"""LMDC regression and classification: the significant peaks, then a stepwise model on them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.additive.growth import Growth
from fdsel.additive.heads import additive_head, gaussian_function
from fdsel.curves.options import check_level
from fdsel.curves.response import Response
from fdsel.curves.types import Model
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.conformal import HeldOut
from fdsel.fitting.fit import Fit
from fdsel.fitting.refits import needs_refits, predict_in_folds
from fdsel.linearity.pcvm import MIN_SAMPLES as LINEARITY_SAMPLES
from fdsel.linearity.pcvm import LinearityResult, linearity_test
from fdsel.lmdc import foreign
from fdsel.lmdc.given_points import given_points
from fdsel.lmdc.selection import PeakOptions, Peaks, find_peaks
from fdsel.lmdc.stepwise import all_kept, term_builder, walk_points
from fdsel.numerics.arrays import Array, Indices, varies
from fdsel.numerics.dcov.correlation import MIN_SAMPLES as DCOR_SAMPLES
from fdsel.numerics.threads import single_blas
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import Take
from fdsel.study.design import StudyDesign

INFERENCE_ROWS = 20_000
Walk = tuple[Growth, pd.DataFrame]  # the model at the end, and what became of each point


@dataclass(frozen=True)
class StepwiseOptions(PeakOptions):
    """See `LMDCRegressor` and `LMDCClassifier`."""

    model: Model | str
    stepwise: bool
    n_basis: int
    constraints: str | None = None
    n_bootstrap: int = 0
    class_weight: ClassWeight = None
    points: ArrayLike | None = None


def _candidates(samples: CalibrationSet, options: StepwiseOptions) -> Peaks:
    """The points to walk: the user's, or else the significant peaks."""
    if options.points is None:
        return find_peaks(samples, options)
    check_level("alpha", options.alpha)
    return given_points(samples, options.points, options.n_jobs)


def _null_model(
    response: Response, study: StudyDesign | None = None, weights: Array | None = None
) -> Growth:
    """The smoothness is chosen by GCV for a number, as published, and by REML for classes."""
    if response.classes is None:
        return Growth.null(response, "gaussian", reml=False, study=study, weights=weights)
    return Growth.null(response, "classes", reml=True, study=study, weights=weights)


def _walk(
    samples: CalibrationSet,
    positions: Indices,
    kind: str,
    options: StepwiseOptions,
    *,
    rough: bool = False,
) -> Walk:
    null = _null_model(samples.response, study=samples.design)
    build = term_builder(kind != "lm", options.n_basis)
    alpha = options.alpha if options.stepwise else None
    return walk_points(null, samples.values[:, positions], build, alpha, rough=rough)


def _on_every_scan(
    data: CalibrationSet, growth: Growth, positions: Indices, kind: str, options: StepwiseOptions
) -> Growth:
    """The walk saw the means of replicates, but the final model is fitted on every row."""
    if data.sample_codes is None:
        return growth
    build = term_builder(kind == "gam", options.n_basis)
    null = _null_model(data.response, weights=data.design.weights)
    return null.plus(map(build, np.ascontiguousarray(data.values[:, positions].T)), final=True)


def _test_linearity(samples: CalibrationSet, options: StepwiseOptions) -> LinearityResult:
    allowed = samples.allowed
    return linearity_test(
        samples.values if allowed.all() else samples.values[:, allowed],
        samples.response.values,
        argvals=samples.axis[allowed],
        groups=samples.design,
        n_bootstrap=options.n_bootstrap,
        random_state=options.random_state,
        n_jobs=options.n_jobs,
    )


def _reselected(data: CalibrationSet, count: int, kind: str, options: StepwiseOptions) -> Array:
    """Each row's prediction when the peaks and the walk are redone without its fold.

    A fold takes the same `count` of peaks as the whole did, untested, since it has less power.
    """
    samples, untested = data.averaged, replace(options, alpha=1.0, min_dcor=-1.0, max_points=count)

    def predict(train: Indices, rows: Indices) -> Array:
        fold = samples.take(train)
        if len(train) < LINEARITY_SAMPLES // 2 or not varies(fold.response.values):
            return np.full(len(rows), np.average(fold.response.values, weights=fold.design.weights))
        positions = _candidates(fold.heavy(LINEARITY_SAMPLES), untested).positions
        growth, steps = _walk(fold, positions, kind, options, rough=True)
        points = data.values[np.ix_(rows, positions[steps["kept"].to_numpy()])]
        return gaussian_function([growth.model], final=False).predict(points)

    return predict_in_folds(predict, samples.response, samples.design, data.sample_codes)[:, 0]


def _as_fit(
    data: CalibrationSet,
    peaks: Peaks,
    steps: pd.DataFrame,
    kind: Model | str,
    head: Head,
    held_out: HeldOut | Interval | None,
    **findings: object,
) -> Fit:
    samples, positions = data.averaged, peaks.positions[steps["kept"].to_numpy()]
    table = [samples.values[:, positions], samples.response.values, samples.design.row_weights]
    findings |= peaks.findings | {
        "positions_": positions,
        "steps_": pd.concat([peaks.table, steps], axis=1),
        "model_type_": kind if isinstance(kind, str) else type(kind).__name__,
        "_training": np.column_stack(table)
        if kind == "lm" and len(samples) <= INFERENCE_ROWS
        else None,
    }
    return Fit(data, (Features(0, (Take(positions),)),), head, held_out, findings)


def fit_lmdc_regression(data: CalibrationSet, options: StepwiseOptions) -> Fit:
    """Peaks, a test of linearity, and a stepwise lm or GAM (Ordóñez et al. 2018)."""
    heavy = data.averaged.heavy(LINEARITY_SAMPLES)
    peaks = _candidates(heavy, options)
    count = len(peaks.positions)
    kind, linearity = options.model if count else "lm", None
    if kind == "auto":
        linearity = _test_linearity(heavy, options)
        kind = "gam" if linearity.pvalue <= options.alpha else "lm"
    with single_blas():
        steps = all_kept(count, options.points is not None)
        if isinstance(kind, str):
            growth, steps = _walk(data.averaged, peaks.positions, kind, options)
        kept = peaks.positions[steps["kept"].to_numpy()]
        if kind not in ("lm", "gam") and len(kept):
            other = foreign.number_head(
                kind, data.values[:, kept], data.response, data.design, options.constraints
            )
            return _as_fit(data, peaks, steps, kind, *other, edf_=None, linearity_=linearity)
        growth = _on_every_scan(data, growth, kept, str(kind), options)
        head, held_out = additive_head(growth, data.response, data.design)
        tried = count * (options.n_basis - 1 if kind == "gam" else 1)
        if isinstance(held_out, HeldOut) and needs_refits(data.design, tried):
            predicted = _reselected(data, count, "gam" if kind == "gam" else "lm", options)
            held_out = held_out._replace(predicted=predicted)
    return _as_fit(
        data, peaks, steps, kind, head, held_out, edf_=growth.model.edf, linearity_=linearity
    )


def fit_lmdc_classification(data: CalibrationSet, options: StepwiseOptions) -> Fit:
    """Peaks, and a stepwise logistic or additive model. "auto" takes the one of lower BIC."""
    peaks = _candidates(data.averaged.heavy(DCOR_SAMPLES), options)
    kind = options.model if len(peaks.positions) else "lm"
    with single_blas():
        if not isinstance(kind, str):
            points = data.values[:, peaks.positions]
            other = foreign.class_head(kind, points, data.response, data.design)
            steps = all_kept(points.shape[1], options.points is not None)
            return _as_fit(data, peaks, steps, kind, *other, edf_=None)
        names = ("lm", "gam") if kind == "auto" else (kind,)
        walks = {name: _walk(data.averaged, peaks.positions, name, options) for name in names}
        kind = min(walks, key=lambda name: walks[name][0].model.bic)
        growth, steps = walks[kind]
        kept = peaks.positions[steps["kept"].to_numpy()]
        growth = _on_every_scan(data, growth, kept, kind, options)
        head, held_out = additive_head(growth, data.response, data.design, options.class_weight)
    return _as_fit(data, peaks, steps, kind, head, held_out, edf_=growth.model.edf)
