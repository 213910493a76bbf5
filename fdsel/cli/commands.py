"""The commands and their options. The work is imported late, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fdsel
from fdsel.cli.console import FriendlyGroup, announce_compilation, remark
from fdsel.cli.reading import (
    COMMANDS,
    COUNT,
    EXISTING,
    NEW_FILE,
    Command,
    reads_spectra,
    take_reading,
)

if TYPE_CHECKING:
    from fdsel.workflow.request import Request


def _request(options: dict[str, Any]) -> "Request":
    from fdsel.workflow.request import OptionError, Request

    announce_compilation()
    try:
        return Request(take_reading(options), **options)
    except OptionError as error:
        raise click.UsageError(str(error)) from error


def _selects(command: Command) -> Command:
    options = [
        click.argument("data", type=EXISTING),
        click.option(
            "--target",
            "targets",
            required=True,
            multiple=True,
            metavar="COL",
            help="The response. Repeat it for several (select, sdr).",
        ),
        click.option(
            "--task",
            type=click.Choice(["regression", "classification"]),
            help="By default this follows from the target.",
        ),
        click.option(
            "--groups", metavar="COL", help="The column that labels replicates of one sample."
        ),
        click.option(
            "--derivative",
            type=click.IntRange(0, 4),
            metavar="ORDER",
            help="Differentiate the spectra first (not with cv, which chooses).",
        ),
        click.option(
            "--max-points", type=COUNT, help="Use at most this many points, or covariates."
        ),
        click.option(
            "--exclude",
            type=(float, float),
            multiple=True,
            metavar="LOW HIGH",
            help="A range in which no point is chosen. Can be repeated.",
        ),
        click.option(
            "--min-dcor",
            type=click.FloatRange(-1, 1),
            help="The least distance correlation of a point [0.06].",
        ),
        click.option(
            "--alpha",
            type=click.FloatRange(0, 1, min_open=True),
            help="The level of the tests [0.05].",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0),
            default=0,
            help="The seed of folds and permutations [0].",
        ),
        click.option("--jobs", type=COUNT, help="Cores to use [all]."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(
    commands=COMMANDS,
    cls=FriendlyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fdsel.__version__, prog_name="fdsel")
def main() -> None:
    """Find the few points of your spectra that predict a response, and how well they do.

    DATA is a CSV, TSV, TXT, Excel, NetCDF, OPUS or SPC file, or a folder of one-spectrum files.

    \b
    fdsel inspect spectra.xlsx
    fdsel fit spectra.xlsx --target protein --out protein
    fdsel predict protein/model.json new.xlsx --out predictions.csv
    """


@main.command()
@_selects
@click.option(
    "--method",
    type=click.Choice(["cv", "lmdc", "forward", "sdr"]),
    default="cv",
    help="cv (the default) tunes pretreatment, points and model. lmdc takes the significant peaks. "
    "forward chooses among the spectrum, its derivatives and covariates. sdr reduces the peaks to "
    "a few directions, for one or several targets.",
)
@click.option("--test", type=EXISTING, help="Validate on this file instead of by cross-validation.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results. By default a new one, fdsel-TARGET.",
)
@click.option(
    "--model",
    type=click.Choice(["auto", "lm", "gam", "gp"]),
    help="The model on the points (cv, lmdc) [auto].",
)
@click.option(
    "--filter-instrument",
    is_flag=True,
    default=None,
    help="Only single channels or band means (cv).",
)
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COL",
    help="Another column to offer as a predictor (forward). Can be repeated.",
)
@click.option(
    "--period",
    "periods",
    type=(str, float),
    multiple=True,
    metavar="COL PERIOD",
    help="A covariate that is an angle or a time of day (forward).",
)
@click.option("--components", type=COUNT, help="The number of directions (sdr) [2].")
@click.option("--folds", type=click.IntRange(2), default=5, help="Cross-validation folds [5].")
@click.option(
    "--repeats", type=COUNT, help="How often the folds are redrawn [2; 1 past 1,000 samples]."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the folds on this Dask scheduler.")
@reads_spectra
def fit(as_json: bool, **options: Any) -> None:
    """Calibrate, validate and write a report.

    Writes model.json, points.csv and report.html. Rows without a reference value are left out.
    Other columns are never predictors unless named by --covariate.
    """
    from fdsel.cli import outcome
    from fdsel.workflow.fit import fit_file

    run, paths = fit_file(_request(options), remark)
    click.echo((outcome.as_json if as_json else outcome.as_text)(run, paths))


@main.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=EXISTING)
@click.option("--out", type=NEW_FILE, help="Write the CSV here instead of printing it.")
@reads_spectra
def predict(model: Path, data: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Predict new spectra, with flags, as CSV.

    MODEL is a model.json, or the folder that holds it.
    """
    from fdsel.cli.tables import print_table
    from fdsel.workflow.predict import predict_file

    model = model / "model.json" if model.is_dir() else model
    print_table(predict_file(model, data, take_reading(options), out, remark), out, as_json)


@main.command()
@_selects
@click.option("--out", type=NEW_FILE, help="Write the CSV here instead of printing it.")
@reads_spectra
def select(as_json: bool, **options: Any) -> None:
    """List the significant peaks of distance correlation, as CSV."""
    from fdsel.cli.tables import print_table
    from fdsel.workflow.select import select_file

    request = _request(options | {"method": "select"})
    print_table(select_file(request, remark), request.out, as_json)
