"""The options that read a file, and the commands that only read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

EXISTING = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(1)
_READING: dict[str, dict[str, Any]] = {
    "reference": {
        "type": EXISTING,
        "help": "A table of reference values, joined by sample or file name.",
    },
    "names": {"metavar": "COL", "help": "The column that names the samples."},
    "samples": {"type": click.Choice(["rows", "columns"]), "help": "Where each spectrum lies."},
    "header": {"type": COUNT, "metavar": "ROW", "help": "The row that holds the labels."},
    "sep": {"metavar": "CHAR", "help": "The separator: ',', ';', '|', ' ' or 'tab'."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "encoding": {"help": "For text that is not UTF-8, UTF-16 or Windows-1252."},
    "sheet": {"help": "The worksheet to read."},
    "reference_sheet": {"metavar": "SHEET", "help": "The worksheet of the reference table."},
    "signal": {"help": "The column, variable or block to read."},
    "prefix": {"help": "The text before the number in the spectrum's labels."},
    "span": {
        "type": (float, float),
        "metavar": "LOW HIGH",
        "help": "The labels that are the spectrum.",
    },
}
DROP = click.option(
    "--drop",
    multiple=True,
    metavar="COL",
    help="A column or channel to leave out of what is read. Can be repeated.",
)
Command = Callable[..., None]


def reads_spectra(command: Command) -> Command:
    command = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")(
        command
    )
    for name, details in reversed(_READING.items()):
        command = click.option(f"--{name.replace('_', '-')}", **details)(command)
    return command


def take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the reader's options out of `options`."""
    reading = {name: options.pop(name) for name in _READING}
    return reading | {"sep": "\t" if reading["sep"] in ("tab", r"\t") else reading["sep"]}


@click.command()
@click.argument("data", type=EXISTING)
@DROP
@reads_spectra
def inspect(data: Path, drop: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what was read: format, samples, axis, units, other columns and all that was skipped."""
    from fdsel.cli.inspect import run_inspect

    run_inspect(data, take_reading(options) | {"drop": drop}, as_json)


@click.command()
@click.argument("data", type=EXISTING)
@click.argument("out", type=NEW_FILE)
@click.option("--force", is_flag=True, help="Replace OUT, whatever wrote it.")
@DROP
@reads_spectra
def convert(
    data: Path, out: Path, drop: tuple[str, ...], force: bool, as_json: bool, **options: Any
) -> None:
    """Write any input as a clean CSV (OUT.csv) or NetCDF (OUT.nc) file."""
    from fdsel.cli.convert import run_convert

    run_convert(data, out, take_reading(options), drop, force, as_json)


COMMANDS = [inspect, convert]
