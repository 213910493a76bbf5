"""The options that `fit` and `select` share."""

import click

from fdsel.cli.reading import COUNT, DATA, DROP, Command


def _count_or_all(text: str) -> int | str:
    if text == "all":
        return text
    if not text.isdecimal() or not int(text):
        raise ValueError(f"{text!r} is neither a whole number of at least 1 nor 'all'.")
    return int(text)


def selects(command: Command) -> Command:
    """Adds the files, the target, the design and what limits the choice of points."""
    options = [
        DATA,
        click.option(
            "--target",
            "targets",
            required=True,
            multiple=True,
            metavar="COL",
            help="The response. Repeat it for several (not with lmdc or forward).",
        ),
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
            "--derivative",
            type=click.IntRange(0, 4),
            metavar="ORDER",
            help="Differentiate the spectra first (not with cv, which chooses).",
        ),
        click.option(
            "--max-points",
            type=_count_or_all,
            metavar="N|all",
            help="Use at most this many points, or covariates. With cv, 'all' gives the most "
            "accurate model, on the whole spectrum.",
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
