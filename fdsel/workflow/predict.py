"""Predicting a file of spectra."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fdsel.io.write import csv_text, write_files
from fdsel.persistence.model_file import load as load_model
from fdsel.persistence.model_file import load_recipe
from fdsel.prediction.predict import predict_table
from fdsel.workflow.inputs import Tell, load
from fdsel.workflow.outputs import protect


def predict_file(
    model: Path, source: Path, reading: dict[str, Any], out: Path | None, tell: Tell
) -> pd.DataFrame:
    """One row per spectrum, which is also written to `out`."""
    protect([out], [model, source, reading["reference"]])
    recipe = load_recipe(model)
    apply = getattr(load_model(model), "predict_table", None) if recipe is None else None
    if recipe is not None and recipe.heads:
        apply = partial(predict_table, recipe)
    if apply is None:
        raise ValueError(f"{model} holds a transformer, which does not predict. Save a model.")
    data = load(source, reading, tell)
    items = recipe.layout.items if recipe and recipe.layout.table else ()
    others = {item.name: data.values(str(item.name), None) for item in items if not item.layout}
    X = {item.name: data.spectra for item in items if item.layout} | others or data.spectra
    try:
        table = apply(X)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    if count := table["flagged"].sum():
        tell(f"{count} of {len(table)} spectra are flagged as unlike the calibration set.")
    table = table.set_axis(data.spectra.index).rename_axis("sample").reset_index()
    if out is not None:
        write_files({out: csv_text(table)})
    return table
