"""Updating a saved model from a file of old samples and one of new."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

import fdsel
from fdsel.estimator.flattening import leaves, whole_recipe
from fdsel.io.export import csv_text
from fdsel.io.sources import paths_of
from fdsel.maintenance.batch import response_names
from fdsel.persistence.model_file import MODEL, load, model_text, read_document
from fdsel.prediction.equation import has_equation
from fdsel.prediction.recipe import Recipe
from fdsel.updating.method import stored_method
from fdsel.updating.outcome import UpdateResult
from fdsel.workflow.design import leave_out_weightless
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.leaving_out import leave_out_named, refuse_absent
from fdsel.workflow.maintenance import Job, no_references, open_model, predictors_of, references_of
from fdsel.workflow.method_file import Method, read_method
from fdsel.workflow.outputs import EQUATION_FILES, METHOD, OutputFolder
from fdsel.workflow.targets import as_classes
from fdsel.workflow.workers import workers

COMPARISON, PREDICTIONS = "comparison.csv", "validation.csv"


@dataclass(frozen=True)
class Rows:
    """Which rows count, and how much."""

    groups: str | None
    weights: str | None
    leave_out: Sequence[str]


def _as_in_fit(model: Path, job: Job, rows: Rows) -> tuple[Rows, Method | None]:
    """With what the method file beside the model says; and that file for the new model."""
    if model.name != MODEL or not (path := model.with_name(METHOD)).is_file():
        return rows, None
    method = read_method(path)
    stated = method.options | method.data
    if taken := [f"--{key}" for key in ("groups", "weights", "leave-out") if key in stated]:
        job.tell(f"Taking {', '.join(taken)} from {path}.")
    rows = Rows(
        rows.groups or stated.get("groups"),
        rows.weights or stated.get("weights"),
        [*dict.fromkeys([*stated.get("leave-out", ()), *rows.leave_out])],
    )
    columns = {key: x for key, x in (("groups", rows.groups), ("weights", rows.weights)) if x}
    return rows, Method(method.options | columns, {"leave-out": rows.leave_out}, {})


def _references(recipe: Recipe, data: Dataset, targets: Sequence[str], rows: Rows) -> pd.DataFrame:
    """The rows without any, or without weight, are taken out of `data`."""
    if (y := references_of(recipe, data, targets)) is None:
        raise ValueError(f"{no_references(recipe, data, targets)}. Name them with --target.")
    if not (known := y.notna().any(axis=1).to_numpy()).all():
        data.note(f"Left out {(~known).sum()} rows of {data.path.name} without a reference value.")
        data.keep(known, "no reference value")
    y = leave_out_weightless(data, rows.weights, y[known].reset_index(drop=True))
    text = recipe.classes is not None and isinstance(recipe.classes.tolist()[0], str)
    return (as_classes(y) if text else y).reindex(columns=response_names(recipe))


def update_file(
    job: Job,
    model: Path,
    new: Path,
    targets: Sequence[str],
    weights: str | None,
    leave_out: Sequence[str],
    scheduler: str | None,
    **options: Any,
) -> tuple[UpdateResult, list[Path]]:
    """The result, and its files. The job's data are the old samples."""
    recipe, fitted = open_model(model)[1], load(model)
    stored_method(fitted, options["keep_points"])  # refused before any file is read
    inputs = [model, *paths_of(job.data), new, job.reading.get("reference")]
    extras = (COMPARISON, METHOD, EQUATION_FILES[0])
    output = OutputFolder(job.out, response_names(recipe), inputs, job.force, extras, "update")
    output.check()
    rows, method = _as_in_fit(model, job, Rows(job.groups, weights, leave_out))
    job = replace(job, groups=rows.groups)
    sets = job.load(recipe), replace(job, data=new).load(recipe)
    absent = [
        leave_out_named(rows.leave_out, data) if data.named or data is sets[0] else None
        for data in sets
    ]
    typed = {entry.partition("=")[0].strip() for entry in leave_out}
    refuse_absent(
        [x for x in typed if all(x in names for names in absent if names is not None)], sets[0]
    )
    y, y_new = (_references(recipe, data, targets, rows).to_numpy() for data in sets)
    X, X_new = (predictors_of(recipe, data, all(x.named for x in sets)) for data in sets)
    for suffix, data in zip(("", "_new"), sets, strict=True):
        if rows.groups:
            options[f"groups{suffix}"] = np.asarray(job.labels(data))
        if rows.weights:
            options[f"sample_weight{suffix}"] = data.column(rows.weights).to_numpy(float)
    with workers(scheduler, -1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        result = fdsel.update(fitted, X, y, X_new, y_new, n_jobs=-1, **options)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        if message not in result.cautions:  # those are part of the result
            job.tell(f"Warning: {message}")
    lineage = [*leaves(result.model)][-1].lineage_
    # A file of an older format has another checksum than the model that was read from it.
    lineage.loc[lineage.index[-1], "parent"] = read_document(model)["sha256"]
    table, labels = result.predictions.copy(), {"old": sets[0], "new": sets[1]}
    places = [(labels[x], k) for x, k in zip(table["samples"], table.pop("row"), strict=True)]
    table.insert(2, "sample", [data.spectra.index[k] for data, k in places])
    table.insert(3, "scan", [data.scans[k] for data, k in places])
    contents = {
        MODEL: model_text(result.model),
        COMPARISON: csv_text(result.comparison),
        PREDICTIONS: csv_text(table),
    }
    if method is not None:
        contents[METHOD] = tomlkit.dumps(method._asdict())
    if (saved := whole_recipe(result.model)) is not None and has_equation(saved):
        contents[EQUATION_FILES[0]] = result.model.equation() + "\n"
    return result, output.write(contents)
