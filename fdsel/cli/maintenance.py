"""The commands that look after a model in use."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdsel.cli.console import json_text, remark
from fdsel.cli.options import (
    COUNT,
    DATA,
    DROP,
    EXISTING,
    MODEL,
    NEW_FILE,
    SCHEDULER,
    Command,
    model_file,
    named_files,
    reads_spectra,
    take_reading,
)

if TYPE_CHECKING:
    from fdsel.workflow.maintenance import Job

_EXIT_CODES = {"holds": 0, "fails": 3, "inconclusive": 4}


_TARGETS = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="COL",
    help="The reference values, if they are not called as in the fit. Repeat it for several.",
)


def _shared(command: Command) -> Command:
    groups = click.option("--groups", metavar="COL", help="The column that labels the samples.")
    force = click.option("--force", is_flag=True, help="Replace --out, whatever wrote it.")
    return force(groups(DROP(reads_spectra(command))))


def _job(options: dict[str, Any]) -> "Job":
    from fdsel.workflow.maintenance import Job

    return Job(reading=take_reading(options), tell=remark, **options)


@click.command()
@MODEL
@DATA
@_TARGETS
@click.option("--time", metavar="COL", help="The numbers or dates that order the control chart.")
@click.option(
    "--alpha",
    type=click.FloatRange(1e-6, 0.5),
    default=0.05,
    help="The chance that a sound batch fails [0.05].",
)
@click.option("--out", type=NEW_FILE, help="Write an HTML report with the control charts here.")
@_shared
def check(
    model: Path,
    targets: tuple[str, ...],
    time: str | None,
    alpha: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether a model still holds on new samples.

    The exit code is 0 if it holds, 3 if it fails, and 4 if the check is inconclusive. With
    reference values in DATA, bias, slope, scatter and the control chart decide. Without, the
    spectra are tested together for drift. MODEL is a model.json, or the folder that holds it.
    """
    from fdsel.workflow.maintenance import check_file

    if options["out"] is not None and options["out"].suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("The report is a web page, so --out must end in .html.")
    result = check_file(job := _job(options), model, targets, time, alpha)
    if job.out is not None:
        remark(f"Wrote {job.out}")
    if as_json:
        tables = {
            "tests": result.tests.to_dict("records"),
            "figures": result.figures.to_dict("index"),
            "chart": result.chart.to_dict("records"),
        }
        click.echo(json_text({"holds": result.holds} | vars(result) | tables))
    else:
        click.echo(result)
    click.get_current_context().exit(_EXIT_CODES[result.status])


@click.command()
@MODEL
@click.argument("data", metavar="STANDARDS", type=EXISTING)
@click.option("--source", type=EXISTING, help="The same samples, measured on the old instrument.")
@_TARGETS
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="The file of the new model."
)
@_shared
def transfer(
    model: Path, source: Path | None, targets: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Move a model to another instrument, or to the same one after a change.

    STANDARDS are about ten samples, measured on the new instrument. Give their spectra from the
    old one with --source; without it, their reference values are used.
    """
    from fdsel.workflow.maintenance import transfer_file

    if source is not None and targets:
        raise click.UsageError("--source and --target are two ways to transfer. Give only one.")
    moved, path = transfer_file(_job(options), model, source, targets)
    if not as_json:
        return click.echo(f"{moved.summary()}\nWrote {path}")
    fields = {
        "standards": moved.n_standards_,
        "figures": moved.figures_.to_dict("index"),
        "corrections": moved.corrections_.to_dict("index"),
        "cautions": moved.cautions_,
        "out": path,
    }
    click.echo(json_text(fields))


@click.command()
@MODEL
@click.argument("data", metavar="OLD...", nargs=-1, required=True, callback=named_files)
@click.argument("new", type=EXISTING)
@_TARGETS
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="The folder of the new model."
)
@click.option(
    "--keep-points", is_flag=True, help="Keep the points and their pretreatment, or the filters."
)
@click.option(
    "--action",
    type=click.Choice(["auto", "refit", "weighted refit", "bias correction"]),
    default="auto",
    help="Do this, instead of what the validation favours.",
)
@click.option("--weights", metavar="COL", help="The column of the rows' weights.")
@click.option(
    "--leave-out", multiple=True, metavar="NAME", help="A sample to leave out. Can be repeated."
)
@SCHEDULER
@_shared
def update(
    model: Path,
    new: Path,
    targets: tuple[str, ...],
    keep_points: bool,
    action: str,
    weights: str | None,
    leave_out: tuple[str, ...],
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Add new samples to a model, and tell whether that makes it better.

    OLD are the samples that it was fitted on, with those of earlier updates. NEW are ten or more
    new ones with references. The exit code is 3 if the new model is clearly worse on those.
    """
    from fdsel.workflow.update import update_file

    result, paths = update_file(
        _job(options),
        model,
        new,
        targets,
        weights,
        leave_out,
        scheduler,
        keep_points=keep_points,
        action=action,
    )
    remark(f"Wrote {', '.join(map(str, paths))}")
    fields = {x: getattr(result, x) for x in ("status", "action", "verdict", "design", "cautions")}
    tables = {
        "comparison": result.comparison.to_dict("records"),
        "candidates": result.candidates.to_dict("index"),
    }
    click.echo(json_text(fields | tables | {"out": paths[0]}) if as_json else result)
    click.get_current_context().exit(3 if result.status == "worse" else 0)


@click.command()
@DATA
@click.option("--count", type=COUNT, default=10, help="How many to choose [10].")
@click.option("--model", type=EXISTING, callback=model_file, help="A model.json, or its folder.")
@click.option(
    "--method",
    type=click.Choice(["kennard-stone", "uncertainty"]),
    help="kennard-stone spans the spectra, as standards should. uncertainty, the default with "
    "--model, takes those that the model knows least about.",
)
@click.option("--like", type=EXISTING, help="Take those that resemble the spectra in this file.")
@click.option(
    "--measured", metavar="COL", help="Rows with a value here are done. The choice adds to them."
)
@click.option("--out", type=NEW_FILE, help="Write the CSV here instead of printing it.")
@_shared
def choose(
    model: Path | None,
    count: int,
    method: str | None,
    like: Path | None,
    measured: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List the samples to use as standards, or to send to the reference lab next, as CSV."""
    from fdsel.cli.tables import print_table
    from fdsel.workflow.maintenance import choose_file

    if method == "uncertainty" and model is None:
        raise click.UsageError("--method uncertainty needs --model.")
    if method is not None and like is not None:
        raise click.UsageError("--like and --method are two ways to choose. Give only one.")
    job = _job(options)
    print_table(choose_file(job, model, count, method, measured, like), job.out, as_json)
