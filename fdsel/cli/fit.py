"""`fdsel fit`."""

import hashlib
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import joblib

from fdsel.cli.console import announce_compilation, json_text
from fdsel.cli.inputs import as_classes, decide_task, load
from fdsel.cli.outputs import new_folder, protect
from fdsel.cli.predict import prediction_table
from fdsel.cli.request import Request
from fdsel.curves.extras import import_extra
from fdsel.io.write import csv_text, write_files
from fdsel.lmdc.novelty import Screen
from fdsel.persistence.model_file import model_text
from fdsel.report import words
from fdsel.report.page import render_report
from fdsel.report.run import Run
from fdsel.validation.evaluation import evaluate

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


def _settings(request: Request, model: Any) -> dict[str, str]:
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


def _calibrate(request: Request) -> tuple[Run, dict[str, Any]]:
    """The validated model, and the context that `predict` will need."""
    data = checked = load(request.data, request.reading)
    y = data.responses(request.targets, request.task)
    y = as_classes(y) if (classify := decide_task(data, y, request.task)) else y
    X, test, model = data.predictors(request.predictors), None, request.build(classify)
    if request.test is not None:
        checked = load(request.test, request.reading)
        truth = checked.responses(request.targets, "classification" if classify else "regression")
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
    context: dict[str, Any] = {"targets": list(request.targets)}
    if request.method == "forward":
        context["covariates"] = [
            name for name in request.predictors if name in fitted[-1].selected_
        ]
    if request.method in ("forward", "sdr"):
        context["limits"] = Screen.fit(
            data.spectra.to_numpy(), None, None if classify else y.to_numpy()
        )
    checks = prediction_table(fitted, context, test[0] if test else X, checked.spectra)
    settings = _settings(request, model)
    return Run(
        request.method, request.data.name, data.spectra, X, y, results, checks, data.notes, settings
    ), context


def _as_json(run: Run, paths: list[Path]) -> str:
    return json_text(
        {
            "method": run.method,
            "task": "regression" if run.first.confusion is None else "classification",
            "samples": len(run.y),
            "model": words.method_lines(run),
            "points": run.points.to_dict("records"),
            "validation": {
                target: {
                    name: getattr(result, name)
                    for name in ("scheme", "metrics", "pls", "difference", "verdict")
                }
                for target, result in run.results.items()
            },
            "cautions": words.cautions(run),
            "notes": run.notes,
            "files": paths,
        }
    )


def _as_text(run: Run, paths: list[Path]) -> str:
    several = len(run.results) > 1
    model = words.method_lines(run) + [words.choice(run)] * (run.method == "sdr")
    parts = [
        "\n".join(model),
        *(f"{target}\n" * several + result.summary() for target, result in run.results.items()),
        "\n".join(f"Caution: {line}" for line in words.cautions(run)),
        f"Wrote {', '.join(map(str, paths))}",
    ]
    return "\n" + "\n\n".join(filter(None, parts))


def run_fit(request: Request, as_json: bool) -> None:
    """Nothing is written until everything has succeeded."""
    folder = request.out or new_folder(request.targets)
    paths = [folder / name for name in _FILES]
    protect(paths, [request.data, request.test, request.reading["reference"]])
    if (
        nearest := next(path for path in (folder, *folder.absolute().parents) if path.exists())
    ).is_file():
        raise ValueError(
            f"{nearest} is a file, so it cannot hold the results. Choose another --out."
        )
    announce_compilation()
    run, context = _calibrate(request)
    texts = (model_text(run.model, context), csv_text(run.points), render_report(run))
    folder.mkdir(parents=True, exist_ok=request.out is not None)
    write_files(dict(zip(paths, texts, strict=True)))
    click.echo((_as_json if as_json else _as_text)(run, paths))
