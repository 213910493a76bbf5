"""Predicting a file of spectra."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.types import Data, Table
from fdsel.io.cubes import open_cube
from fdsel.io.export import csv_text
from fdsel.io.readers import blaming
from fdsel.io.sources import Files, paths_of
from fdsel.persistence.model_file import load as load_model
from fdsel.persistence.model_file import load_recipe
from fdsel.prediction.identity import REJECTED
from fdsel.prediction.imputation_variance import RESTS_ON_FILLING
from fdsel.prediction.incomplete import MISSING_VALUES
from fdsel.prediction.predict import predict_table
from fdsel.prediction.recipe import Recipe
from fdsel.workflow.inputs import ReadKeywords, Tell
from fdsel.workflow.new_data import as_predictors, load_for, table_inputs
from fdsel.workflow.outputs import OutputFile


def table_predictor(
    model: Path, recipe: Recipe | None, unknown: str | None
) -> tuple[Callable[[Data], Table], list[object]]:
    """What gives the table; and every label that it can predict, if it classifies."""
    if recipe is None:
        loaded = load_model(model)
        apply, classes = getattr(loaded, "predict_table", None), getattr(loaded, "classes_", None)
    else:
        apply, classes = partial(predict_table, recipe) if recipe.heads else None, recipe.classes
    if apply is None:
        raise ValueError(f"{model} holds a transformer, which does not predict. Save a model.")
    labels = [] if classes is None else classes.tolist()
    if recipe is not None and recipe.identity is not None:
        unknown = unknown or REJECTED
    if unknown is None:
        return apply, labels
    if not labels:
        raise ValueError(f"{model} predicts numbers, not classes. Leave out --unknown.")
    return partial(apply, unknown=unknown), list(dict.fromkeys([*labels, unknown]))


def _predict_image(
    apply: Callable[[Data], Table], source: Path, recipe: Recipe | None, curves: Data
) -> Table:
    with blaming(source):
        if len(names := [item.name for item in table_inputs(recipe) if item.layout]) > 1:
            raise ValueError(f"An image holds one curve, but the model reads {list_some(names)}.")
        return apply({names[0]: curves} if names else curves)


def predict_file(
    model: Path,
    files: Files,
    reading: ReadKeywords,
    out: Path | None,
    tell: Tell,
    *,
    drop: Sequence[str] = (),
    unknown: str | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """One row per spectrum, which is also written to `out`.

    Of an image, the map goes to `out`, and the one row counts its pixels. `unknown` is the label
    for spectra that belong to none of the model's classes.
    """
    recipe = load_recipe(model)
    apply, labels = table_predictor(model, recipe, unknown)
    targets = [str(head.name) for head in recipe.heads] if recipe else []
    source, *others = paths_of(files)
    inputs = [model, source, *others, reading.get("reference")]
    output = None if out is None else OutputFile(out, "predict", targets, inputs, force)
    if not others and (cube := open_cube(source, **reading, drop=drop)) is not None:
        from fdsel.workflow.maps import predict_map

        if output is None:
            raise ValueError(f"{source} is an image. Name its map, as in --out map.nc or map.hdr.")
        if reading.get("reference"):
            raise ValueError(f"{source} is an image, with no names to join. Leave out --reference.")
        for note in cube.attrs.get("notes", "").splitlines():
            tell(f"{source.name}: {note}")
        return predict_map(
            partial(_predict_image, apply, source, recipe), cube, labels, output, tell
        )
    if output is not None:
        output.check_for_csv()
    data = load_for(recipe, files, reading | {"keep_spoiled": True}, tell, drop)
    X = as_predictors(recipe, data)
    with blaming(data.path):
        table = apply(X)
    if len(spoiled := data.spectra.index[table[MISSING_VALUES].to_numpy()]):
        tell(
            f"{len(spoiled)} of {len(table)} spectra are flagged for missing or infinite values: "
            f"{list_some(spoiled.tolist())}."
        )
        holes = data.spectra.isna()
        if RESTS_ON_FILLING not in table and (holes.any(axis=1) & ~holes.all(axis=1)).any():
            tell("For a model that fills holes, fit it again with --fill.")
    if "accepted" in table:
        tell(f"{table['accepted'].sum()} of {len(table)} spectra are accepted.")
    if count := (table["flagged"] & ~table[MISSING_VALUES]).sum():
        tell(f"{count} of {len(table)} spectra are flagged as unlike the calibration set.")
    if RESTS_ON_FILLING in table and (
        count := (table[RESTS_ON_FILLING] & ~table[MISSING_VALUES]).sum()
    ):
        tell(f"For {count} of them, the prediction rests on filled values.")
    table = table.set_axis(data.spectra.index).rename_axis("sample").reset_index()
    if output is not None:
        output.write(csv_text(table))
    return table
