"""`fdsel` and its short commands. The work is imported late, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fdsel
from fdsel.cli.console import FriendlyGroup, remark
from fdsel.cli.effect import effect
from fdsel.cli.fitting import fit, select
from fdsel.cli.maintenance import check, choose, transfer, update
from fdsel.cli.options import DATA, DROP, FORCE, MODEL, NEW_FILE, reads_spectra, take_reading

if TYPE_CHECKING:
    from fdsel.io.sources import Files


@click.group(
    commands=[fit, select, effect, check, transfer, update, choose],
    cls=FriendlyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fdsel.__version__, prog_name="fdsel")
def main() -> None:
    """Find the few points of your spectra that predict a response, and how well they do.

    DATA is a table (CSV, TXT, Excel), an instrument's own file, MATLAB, NetCDF or ENVI, or a folder
    of one-spectrum files. Several files are stacked if their samples differ, and else joined side
    by side; NAME=FILE names the curve in a file.

    \b
    fdsel inspect spectra.xlsx
    fdsel fit spectra.xlsx --target protein --out protein
    fdsel predict protein/model.json new.xlsx --out predictions.csv
    """


@main.command()
@DATA
@DROP
@reads_spectra
def inspect(data: "Files", drop: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what was read: format, samples, axis, units, other columns and all that was skipped."""
    from fdsel.cli.inspect import run_inspect

    run_inspect(data, take_reading(options) | {"drop": drop}, as_json)


@main.command()
@DATA
@click.argument("out", type=NEW_FILE)
@click.option("--force", is_flag=True, help="Replace OUT, whatever wrote it.")
@DROP
@reads_spectra
def convert(
    data: "Files", out: Path, drop: tuple[str, ...], force: bool, as_json: bool, **options: Any
) -> None:
    """Write any input as a clean CSV (OUT.csv) or NetCDF (OUT.nc) file."""
    from fdsel.cli.convert import run_convert

    run_convert(data, out, take_reading(options), drop, force, as_json)


@main.command()
@MODEL
@DATA
@click.option(
    "--out",
    type=NEW_FILE,
    help="Write the CSV here instead of printing it; for an image, the map (.nc, .hdr or .img).",
)
@FORCE
@DROP
@click.option("--unknown", metavar="LABEL", help="Predict this for spectra of none of the classes.")
@click.option(
    "--watch",
    is_flag=True,
    help="Keep running, and add to --out a row for each scan that arrives in the folder DATA.",
)
@click.option(
    "--settle",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="With --watch, how long a file must stay unchanged to count as finished [0.2].",
)
@reads_spectra
def predict(
    model: Path,
    data: "Files",
    out: Path | None,
    watch: bool,
    settle: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict new spectra, with flags, as CSV.

    MODEL is a model.json, or the folder that holds it.
    """
    from fdsel.cli.tables import print_table
    from fdsel.workflow.predict import predict_file

    reading = take_reading(options)
    if watch:
        from fdsel.workflow.watch import SETTLE, watch_folder

        if out is None or not (isinstance(data, Path) and data.is_dir()):
            raise click.UsageError("--watch needs one folder as DATA, and --out results.csv.")
        if options.pop("force") or as_json or reading["reference"]:
            raise click.UsageError("--watch takes no --force, --json or --reference.")
        settle = SETTLE if settle is None else settle
        return watch_folder(model, data, reading, out, remark, settle=settle, **options)
    if settle is not None:
        raise click.UsageError("--settle needs --watch.")
    print_table(predict_file(model, data, reading, out, remark, **options), out, as_json)


@main.command()
@MODEL
@click.argument("out", type=NEW_FILE)
@click.option("--level", type=float, default=0.95, help="Of the prediction intervals [0.95].")
@click.option("--readings", is_flag=True, help="Take a filter instrument's readings, not spectra.")
@click.option("--force", is_flag=True, help="Replace OUT, whatever wrote it.")
def export(model: Path, out: Path, **options: Any) -> None:
    """Write a model as ONNX (OUT.onnx) or as C (OUT.c), to run without Python.

    It gives the predictions, intervals and flags of `fdsel predict`. Test vectors go beside it.
    MODEL is a model.json, or the folder that holds it.
    """
    from fdsel.workflow.export import export_file

    remark("Wrote {} and its test vectors, {}".format(*export_file(model, out, **options)))
