"""`fdsel predict`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fdsel.cli.console import remark
from fdsel.cli.inputs import load
from fdsel.cli.outputs import emit_table, protect
from fdsel.curves.read import read_curves
from fdsel.persistence.model_file import read_model


def prediction_table(
    model: Any, context: dict[str, Any], X: Any, spectra: pd.DataFrame
) -> pd.DataFrame:
    """Predictions and flags. A model without limits of its own has them in its `context`."""
    steps = getattr(model, "steps", [(None, model)])
    if hasattr(steps[-1][1], "predict_table"):
        return (
            steps[-1][1]
            .predict_table(model[:-1].transform(X) if len(steps) > 1 else X)
            .set_axis(spectra.index)
        )
    if not hasattr(model, "predict"):
        raise ValueError(
            f"The model file holds a {type(steps[-1][1]).__name__}, which does not predict."
        )
    predicted = np.asarray(model.predict(X)).reshape(len(spectra), -1)
    targets = context.get("targets", range(1, 1 + predicted.shape[1]))
    names = [f"prediction_{name}" for name in targets] if predicted.shape[1] > 1 else ["prediction"]
    table = pd.DataFrame(predicted, columns=names)
    if hasattr(model, "predict_proba"):
        table["probability"] = model.predict_proba(X).max(axis=1)
    if "limits" in context:
        table = table.join(context["limits"].check(read_curves(spectra).values, None, predicted))
    return table.set_axis(spectra.index)


def run_predict(
    path: Path, source: Path, reading: dict[str, Any], out: Path | None, as_json: bool
) -> None:
    """Print or write one row per spectrum."""
    protect([out], [path, source, reading["reference"]])
    model, context = read_model(path)
    data = load(source, reading)
    table = prediction_table(
        model, context, data.predictors(context.get("covariates", ())), data.spectra
    )
    if "flagged" in table and (count := table["flagged"].sum()):
        remark(f"{count} of {len(table)} spectra are flagged as unlike the calibration set.")
    emit_table(table.rename_axis("sample").reset_index(), out, as_json)
