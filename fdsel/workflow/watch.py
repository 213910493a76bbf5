"""Predicting each scan that arrives in a folder."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from fdsel.io.arrivals import arrivals
from fdsel.io.readers import TEXT, blaming, reader_for
from fdsel.io.write import check_folder, check_replaceable, real_path
from fdsel.persistence.model_file import load, load_recipe, read_document
from fdsel.prediction.incomplete import MISSING_VALUES
from fdsel.prediction.predict import column_names
from fdsel.prediction.recipe import Recipe
from fdsel.workflow.inputs import ReadKeywords, Tell
from fdsel.workflow.manifest import file_digest
from fdsel.workflow.new_data import as_predictors, load_for
from fdsel.workflow.predict import table_predictor
from fdsel.workflow.results_log import ResultsLog

SETTLE = 0.2  # seconds
_PATIENCE = 5.0  # further seconds for a file that looks unfinished


def _result_columns(model: Path, recipe: Recipe | None) -> list[str]:
    """Those of `predict_table`, before there is a scan to show them."""
    if recipe is None:  # the model is more than one recipe
        from fdsel.maintenance.batch import unpack

        recipe = unpack(load(model)).recipe
    names = column_names(recipe)
    return [*names[:2], "reason", *names[2:]] if recipe.identity else names


def _ends_in_mid_line(path: Path) -> bool:
    return reader_for(path) is TEXT and not path.read_bytes().endswith((b"\n", b"\r"))


def _outcome(table: pd.DataFrame) -> str:
    if "error" in table:
        return str(table["error"].iloc[0])
    return f"{len(table)} predicted, {table['flagged'].sum()} flagged."


def watch_folder(
    model: Path,
    folder: Path,
    reading: ReadKeywords,
    out: Path,
    tell: Tell,
    *,
    drop: Sequence[str] = (),
    unknown: str | None = None,
    settle: float = SETTLE,
    stop: Callable[[], bool] = lambda: False,
) -> None:
    """Append to `out` the rows of each file whose name and content it does not list yet.

    A writer may close a file and go on later. So a file gets more time if it is bad, has missing
    values, or stops short of the last good one: with fewer points, or in the middle of a line.
    """
    recipe, checksum = load_recipe(model), read_document(model)["sha256"]
    apply, _ = table_predictor(model, recipe, unknown)
    if out.suffix.lower() != ".csv":
        raise ValueError(f"The result is CSV, so {out.name} would mislead. End --out in .csv.")
    check_folder((out := real_path(out)).parent)
    check_replaceable(out)
    log, folder = ResultsLog(out, _result_columns(model, recipe)), real_path(folder)
    sizes = [item.size for item in recipe.layout.items if item.layout] if recipe else []
    usual_points, usually_mid_line, told = sum(sizes), False, set()

    def predict(path: Path) -> tuple[pd.DataFrame, int]:
        """The rows, and the number of points of a spectrum."""

        def tell_once(note: str) -> None:
            if (text := note.removeprefix(f"{path.name}: ")) not in told:
                told.add(text)
                tell(note)

        data = load_for(recipe, path, reading | {"keep_spoiled": True}, tell_once, drop)
        with blaming(path):
            table = apply(as_predictors(recipe, data))
        names = data.names if data.named else None
        return table.assign(sample=names), sum(x.shape[1] for x in data.curves.values())

    with log.opened():
        tell(f"Watching {folder}. Stop with Ctrl+C.")
        for arrival in arrivals(folder, settle, stop):
            if (path := arrival.path) in (out, real_path(model)):
                continue
            digest, points, mid_line = "", usual_points, usually_mid_line
            try:
                if log.has(path.name, digest := file_digest(path)):
                    continue
                (table, points), mid_line = predict(path), _ends_in_mid_line(path)
                short = points < usual_points or mid_line > usually_mid_line
                doubtful = short or table[MISSING_VALUES].any()
            except Exception as error:  # whatever a file sets off must not stop the others
                reason = str(error).removeprefix(f"{path}: ") or type(error).__name__
                table, doubtful = pd.DataFrame({"error": [reason], "flagged": True}), True
            if not arrival.unchanged or log.has(path.name, digest):
                continue
            if doubtful and not arrival.postponed:
                arrival.postpone(_PATIENCE)
                continue
            now = datetime.now().astimezone().isoformat(timespec="milliseconds")
            try:
                log.append(path.name, digest, table.assign(time=now, model_sha256=checksum))
            except PermissionError:  # as while Excel has it open
                tell(f"{out} cannot be written to. Close it; {path.name} waits until then.")
                arrival.postpone(_PATIENCE)
                continue
            usual_points, usually_mid_line = points, mid_line
            tell(f"{path.name}: {_outcome(table)}")
