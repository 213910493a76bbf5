"""Calibrating on a file: the model, its validation and the report."""

import hashlib
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.base import BaseEstimator

from fdsel.curves.extras import import_extra
from fdsel.estimator.pipeline import name_responses
from fdsel.io.write import csv_text, write_files
from fdsel.persistence.model_file import model_text
from fdsel.report.page import render_report
from fdsel.report.run import Run
from fdsel.validation.evaluation import evaluate
from fdsel.workflow.inputs import Tell, as_classes, load, read_targets
from fdsel.workflow.outputs import new_folder, protect
from fdsel.workflow.request import Request

_FILES = ("model.json", "points.csv", "report.html")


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
    for path in (request.data, request.reading["reference"], request.test):
        if path is not None and path.is_file():
            with path.open("rb") as file:
                settings[f"SHA-256 of {path.name}"] = hashlib.file_digest(
                    file, "sha256"
                ).hexdigest()
    return settings


def _calibrate(request: Request, tell: Tell) -> Run:
    data = checked = load(request.data, request.reading, tell)
    y, classify = read_targets(data, request.targets, request.task)
    X, test, model = data.predictors(request.predictors), None, request.build(classify)
    if request.test is not None:
        checked = load(request.test, request.reading, tell)
        truth = checked.responses(request.targets, "classification" if classify else "regression")
        checked.check_complete()
        test = (checked.predictors(request.predictors), as_classes(truth) if classify else truth)
        data.notes += checked.notes
    with _workers(request) as n_jobs:
        found = evaluate(
            model,
            X,
            y.squeeze(axis=1),
            data.groups(request.groups),
            test=test,
            n_folds=request.folds,
            n_repeats=request.repeats or (2 if len(y) <= 1000 else 1),
            random_state=request.seed,
            n_jobs=n_jobs,
        )
    results = found if isinstance(found, dict) else {request.targets[0]: found}
    fitted = results[request.targets[0]].model
    name_responses(fitted, request.targets)
    checks = fitted.predict_table(test[0] if test else X).set_axis(checked.spectra.index)
    settings = _settings(request, model)
    return Run(
        request.method, request.data.name, data.spectra, X, y, results, checks, data.notes, settings
    )


def fit_file(request: Request, tell: Tell) -> tuple[Run, list[Path]]:
    """The run, and its files. Nothing is written until everything has succeeded."""
    folder = request.out or new_folder(request.targets)
    paths = [folder / name for name in _FILES]
    protect(paths, [request.data, request.test, request.reading["reference"]])
    if (
        nearest := next(path for path in (folder, *folder.absolute().parents) if path.exists())
    ).is_file():
        raise ValueError(
            f"{nearest} is a file, so it cannot hold the results. Choose another --out."
        )
    run = _calibrate(request, tell)
    texts = (model_text(run.model), csv_text(run.points), render_report(run))
    folder.mkdir(parents=True, exist_ok=request.out is not None)
    write_files(dict(zip(paths, texts, strict=True)))
    return run, paths
