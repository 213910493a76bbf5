"""C source from a graph of fixed size, by emx-onnx-cgen."""

import re
from copy import deepcopy
from typing import TYPE_CHECKING

from fdsel.curves.extras import import_extra
from fdsel.exporting.graph import EXTRA
from fdsel.exporting.inputs import SPECTRA

if TYPE_CHECKING:
    from onnx import ModelProto


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)


def _with_identifiers(model: "ModelProto") -> "ModelProto":
    """The generator copies names into code and comments, so none may be a user's raw text."""
    model, names = deepcopy(model), dict[str, str]()
    covariates = {x.name for x in model.graph.input} - {SPECTRA}
    for value in (*model.graph.input, *model.graph.output):
        name = _identifier(f"in_{value.name}" if value.name in covariates else value.name)
        while name in names.values():
            name += "_"
        names[value.name] = name
        value.name = name
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return model


def c_source(graph: "ModelProto", stem: str) -> str:
    """One file, with the weights in it, for the function `fdsel_<stem>`."""
    generator = import_extra("emx_onnx_cgen.compiler", EXTRA)
    name = _identifier(f"fdsel_{stem}")
    options = generator.CompilerOptions(model_name=name, large_weight_threshold=0)
    try:
        source = generator.Compiler(options).compile(_with_identifiers(graph))
    except import_extra("emx_onnx_cgen.errors", EXTRA).CompilerError as error:
        raise ValueError(
            f"emx-onnx-cgen cannot turn this model into C ({error!s:.200}). Export it as .onnx."
        ) from error
    # Otherwise the weights of two models would clash in one program.
    return re.sub(r"^(extern )?const ", "static const ", source, flags=re.MULTILINE)
