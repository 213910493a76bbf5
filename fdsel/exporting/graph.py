"""The ONNX graph of a recipe: a trace of the code that `predict_table` runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from fdsel.curves.extras import import_extra
from fdsel.curves.labels import list_some
from fdsel.exporting.inputs import GraphInput, without_filling
from fdsel.numerics.arrays import Array, namespace
from fdsel.numerics.portable import per_row
from fdsel.prediction.predict import MARKS, column_names, table_columns
from fdsel.prediction.recipe import Recipe

if TYPE_CHECKING:
    from onnx import ModelProto

EXTRA = "export"


def labels_at(codes: Array, labels: Array) -> Array:
    """Text or numbers, with "" or NaN where the code is NaN."""
    xp, numbers = namespace(codes), labels.dtype.kind in "biuf"
    table = np.r_[labels, np.nan] if numbers else np.array([*map(str, labels), ""])
    at = xp.astype(xp.where(xp.isnan(codes), float(len(labels)), codes), xp.int64)
    return xp.take(xp.asarray(table), at)


def _outputs(
    recipe: Recipe, tables: Sequence[Array], level: float, labels: Mapping[str, Array]
) -> dict[str, Array]:
    have = [
        np.ones(item.size, bool) if item.optics else needed | watched
        for item, needed, watched in zip(
            recipe.layout.items, recipe.needed, recipe.watched, strict=True
        )
    ]
    outputs = {}
    columns = table_columns(without_filling(recipe), have, level, *tables)
    for name in column_names(recipe):
        column = columns[name] if name in columns else per_row(tables[0], 0.0)  # nothing is filled
        if name in labels:
            column = labels_at(column, labels[name])
        elif name in MARKS:
            column = column == 1
        outputs[name] = column
    return outputs


def session_of(graph: "ModelProto", *, basic: bool, saved_as: Path | None = None) -> Any:
    """ONNX Runtime's. A user's program gets all optimisations; the `basic` add no new operator."""
    runtime = import_extra("onnxruntime", EXTRA)
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    if basic:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    if saved_as is not None:
        options.optimized_model_filepath = str(saved_as)
    return runtime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])


def _folded(graph: "ModelProto") -> "ModelProto":
    """With constants worked out and repeated work done once."""
    with TemporaryDirectory() as folder:
        session_of(graph, basic=True, saved_as=(path := Path(folder, "graph.onnx")))
        folded = import_extra("onnx", EXTRA).load(path)
    del folded.opset_import[:], folded.metadata_props[:]  # it lists every operator set it knows
    folded.opset_import.extend(graph.opset_import)
    return folded


def _fix_sizes(model: "ModelProto", row: Mapping[str, Array]) -> None:
    """Make a constant of each array's size, so that ndonnx's branches for empty arrays fold."""
    onnx, probe = import_extra("onnx", EXTRA), deepcopy(model)
    nodes = [node for node in model.graph.node if node.op_type in ("Shape", "Size")]
    names = [node.output[0] for node in nodes]
    probe.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    sizes = session_of(probe, basic=True).run(names, row)
    for node, name, size in zip(nodes, names, sizes, strict=True):
        value = onnx.numpy_helper.from_array(size)
        node.CopyFrom(onnx.helper.make_node("Constant", [], [name], value=value))


def trace(
    recipe: Recipe,
    inputs: Sequence[GraphInput],
    level: float,
    labels: Mapping[str, Array],
    *,
    one_row: bool,
) -> "ModelProto":
    """For any number of rows, or `one_row`. The `labels` replace the codes in their columns."""
    ndx = import_extra("ndonnx", EXTRA)
    names = Counter([*(x.name for x in inputs), *column_names(recipe)])
    if twice := [name for name, count in names.items() if count > 1]:
        raise ValueError(
            f"The graph would have two inputs or outputs called {list_some(twice)}. Rename that "
            "column of X, and fit again."
        )
    rows = 1 if one_row else "rows"
    given = {
        x.name: ndx.argument(shape=(rows, x.size) if x.layout else (rows,), dtype=ndx.float64)
        for x in inputs
    }
    tables = [x.table(given[x.name]) for x in inputs]
    graph = ndx.build(given, _outputs(recipe, tables, level, labels))
    if one_row:
        _fix_sizes(graph, {name: np.ones(x.shape) for name, x in given.items()})
    return _folded(graph)
