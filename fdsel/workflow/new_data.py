"""New files as the inputs of a saved model."""

from collections.abc import Hashable, Sequence
from functools import partial

import pandas as pd

from fdsel.curves.labelled import surely_curves
from fdsel.curves.types import Data
from fdsel.io.options import ReadOptions
from fdsel.io.readers import blaming
from fdsel.io.reference import read_covariates
from fdsel.io.sources import Files, paths_of
from fdsel.prediction.layout import Input
from fdsel.prediction.recipe import Recipe
from fdsel.workflow.holes import leave_out_empty, note_holes
from fdsel.workflow.inputs import Dataset, ReadKeywords, Tell, load, load_named, with_every_curve

_OF_TABLES = ("sep", "decimal", "encoding", "sheet", "names")


def table_inputs(recipe: Recipe | None) -> Sequence[Input]:
    """Those that the model knows by name, as it was fitted on a table."""
    return recipe.layout.items if recipe and recipe.layout.table else ()


def _known_channels(recipe: Recipe | None) -> list[float]:
    """The positions that tell a reader which few columns are the spectrum."""
    needed = zip(recipe.layout.items, recipe.needed, strict=True) if recipe else ()
    axes = [item.layout.axis[used] for item, used in needed if item.layout]
    return axes[0].tolist() if len(axes) == 1 else []


def load_for(
    recipe: Recipe | None,
    files: Files,
    reading: ReadKeywords,
    tell: Tell,
    drop: Sequence[str] = (),
    *,
    must_drop: bool = True,
) -> Dataset:
    """The curves that the model reads, with the other columns. The user is told what is filled."""
    known = _known_channels(recipe)
    read = partial(load, files, tell=tell, drop=drop, must_drop=must_drop, known=known)
    names = [str(item.name) for item in table_inputs(recipe) if item.layout]
    if recipe is None or not recipe.layout.table:
        # The model reads one curve, so further files can only hold further samples.
        stack = reading.get("stack") is not False and not reading.get("curves")
        (data := read(reading | {"stack": stack or reading.get("stack")})).check_one_curve(
            "the model"
        )
    elif names:
        unused = {*map(str, recipe.layout.names or ())} - {str(x.name) for x in recipe.layout.items}
        data = load_named(read, reading, names, unused)
    elif recipe.curve is not None and len(paths := paths_of(files)) == 1:
        chosen = {name: value for name, value in reading.items() if name in _OF_TABLES}
        with blaming(paths[0]):
            return Dataset.of(paths[0], read_covariates(paths[0], ReadOptions(**chosen)), tell)
    else:
        data = read(with_every_curve(reading))
    items = recipe.layout.items if recipe else ()
    if not reading.get("keep_spoiled") and all(item.layout for item in items):
        leave_out_empty(data)
    if any(item.filling for item in items if item.layout):
        note_holes(data, refuse_inf=not reading.get("keep_spoiled"))
    return data


def _on_its_axis(frame: pd.DataFrame, item: Input | None) -> Data:
    """The labels 0, 1, ... pass for column numbers, which is right only on the fitted axis."""
    fitted = item and item.fitted
    differs = fitted and fitted.labelled and fitted.axis.tolist() != frame.columns.tolist()
    return surely_curves(frame) if differs else frame


def as_predictors(recipe: Recipe | None, data: Dataset) -> Data:
    """What `load_for` gave, as the model takes it."""
    columns: dict[Hashable, object] = {
        item.name: _on_its_axis(data.curves[str(item.name)], item)
        if item.layout
        else data.values(str(item.name), item.kind == "scalar")
        for item in table_inputs(recipe)
    }
    return columns or _on_its_axis(
        data.spectra, next(iter(recipe.layout.items), None) if recipe else None
    )
