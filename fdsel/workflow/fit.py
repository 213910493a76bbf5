"""Calibrating on a file: the model, its validation and the report."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.base import BaseEstimator

from fdsel.curves.extras import import_extra
from fdsel.estimator.pipeline import name_responses
from fdsel.io.write import csv_text
from fdsel.persistence.model_file import model_text
from fdsel.report.page import render_report
from fdsel.report.run import Run
from fdsel.report.spreadsheet import spreadsheet
from fdsel.validation.evaluation import evaluate
from fdsel.workflow.design import find_study_design
from fdsel.workflow.held_out import held_out_table
from fdsel.workflow.inputs import Tell, load
from fdsel.workflow.outputs import EQUATION_FILES, FIT_FILES, OutputFolder
from fdsel.workflow.ownership import file_digest
from fdsel.workflow.request import Request
from fdsel.workflow.targets import as_classes, read_targets


@contextmanager
def _workers(request: Request) -> Iterator[int | None]:
    """Sets the joblib backend, and gives `n_jobs`. Only tuned fits repay running side by side."""
    if request.scheduler is None:
        with joblib.parallel_config("threading"):
            yield (request.jobs or -1) if request.method == "cv" and not request.test else None
        return
    distributed = import_extra("distributed", "dask")
    with distributed.Client(request.scheduler, timeout=10), joblib.parallel_config("dask"):
        yield -1


def _settings(request: Request, model: BaseEstimator) -> dict[str, str]:
    settings = {
        "Command": shlex.join(["fdsel", *sys.argv[1:]]),
        "Model": " ".join(repr(model).split()),
    }
    for path in request.inputs:
        if path is not None and path.is_file():
            settings[f"SHA-256 of {path.name}"] = file_digest(path)
    return settings


def _calibrate(request: Request, tell: Tell) -> Run:
    data = checked = load(request.data, request.reading, tell, request.drop)
    y, classify = read_targets(data, request.targets, request.task, request.allows_gaps)
    X, test, model = data.predictors(request.predictors), None, request.build(classify)
    design = find_study_design(request, data, X, y)
    if request.test is not None:
        checked = load(request.test, request.reading, tell, request.drop, must_drop=False)
        task = "classification" if classify else "regression"
        truth = checked.responses(request.targets, task, request.allows_gaps)
        checked.check_complete()
        truth = as_classes(truth) if classify else truth
        test = (checked.predictors(request.predictors), truth, checked.names)
        data.notes += checked.notes
    with _workers(request) as n_jobs:
        found = evaluate(
            model,
            X,
            y.squeeze(axis=1),
            design,
            test=test,
            names=data.names,
            n_folds=request.folds,
            n_repeats=request.repeats or ("auto" if len(y) <= 1000 else 1),
            baseline=request.method != "pls",
            frontier=True,
            random_state=request.seed,
            n_jobs=n_jobs,
        )
    results = found if isinstance(found, dict) else {request.targets[0]: found}
    fitted = results[request.targets[0]].model
    name_responses(fitted, request.targets)
    checks = fitted.predict_table(test[0] if test else X).set_axis(checked.spectra.index)
    return Run(
        method=request.method,
        source=request.data.name,
        spectra=data.spectra,
        X=X,
        y=y,
        results=results,
        held_out=held_out_table(results, checked),
        checks=checks,
        notes=data.notes,
        settings=_settings(request, model),
    )


def _equation_files(run: Run, tell: Tell) -> dict[str, str | bytes]:
    text, sheet = EQUATION_FILES
    files: dict[str, str | bytes] = {text: run.model.equation() + "\n"}
    if run.model.recipe_.several:
        tell(f"There is no {sheet} for several targets. Fit one alone to get it.")
        return files
    if (workbook := spreadsheet(run.model.recipe_, run.spectra)) is None:
        tell(f"The equation reads more channels than a spreadsheet holds, so there is no {sheet}.")
        return files
    return files | {sheet: workbook}


def fit_file(request: Request, tell: Tell) -> tuple[Run, list[Path]]:
    """The run, and its files. Nothing is written until everything has succeeded."""
    extras = EQUATION_FILES if request.model == "lm" or request.method == "pls" else ()
    output = OutputFolder(request.out, request.targets, request.inputs, request.force, extras)
    output.check()
    run = _calibrate(request, tell)
    texts = model_text(run.model), csv_text(run.points), csv_text(run.held_out), render_report(run)
    contents: dict[str, str | bytes] = dict(zip(FIT_FILES, texts, strict=True))
    if extras:
        contents |= _equation_files(run, tell)
    return run, output.write(contents)
