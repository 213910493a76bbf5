"""Exporting a model file."""

from pathlib import Path

from fdsel.exporting.files import export_paths, exportable_recipe, exported_files
from fdsel.persistence.model_file import load, read_document
from fdsel.workflow.outputs import OutputFile


def export_file(model: Path, out: Path, *, level: float, readings: bool, force: bool) -> list[Path]:
    """Write the model and its test vectors, and give their paths."""
    export_paths(out)
    recipe, checksum = exportable_recipe(load(model)), read_document(model)["sha256"]
    output = OutputFile(out, "export", [str(x.name) for x in recipe.heads], [model], force, "OUT")
    output.check(export_paths(place := output.place()))
    output.write_together(exported_files(recipe, checksum, place, level, readings))
    return export_paths(out)
