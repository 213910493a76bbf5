"""The commands that learn from a file: `fit` and `select`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdsel.cli import like
from fdsel.cli.console import announce_compilation, remark
from fdsel.cli.help import GroupedCommand
from fdsel.cli.identity import knows_foreign, run_identity
from fdsel.cli.options import (
    ADJUST,
    COUNT,
    DATA,
    DROP,
    EXISTING,
    FORCE,
    NEW_FILE,
    SCHEDULER,
    Command,
    named_files,
    reads_spectra,
    reads_test_set,
    take_reading,
    take_testing,
)

if TYPE_CHECKING:
    from fdsel.workflow.request import Request

_NOT_ACCEPTED = 3


def _count_or_all(text: str) -> int | str:
    if text == "all":
        return text
    if not text.isdecimal() or not int(text):
        raise click.BadParameter(f"{text!r} is neither a whole number of at least 1 nor 'all'.")
    return int(text)


def _positions(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers, like 930,1020.") from None


# `fit` and `select` each describe these in their own words.
_target = partial(click.option, "--target", "targets", multiple=True, metavar="COL")
_derivative = partial(click.option, "--derivative", type=click.IntRange(0, 4), metavar="ORDER")
_max_points = partial(click.option, "--max-points", type=_count_or_all, metavar="N|all")


def _selects(command: Command) -> Command:
    """Adds the files, the design and what limits the choice of points."""
    options = [
        DATA,
        click.option(
            "--task",
            type=click.Choice(["regression", "classification"]),
            help="By default this follows from the target.",
        ),
        DROP,
        click.option(
            "--groups",
            metavar="COL",
            help="The column that labels samples or batches. Each stays in one fold.",
        ),
        click.option(
            "--time", metavar="COL", help="The numbers or dates that put the rows in order."
        ),
        click.option(
            "--replicates/--no-replicates",
            default=True,
            help="Whether names or close spectra may show that rows are scans of one sample [yes].",
        ),
        click.option(
            "--series/--no-series",
            default=None,
            help="Whether the rows, as they stand, are a series. By default the data tell.",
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


def _accepts(command: Command) -> Command:
    """Adds the acceptance criteria."""
    positive = click.FloatRange(0, min_open=True)
    by_target = partial(click.option, type=positive, multiple=True)
    options = [
        by_target(
            "--max-error",
            metavar="RMSE",
            help="The largest acceptable error. Give this and the next two once, or once for each "
            "target.",
        ),
        by_target("--max-bias", metavar="BIAS", help="The largest acceptable bias, either way."),
        by_target("--lab-error", metavar="SEL", help="The reference method's standard error."),
        click.option(
            "--max-error-ratio",
            type=positive,
            metavar="RATIO",
            help="The largest acceptable error, as a multiple of --lab-error [2].",
        ),
        click.option(
            "--slope-range",
            type=(float, float),
            metavar="LOW HIGH",
            help="The acceptable slope of the references on the predictions.",
        ),
        click.option(
            "--min-recall",
            type=click.FloatRange(0, 1),
            metavar="SHARE",
            help="The least acceptable share of each class that is recognised, such as 0.9.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextmanager
def _request(options: dict[str, Any]) -> Iterator["Request"]:
    """Some options turn out not to fit only once the target has been read."""
    from fdsel.workflow.request import OptionError, Request

    announce_compilation()
    try:
        yield Request(take_reading(options), **options)
    except OptionError as error:
        raise click.UsageError(str(error)) from error


@click.command(cls=GroupedCommand)
@_target(
    help="The response. Repeat it for several (not with lmdc or forward). With forward, it may "
    "name a curve."
)
@_selects
@_derivative(help="Differentiate the spectra first (not with cv, which chooses).")
@_max_points(
    help="Use at most this many points, or covariates. With cv, 'all' uses the whole spectrum."
)
@click.option(
    "--method",
    type=click.Choice(["cv", "lmdc", "forward", "sdr", "pls", "identity"]),
    help="cv (the default) tunes pretreatment, points and model. lmdc takes the significant peaks. "
    "forward (the default for several files of curves) chooses among the curves, their derivatives "
    "and covariates. sdr reduces the peaks to a few directions. pls is tuned PLS on the whole "
    "spectrum. identity accepts or rejects samples, and needs no --target.",
)
@click.option(
    "--test",
    type=click.Path(),
    multiple=True,
    callback=named_files,
    help="Validate on this file instead of by cross-validation. Repeat it for several curves.",
)
@reads_test_set
@click.option(
    "--fill",
    is_flag=True,
    help="Let the model fill holes in later spectra, though these have none.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results. By default a new one, fdsel-TARGET.",
)
@FORCE
@click.option(
    "--like",
    type=EXISTING,
    is_eager=True,
    callback=like.read_like,
    help="Repeat the options of this method.toml, or of this fit's folder. Any that are typed go "
    "first.",
)
@click.option(
    "--freeze/--no-freeze",
    default=None,
    help="Whether --like also keeps that fit's choices, such as its pretreatment and points [no].",
)
@_accepts
@click.option(
    "--leave-out",
    multiple=True,
    metavar="NAME[=REASON]",
    help="A sample to leave out, with the reason for the record. Can be repeated.",
)
@click.option("--by", metavar="COL", help="Report the errors by this column [the batches].")
@click.option(
    "--pretreatment",
    multiple=True,
    metavar="STEPS",
    help="Such as 'none', 'snv, first derivative 15' or 'absorbance, auto' (cv, pls). Repeat it "
    "to offer several [auto].",
)
@click.option(
    "--range",
    "ranges",
    type=(float, float),
    multiple=True,
    metavar="LOW HIGH",
    help="Use only this range of the axis (cv, pls, identity). Can be repeated.",
)
@click.option(
    "--points",
    type=_positions,
    metavar="A,B,...",
    help="Use exactly these points (cv), or walk them in this order (lmdc).",
)
@click.option("--n-components", type=COUNT, help="A fixed number of components (pls).")
@click.option(
    "--model",
    type=click.Choice(["auto", "lm", "gam", "gp"]),
    help="The model on the points (cv, lmdc) [auto].",
)
@click.option(
    "--filter-instrument",
    is_flag=True,
    default=None,
    help="Design an instrument that measures only --max-points bands (cv).",
)
@click.option(
    "--bandwidth",
    type=click.FloatRange(0),
    multiple=True,
    metavar="WIDTH",
    help="The filters' full width at half maximum. Repeat it to offer several [single channels].",
)
@click.option(
    "--include",
    multiple=True,
    metavar="BAND",
    help="A band that is already fixed: CENTRE, CENTRE:WIDTH, or a name in the catalogue. Can be "
    "repeated.",
)
@click.option(
    "--noise",
    type=click.FloatRange(0),
    metavar="SD",
    help="The noise that the instrument's detector adds to each reading, in the spectra's units.",
)
@click.option(
    "--catalogue",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of the filters or LEDs to choose from, with the columns name, center and width; "
    "or name, position and response for measured curves.",
)
@click.option(
    "--keep-all",
    is_flag=True,
    default=None,
    help="Set no row aside for a gross error in its reference or spectrum.",
)
@click.option("--weights", metavar="COL", help="How much each row counts; 0 leaves it out.")
@click.option(
    "--class-weight",
    type=click.Choice(["auto", "balanced", "none"]),
    help="Whether rare classes count as much as common ones.",
)
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COL",
    help="Another column to offer as a predictor (forward). Can be repeated.",
)
@click.option(
    "--all-covariates",
    is_flag=True,
    default=None,
    help="Offer every other column (forward). Use --drop for those that give the answer away.",
)
@click.option(
    "--period",
    "periods",
    type=(str, float),
    multiple=True,
    metavar="COL PERIOD",
    help="A covariate that is an angle or a time of day (forward).",
)
@click.option(
    "--always",
    multiple=True,
    metavar="NAME",
    help="A curve or column that enters the model first, untested (forward). Can be repeated.",
)
@click.option(
    "--family",
    type=click.Choice(["gaussian", "poisson", "gamma"]),
    help="poisson for counts, or gamma for positive amounts (forward) [gaussian].",
)
@click.option(
    "--components",
    type=COUNT,
    help="The number of directions (sdr) [2], or the most components (pls) [25].",
)
@click.option("--folds", type=click.IntRange(2), default=5, help="Cross-validation folds [5].")
@click.option(
    "--repeats",
    type=COUNT,
    help="How often the folds are drawn [1; or 2 if the verdict is close, up to 1,000 samples].",
)
@knows_foreign
@SCHEDULER
@reads_spectra
def fit(as_json: bool, **options: Any) -> None:
    """Calibrate, validate and write a report.

    Writes model.json, method.toml, points.csv, validation.csv and report.html; with --model lm or
    pls, also equation.txt and equation.xlsx. Rows without a reference value are left out, and holes
    in the curves are filled. Other columns are predictors only by --covariate or --all-covariates.
    The exit code is 3 if an acceptance criterion is missed or undecided.
    """
    from fdsel.cli import outcome
    from fdsel.report.curve import CurveRun
    from fdsel.workflow.fit import fit_file

    context = click.get_current_context()
    options |= like.data_options(context) | like.limits_by_target(context)
    options |= like.frozen_options(context) | {"options": like.recorded(context, options)}
    options["testing"] = take_testing(options)
    several = isinstance(options["data"], list) or len(options["curves"]) > 1
    options["method"] = options["method"] or ("auto" if several else "cv")
    with _request(options) as request:
        if request.method == "identity":
            return run_identity(request, as_json)
        run, paths = fit_file(request, remark)
    if isinstance(run, CurveRun):
        return click.echo(outcome.of_curve(run, paths, as_json))
    click.echo((outcome.as_json if as_json else outcome.as_text)(run, paths))
    if any(result.accepted is False for result in run.results.values()):
        context.exit(_NOT_ACCEPTED)


@click.command(cls=GroupedCommand)
@_target(help="The response.")
@_selects
@_derivative(help="Differentiate the spectra first.")
@_max_points(help="List at most this many points.")
@click.option(
    "--recursive",
    is_flag=True,
    help="Locate the points one at a time, each with a 95% interval from low to high.",
)
@click.option("--out", type=NEW_FILE, help="Write the CSV here instead of printing it.")
@ADJUST
@FORCE
@reads_spectra
def select(as_json: bool, recursive: bool, **options: Any) -> None:
    """List the significant peaks of distance correlation, as CSV."""
    from fdsel.cli.tables import print_table
    from fdsel.workflow.select import select_file

    with _request(options | {"method": "select"}) as request:
        print_table(select_file(request, remark, recursive), request.out, as_json)
