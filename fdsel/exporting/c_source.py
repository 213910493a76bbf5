"""C source from a graph of fixed size, by emx-onnx-cgen."""

from typing import TYPE_CHECKING

from fdsel.curves.extras import import_extra
from fdsel.exporting.graph import EXTRA

if TYPE_CHECKING:
    from onnx import ModelProto


def c_source(graph: "ModelProto", name: str) -> str:
    """One file, with the weights in it, whose function has that `name`."""
    generator = import_extra("emx_onnx_cgen.compiler", EXTRA)
    options = generator.CompilerOptions(model_name=name, large_weight_threshold=0)
    return generator.Compiler(options).compile(graph)
