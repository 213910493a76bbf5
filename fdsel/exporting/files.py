"""The files of an export: the model, checked against fdsel, and its test vectors."""

import json
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import fdsel
from fdsel.curves.options import check_range
from fdsel.exporting.c_source import c_source
from fdsel.exporting.graph import session_of, trace
from fdsel.exporting.inputs import SPECTRA, graph_inputs
from fdsel.exporting.vectors import CASES, Columns, difference, expected, made_up_rows, tolerance
from fdsel.io.write import write_files
from fdsel.persistence.model_file import model_text
from fdsel.prediction.predict import column_labels
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.validated import NOT_USEFUL

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def exportable_recipe(model: "BaseEstimator") -> Recipe:
    """The one recipe from X to the prediction, or an error that names what is in the way."""
    from sklearn.base import BaseEstimator

    from fdsel.estimator.base import require_fitted
    from fdsel.estimator.flattening import flattened, leaves

    if not isinstance(model, BaseEstimator):
        raise TypeError(
            f"Expected a fitted estimator, as in export(model, path); got {model!r:.60}. "
            "fdsel.load reads a model file."
        )
    if (flat := flattened(model)) is None:
        require_fitted(last := [model, *leaves(model)][-1], "n_features_in_")
        raise ValueError(
            f"{type(last).__name__} cannot be exported, since it is not a predictor of fdsel's. "
            "Export a model, or a pipeline that ends in one."
        )
    if flat.before:
        raise ValueError(
            f"{type(flat.before[-1]).__name__} cannot be exported here, since it does not join "
            "the later steps in one recipe. Export those, and apply it in your own program."
        )
    return flat.recipe


def export_paths(path: Path) -> list[Path]:
    """The files that an export to `path` consists of; the test vectors come last."""
    if path.suffix.lower() not in (".onnx", ".c"):
        raise ValueError(f"{path} must end in .onnx, or in .c for C source.")
    return [path, path.with_name(f"{path.name}.json")]


def _check(session: Any, rows: Columns, wanted: Columns) -> None:
    """Row by row, which every graph can do."""
    names = list(wanted)
    each = [
        session.run(names, {name: x[k : k + 1] for name, x in rows.items()})
        for k in range(len(wanted["flagged"]))
    ]
    for name, *outputs in zip(names, *each, strict=True):
        if (apart := difference(np.concatenate(outputs), wanted[name])) > tolerance(name):
            raise ValueError(
                f"Nothing was written, since ONNX Runtime does not reproduce {name} (the relative "
                f"difference is {apart:.1g}). Use `fdsel predict` for this model."
            )


def _plain(columns: Columns) -> dict[str, list[object]]:
    """JSON has no NaN, so that becomes null."""
    plain = {name: values.astype(object) for name, values in columns.items()}
    for name in (name for name, values in columns.items() if values.dtype.kind == "f"):
        plain[name][~np.isfinite(columns[name])] = None
    return {name: values.tolist() for name, values in plain.items()}


def exported_files(
    recipe: Recipe, checksum: str, path: Path, level: float, readings: bool
) -> dict[Path, str | bytes]:
    """Their contents, for the model whose file has that `checksum`."""
    check_range("level", level, 0.01, 0.9999)
    (_, vectors), in_c = export_paths(path), path.suffix.lower() == ".c"
    inputs, labels = graph_inputs(recipe, readings), column_labels(recipe)
    graph = trace(recipe, inputs, level, {} if in_c else labels, one_row=in_c)
    rows = made_up_rows(recipe, inputs)
    wanted = expected(recipe, inputs, rows, level, coded=in_c)
    _check(session_of(graph, basic=in_c), rows, wanted)
    about = {
        "model_sha256": checksum,
        "written_by": f"fdsel {fdsel.__version__}",
        "responses": [head.name for head in recipe.heads if head.name],
        "level": level,
        "classes": labels["prediction"].tolist() if labels else None,
        **next((x.about() for x in inputs if x.name == SPECTRA), {}),
        "other_inputs": {x.name: x.about() for x in inputs if x.name != SPECTRA},
    }
    about = {key: value for key, value in about.items() if value}
    graph.producer_name, graph.producer_version = "fdsel", fdsel.__version__
    for key, value in ({"model_sha256": checksum} if in_c else about).items():
        graph.metadata_props.add(
            key=key, value=value if isinstance(value, str) else json.dumps(value)
        )
    tests = {
        "cases": CASES[: len(wanted["flagged"])],
        "inputs": _plain(rows),
        "outputs": _plain(wanted),
    }
    if any(head.validated.useful is False for head in recipe.heads):
        warnings.warn(f"{NOT_USEFUL}.", stacklevel=3)
    if recipe.layout.fills:
        warnings.warn(
            "The export fills no holes, unlike this model in fdsel. It flags such a row as "
            "missing_values, and gives NaN if the prediction needs the missing value.",
            stacklevel=3,
        )
    model = c_source(graph, path.stem) if in_c else graph.SerializeToString()
    return {path: model, vectors: json.dumps(about | tests, allow_nan=False) + "\n"}


def export(
    model: "BaseEstimator",
    path: str | os.PathLike[str],
    *,
    level: float = 0.95,
    readings: bool = False,
) -> None:
    """Write a fitted model as an ONNX graph (.onnx) or as C source (.c). Needs the extra `export`.

    The input `spectra` is float64, on the fitted axis in ascending order. The outputs are the
    columns of `predict_table`. The graph is run and compared with fdsel before it is written, and
    the test vectors go beside it, in `path` + ".json". A step that cannot be exported is refused
    with a `ValueError` that names it.

    Args:
        model: A predictor of fdsel's, or a pipeline that ends in one.
        path: Its ending chooses the format.
        level: Of the prediction intervals.
        readings: For a filter instrument: take the filters' readings in the place of a spectrum.
    """
    recipe = exportable_recipe(model := getattr(model, "best_estimator_", model))
    checksum = json.loads(model_text(model))["sha256"]
    write_files(exported_files(recipe, checksum, Path(path), level, readings))
