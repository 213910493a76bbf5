"""Predicting a file of spectra."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from fdsel.io.write import csv_text
from fdsel.persistence.model_file import load as load_model
from fdsel.persistence.model_file import load_recipe
from fdsel.prediction.predict import predict_table
from fdsel.workflow.inputs import Reading, Tell, load
from fdsel.workflow.outputs import OutputFile


def predict_file(
    model: Path,
    source: Path,
    reading: Reading,
    out: Path | None,
    tell: Tell,
    *,
    drop: Sequence[str] = (),
    unknown: str | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """One row per spectrum, which is also written to `out`.

    `unknown` is the label for spectra that belong to none of the model's classes.
    """
    recipe = load_recipe(model)
    apply = getattr(load_model(model), "predict_table", None) if recipe is None else None
    if recipe is not None and recipe.heads:
        apply = partial(predict_table, recipe)
    if apply is None:
        raise ValueError(f"{model} holds a transformer, which does not predict. Save a model.")
    if unknown is not None:
        if recipe is not None and recipe.classes is None:
            raise ValueError(f"{model} predicts numbers, not classes. Leave out --unknown.")
        apply = partial(apply, unknown=unknown)
    output = None
    if out is not None:
        targets = [str(head.name) for head in recipe.heads] if recipe else []
        inputs = [model, source, reading.get("reference")]
        output = OutputFile(out, "predict", targets, inputs, force)
        output.check()
    layouts = [item.layout for item in recipe.layout.items if item.layout] if recipe else []
    known = [position for layout in layouts for position in layout.axis.tolist()]
    data = load(source, reading, tell, drop, known=known)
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
    if output is not None:
        output.write(csv_text(table))
    return table
