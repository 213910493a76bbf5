"""Checking a saved model on a file, transferring it, and choosing samples from a file."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import fdsel
from fdsel.curves.labels import list_some
from fdsel.curves.types import Data
from fdsel.estimator.flattening import leaves
from fdsel.io.export import csv_text
from fdsel.io.join import KNOWN_EXTENSION
from fdsel.io.readers import blaming
from fdsel.io.sources import Files, paths_of
from fdsel.io.write import real_path
from fdsel.maintenance.batch import Model, response_for, response_names, unpack
from fdsel.maintenance.outcome import CheckResult
from fdsel.maintenance.transferred import Transferred
from fdsel.maintenance.transferring import one_class
from fdsel.persistence.model_file import load as load_model
from fdsel.persistence.model_file import load_recipe, model_path, model_text
from fdsel.prediction.recipe import Recipe
from fdsel.workflow.design import complete_column, time_column
from fdsel.workflow.inputs import Dataset, ReadKeywords, Tell
from fdsel.workflow.new_data import as_predictors, load_for
from fdsel.workflow.outputs import OutputFile
from fdsel.workflow.provenance import provenance


@dataclass(frozen=True)
class Job:
    """What the commands share: a file of spectra, how to read it, and where to write."""

    data: Files
    reading: ReadKeywords
    tell: Tell
    out: Path | None = None
    force: bool = False
    drop: Sequence[str] = ()
    groups: str | None = None

    def output(self, name: str, *others: Path | None) -> OutputFile | None:
        """Checked now. It replaces only what was made from the same file and the same model."""
        if self.out is None:
            return None
        sources = [
            str(real_path(path)) for path in (*paths_of(self.data), *others) if path is not None
        ]
        inputs = [*paths_of(self.data), self.reading.get("reference"), *others]
        (output := OutputFile(self.out, name, sources, inputs, self.force)).check()
        return output

    def load(self, recipe: Recipe | None) -> Dataset:
        """The spectra."""
        return load_for(recipe, self.data, self.reading, self.tell, self.drop)

    def labels(self, data: Dataset) -> pd.Series | None:
        """The column of `groups`."""
        return None if self.groups is None else complete_column(data, self.groups, "--groups")


def open_model(path: Path) -> tuple[Model, Recipe]:
    """A predictor, as light as its file allows, and its recipe."""
    model = load_recipe(path) or load_model(path)
    try:
        return model, unpack(model).recipe
    except TypeError as error:
        raise ValueError(f"{path} holds a transformer, which does not predict.") from error


def predictors_of(recipe: Recipe | None, data: Dataset, named: bool = True) -> Data:
    """Rows that are merely numbered must not pass for names."""
    if not (named and data.named):
        curves = {name: frame.reset_index(drop=True) for name, frame in data.curves.items()}
        data = replace(data, curves=curves, table=data.table.reset_index(drop=True))
    return as_predictors(recipe, data)


def _without_extensions(data: Dataset) -> Dataset:
    """Two instruments seldom save a standard in one format, and a table names it in none."""
    names = data.spectra.index.str.replace(KNOWN_EXTENSION, "", regex=True)
    curves = {name: frame.set_axis(names) for name, frame in data.curves.items()}
    return replace(data, curves=curves, table=data.table.set_axis(names))


def references_of(recipe: Recipe, data: Dataset, targets: Sequence[str]) -> pd.DataFrame | None:
    """From the columns given, or else from those that are called like the model's responses."""
    names = response_names(recipe)
    if not targets:
        called = [x.name for x in recipe.heads if x.name is not None]
        responses = {response_for(column, called): column for column in data.table}
        targets = [x if x in data.table else responses[x] for x in called if x in responses]
    meant = [response_for(column, names) for column in targets]
    others = [name for name in names if name not in meant]
    if all(meant) or len(targets) == len(names):
        # A column that is called after a response is that one, wherever it stands.
        names = [name or others.pop(0) for name in meant]
    else:
        raise ValueError(
            f"The model predicts {list_some(names)}. Give --target for some of those, or once for "
            "each in that order."
        )
    numeric = recipe.classes is None
    columns = [data.values(column, numeric).to_numpy() for column in targets]
    table = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return table if table.notna().any(axis=None) else None


def no_references(recipe: Recipe, data: Dataset, targets: Sequence[str]) -> str:
    """The start of a message."""
    names = list(targets) or [head.name for head in recipe.heads if head.name is not None]
    what = f"values of {list_some(names)}" if names else "column named by --target"
    return f"{data.path.name} has no {what}"


def check_file(
    job: Job, model: Path, targets: Sequence[str], time: str | None, alpha: float
) -> CheckResult:
    """The result. A report with the control charts goes to the job's `out`."""
    output, (predictor, recipe) = job.output("check", model), open_model(model)
    data = job.load(recipe)
    if (y := references_of(recipe, data, targets)) is None:
        if targets or job.reading.get("reference"):
            raise ValueError(f"{no_references(recipe, data, targets)}. Name them with --target.")
        then = "all are taken to be genuine" if recipe.identity else "the spectra alone are checked"
        data.note(f"{no_references(recipe, data, ())}, so {then}.")
    X, groups = predictors_of(recipe, data), job.labels(data)
    times = None if time is None else time_column(data, time)
    with blaming(data.path):
        result = fdsel.check(predictor, X, y, groups=groups, time=times, alpha=alpha)
    rows = result.chart.index
    chart = result.chart.assign(sample=data.spectra.index[rows])
    if time is not None:  # as they were written, and not as their ranks
        chart["time"] = data.column(time).to_numpy()[rows]
    result = replace(result, chart=chart)
    if output is not None:
        from fdsel.report.check_page import render_check

        title = f"Check of {', '.join(response_names(recipe))} on {data.path.name}"
        settings = {"Chance that a sound batch fails": f"{alpha:g}"} | provenance(output.inputs)
        output.write(render_check(result, title, data.notes, settings))
    return result


def transfer_file(
    job: Job, model: Path, source: Path | None, targets: Sequence[str]
) -> tuple[Transferred, Path]:
    """The new model, and where it went. Without a `source`, the standards need references."""
    assert job.out is not None
    job = replace(job, out=model_path(job.out))
    output, (predictor, recipe) = job.output("transfer", model, source), open_model(model)
    data, old, y, named = job.load(recipe), None, None, True
    if source is not None:
        reading = job.reading | {"reference": None, "reference_sheet": None}
        before = load_for(recipe, source, reading, job.tell, job.drop, must_drop=False)
        data, before = _without_extensions(data), _without_extensions(before)
        named = data.named and before.named and data.spectra.index.isin(before.spectra.index).any()
        job.tell(f"The standards are paired by {'name' if named else 'their order'}.")
        old = predictors_of(recipe, before, named)
    elif (y := references_of(recipe, data, targets)) is None and not one_class(recipe):
        raise ValueError(
            f"{no_references(recipe, data, targets)}. Give the standards' spectra from the old "
            "instrument with --source, or their reference values with --target."
        )
    X, groups = predictors_of(recipe, data, named), job.labels(data)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        moved = fdsel.transfer(predictor, X, source=old, y=y, groups=groups)
    last = [*leaves(moved)][-1]
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        if message not in last.cautions_:  # those are part of the result
            job.tell(f"Warning: {message}")
    assert output is not None
    output.write(model_text(moved))
    return last, output.path


def choose_file(
    job: Job,
    model: Path | None,
    count: int,
    method: str | None,
    measured: str | None,
    like: Path | None = None,
) -> pd.DataFrame:
    """A row for each chosen sample, the best first. Rows with a value in `measured` are done."""
    if (output := job.output("choose", model, like)) is not None:
        output.check_for_csv()
    predictor, recipe = (None, None) if model is None else open_model(model)
    data = job.load(recipe)
    done = None if measured is None else data.values(measured, False).notna().to_numpy()
    X, groups = predictors_of(recipe, data), job.labels(data)
    new = None
    if like is not None:
        reading = job.reading | {"reference": None, "reference_sheet": None}
        new = predictors_of(
            recipe, load_for(recipe, like, reading, job.tell, job.drop, must_drop=False)
        )
    with blaming(data.path):
        rows = fdsel.choose_samples(
            X, count, model=predictor, method=method, like=new, measured=done, groups=groups
        )
    table = pd.DataFrame(
        {"rank": np.arange(count) + 1, "sample": data.spectra.index[rows], "scan": data.scans[rows]}
    )
    if output is not None:
        output.write(csv_text(table))
    return table
