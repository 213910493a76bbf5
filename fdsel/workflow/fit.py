"""Calibrating on a file: the model, its validation and the report."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import name_responses
from fdsel.io.export import csv_text
from fdsel.io.reading import SPECTRUM
from fdsel.io.tables.series import SHORTEST_CURVE
from fdsel.outliers.rule import TooManyOutliers, describe
from fdsel.persistence.model_file import model_text
from fdsel.prediction.equation import has_equation
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.validated import NOT_USEFUL
from fdsel.preprocessing.resample import Resample
from fdsel.report.curve import CurveRun
from fdsel.report.page import render_report
from fdsel.report.run import Run
from fdsel.report.spreadsheet import spreadsheet
from fdsel.study.design import StudyDesign
from fdsel.validation.evaluation import evaluate
from fdsel.validation.outcome import Evaluation
from fdsel.validation.resampling import refit_in_folds
from fdsel.workflow.covariates import check_curves, lead_with_strongest, offered_columns
from fdsel.workflow.curve_target import curve_files, names_a_curve
from fdsel.workflow.design import find_study_design, group_labels, leave_out_weightless, same_column
from fdsel.workflow.held_out import held_out_table
from fdsel.workflow.holes import filler, leave_out_empty, note_holes
from fdsel.workflow.inputs import Dataset, Tell, load, with_every_curve
from fdsel.workflow.leaving_out import leave_out_named, refuse_absent
from fdsel.workflow.method_file import choices_in, method_text
from fdsel.workflow.models import build_model
from fdsel.workflow.outputs import EQUATION_FILES, FIT_FILES, METHOD, OutputFolder
from fdsel.workflow.provenance import provenance
from fdsel.workflow.request import Request
from fdsel.workflow.targets import as_classes, read_targets
from fdsel.workflow.testing import load_test_set
from fdsel.workflow.workers import workers


@contextmanager
def _naming_outliers(data: Dataset) -> Iterator[None]:
    """A refusal names the samples and the option, as the command's user knows them."""
    try:
        yield
    except TooManyOutliers as error:
        named = describe(data.spectra.index[error.outliers.rows].tolist(), error.outliers.reasons)
        raise ValueError(
            f"{data.path}: too many samples look wrong to go on: {named}. Correct or remove them, "
            "or fit them with --keep-all."
        ) from error


def _settings(request: Request, model: BaseEstimator) -> dict[str, str]:
    return {"Model": " ".join(repr(model).split())} | provenance([*request.inputs, request.like])


def _calibration_set(request: Request, tell: Tell) -> tuple[Request, Dataset]:
    """With the request, whose method is now known."""
    forward = request.method == "forward"
    reading = with_every_curve(request.reading) if forward else request.reading
    data = load(request.data, reading, tell, request.drop)
    if (settled := request.settled(len(data.curves))).method == "forward" and not forward:
        data.note("With several curves the method is forward. To tune on one, give --curve.")
    check_curves(settled, data)
    return settled, data


def _calibrate(request: Request, data: Dataset) -> Run:
    absent = leave_out_named(request.leave_out, data)
    if request.test is None:
        refuse_absent(absent, data)
    if not (request.predictors or request.all_covariates):
        leave_out_empty(data)
    task = request.task or ("regression" if request.family else None)  # counts are no codes
    y, classify = read_targets(data, request.targets, task, request.allows_gaps)
    y = leave_out_weightless(data, request.weights, y)
    columns, checked, test = offered_columns(request, data), data, None
    fill, mixed = note_holes(data, columns) or request.fill, request.method == "forward"
    lead_with_strongest(data, y.iloc[:, 0], classify)
    if request.test is not None:
        checked = load_test_set(request, request.test, data)
        if checked.named:  # a number stands for a row of the calibration set
            absent = [x for x in leave_out_named(request.leave_out, checked) if x in absent]
        refuse_absent(absent, data)
        if not columns:
            leave_out_empty(checked)
        task = "classification" if classify else "regression"
        truth = checked.responses(request.targets, task, request.allows_gaps)
        truth, fill = as_classes(truth) if classify else truth, note_holes(checked, columns) or fill
        new = checked.predictors(columns, mixed=mixed, fill=fill)
        test = (new, truth, checked.names, same_column(checked, request.groups))
        data.notes += checked.notes
    X = data.predictors(columns, mixed=mixed, fill=fill)
    smooth = [
        x for x, curve in data.curves.items() if curve.shape[1] >= SHORTEST_CURVE or x == SPECTRUM
    ]
    model = build_model(
        request, classify, filler=filler(data, mixed=mixed) if fill else None, smooth=smooth
    )
    design, others = find_study_design(request, data, X, y, classify, columns)
    groups = group_labels(request, data, [design, *others.values()])
    # Only tuned fits repay running side by side.
    jobs = (request.jobs or -1) if request.method == "cv" and not request.test else None
    with (
        workers(request.scheduler, jobs) as n_jobs,
        warnings.catch_warnings(),
        _naming_outliers(data),
    ):
        if test is None:  # each fold would repeat it; those rows are flagged
            warnings.filterwarnings("ignore", "Column .* unseen in training")

        def validate(design: StudyDesign, **options: Any) -> dict[str, Evaluation]:
            evaluation = evaluate(
                model,
                X,
                y.squeeze(axis=1),
                design,
                names=data.names,
                n_folds=request.folds,
                random_state=request.seed,
                n_jobs=n_jobs,
                **options,
            )
            return evaluation if isinstance(evaluation, dict) else {request.targets[0]: evaluation}

        results = validate(
            design,
            test=test,
            n_repeats=request.repeats or ("auto" if len(y) <= 1000 else 1),
            baseline=request.method != "pls",
            frontier=request.points is None and not request.freeze,
            **request.criteria,
        )
        by_column = {}
        for name, other in others.items():
            try:
                by_column[name] = validate(other, n_repeats=1, baseline=False)
            except ValueError as error:  # the model itself stands
                data.note(
                    f"The error may be far larger for a new value of {name!r}, but the model could "
                    f"not be validated by that column: {error}"
                )
    fitted = results[request.targets[0]].model
    name_responses(fitted, request.targets)
    checks = fitted.predict_table(test[0] if test else X).set_axis(checked.spectra.index)
    held_groups = same_column(checked, groups.name) if test and groups is not None else groups
    run = Run(
        method=request.method,
        source=data.path.name,
        spectra=data.spectra,
        X=X,
        y=y,
        results=results,
        held_out=held_out_table(results, checked, held_groups),
        checks=checks,
        notes=data.notes,
        settings=_settings(request, model),
        left_out=data.left_out | checked.left_out,
        by_column=by_column,
        groups=groups,
        calibration_checks=fitted.predict_table(X) if test else None,
        frozen=bool(request.freeze),
    )
    if test and run.selects:
        try:
            refits = refit_in_folds(
                model, X, y.squeeze(axis=1), design, request.folds, request.seed
            )
            return replace(run, refits=refits)
        except ValueError as error:  # the model itself stands
            data.note(f"Whether other samples would give the same choice is not known: {error}")
    return run


def _equation_files(run: Run, tell: Tell) -> dict[str, str | bytes]:
    text, sheet = EQUATION_FILES
    if not has_equation(run.model.recipe_):
        tell(f"The pretreatment cannot be written as sums, so there is no {text} or {sheet}.")
        return {}
    files: dict[str, str | bytes] = {text: run.model.equation() + "\n"}
    if run.model.recipe_.several:
        tell(f"There is no {sheet} for several targets. Fit one alone to get it.")
        return files
    if (workbook := spreadsheet(run.model.recipe_, run.spectra)) is None:
        tell(f"The equation reads more channels than a spreadsheet holds, so there is no {sheet}.")
        return files
    return files | {sheet: workbook}


def _without_holes(run: Run) -> Run:
    """With the spectra as the model sees them, for the plots and the spreadsheet's examples."""
    if not isinstance(first := next(leaves(run.model)), Resample):
        return run
    values = read_inputs(first.recipe_, run.X, "Resample").tables()[0]
    axis = next(iter(grid.values())) if isinstance(grid := first.grid_, dict) else grid
    spectra = pd.DataFrame(values, run.spectra.index, axis)
    spectra.attrs = run.spectra.attrs
    return replace(run, spectra=spectra)


def _to_save(request: Request, run: Run, tell: Tell) -> BaseEstimator:
    """Filling needs whole spectra, which a filter instrument does not measure."""
    *filling, last = leaves(run.model)
    if not (request.filter_instrument and filling) or request.fill:
        return run.model
    tell("The saved model takes the filters' readings, or complete spectra. --fill changes that.")
    name_responses(last, request.targets)
    return last


def fit_file(request: Request, tell: Tell) -> tuple[Run | CurveRun, list[Path]]:
    """The run, and its files. Nothing is written until everything has succeeded."""
    extras = EQUATION_FILES if request.model == "lm" or request.method == "pls" else ()
    names = (METHOD, *extras)
    output = OutputFolder(request.out, request.targets, request.inputs, request.force, names)
    output.check()
    with warnings.catch_warnings():  # the report says so in its first line
        warnings.filterwarnings("ignore", NOT_USEFUL)
        request, data = _calibration_set(request, tell)
        if names_a_curve(request, data):
            curve_run, contents = curve_files(request, data)
            return curve_run, output.write(contents)
        run = _calibrate(request, data)
        model = model_text(_to_save(request, run, tell))
        signed = {f"SHA-256 of {FIT_FILES[0]}": hashlib.sha256(model.encode()).hexdigest()}
        method = method_text(request, choices_in(run))
        run = replace(run, settings=run.settings | signed, method_file=method)
        report = render_report(shown := _without_holes(run))
        equation = _equation_files(shown, tell) if extras else {}
    texts = (model, csv_text(run.points), csv_text(run.held_out), report)
    files = dict(zip(FIT_FILES, texts, strict=True)) | {METHOD: method} | equation
    return run, output.write(files)
