"""The command `effect`."""

from typing import Any

import click

from fdsel.cli.console import announce_compilation, json_text, remark
from fdsel.cli.options import (
    ADJUST,
    COUNT,
    DATA,
    DROP,
    FORCE,
    NEW_FILE,
    SCHEDULER,
    reads_spectra,
    take_reading,
)


@click.command()
@DATA
@click.option("--of", required=True, metavar="COL", help="The number or factor to test.")
@ADJUST
@click.option(
    "--factor",
    "factors",
    multiple=True,
    metavar="COL",
    help="One of those columns whose numbers are only labels. Can be repeated.",
)
@click.option("--groups", metavar="COL", help="The column that labels subjects or batches.")
@click.option("--time", metavar="COL", help="The numbers or dates that put the rows in order.")
@click.option(
    "--method",
    type=click.Choice(["linear", "dcor"]),
    default="linear",
    help="dcor also finds effects that are not linear [linear].",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    help="The chance of any false region [0.05].",
)
@click.option("--permutations", type=COUNT, default=999, help="Or sign flips [999].")
@click.option("--seed", type=click.IntRange(0), default=0, help="Their seed [0].")
@click.option("--jobs", type=COUNT, help="Cores to use [all].")
@SCHEDULER
@click.option("--out", type=NEW_FILE, help="Write each point's effect, band and p-value as CSV.")
@click.option("--plot", type=NEW_FILE, help="Draw the result in this .png, .svg or .pdf file.")
@FORCE
@DROP
@reads_spectra
def effect(as_json: bool, **options: Any) -> None:
    """Test where along the axis a column acts on the curves, given other columns."""
    from fdsel.workflow.effect import EffectRequest, effect_file

    announce_compilation()
    request = EffectRequest(take_reading(options), **options)
    result = effect_file(request, remark)
    for path in filter(None, (request.out, request.plot)):
        remark(f"Wrote {path}")
    names = ("of", "adjust", "method", "alpha", "pvalue", "scheme")
    summary = {name: getattr(result, name) for name in names}
    summary |= {"design": result.design.describe(), "regions": result.regions.to_dict("records")}
    click.echo(json_text(summary) if as_json else result)
