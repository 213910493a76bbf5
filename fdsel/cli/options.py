"""The arguments and options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fdsel.io.sources import Files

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
    "header": {
        "type": lambda text: text if text == "none" else COUNT(text),
        "metavar": "ROW",
        "help": "The row that holds the labels, or 'none' to number the points from 1.",
    },
    "sep": {"metavar": "CHAR", "help": "The separator: ',', ';', '|', ' ' or 'tab'."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "encoding": {"help": "For text that is not UTF-8, UTF-16 or Windows-1252."},
    "sheet": {"help": "The worksheet to read."},
    "reference_sheet": {"metavar": "SHEET", "help": "The worksheet of the reference table."},
    "signal": {"help": "The column, variable or block to read."},
    "prefix": {"help": "The text before the number in the spectrum's labels."},
    "curves": {
        "multiple": True,
        "metavar": "NAME",
        "help": "The curve to read, where there are several. Can be repeated.",
    },
    "stack": {
        "default": None,
        "help": "Whether several files hold different samples of the same curves [found out].",
    },
    "axis": {"metavar": "COL", "help": "The column of a long table that holds the positions."},
    "span": {
        "type": (float, float),
        "metavar": "LOW HIGH",
        "help": "The labels that are the spectrum.",
    },
}
_TESTING = {
    "sheet": ("SHEET", "Validate on this worksheet: of --test, or else of DATA."),
    "signal": ("NAME", "Validate on this variable: of --test, or else of DATA."),
    "target": ("COL", "The target's name in the test set, if it has another there."),
}
_FLAGS = {"curves": "curve", "stack": "stack/--no-stack"}
DROP = click.option(
    "--drop",
    multiple=True,
    metavar="COL",
    help="A column or channel to leave out of what is read. Can be repeated.",
)
ADJUST = click.option(
    "--adjust",
    multiple=True,
    metavar="COL",
    help="A number or factor whose linear effect is taken out first. Can be repeated.",
)
SCHEDULER = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the folds or permutations on this Dask scheduler."
)
FORCE = click.option(
    "--force",
    is_flag=True,
    help="Let --out replace files other than fdsel's own output for the same target.",
)
_JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
READING_FLAGS = {_FLAGS.get(name, name.replace("_", "-")): name for name in _READING}
Command = Callable[..., None]


def named_files(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> "Files | None":
    """Each is FILE, or NAME=FILE to name its curve."""
    files = []
    for text in given:
        name, _, path = text.partition("=")
        named = bool(name and path) and not os.path.lexists(text)
        files.append((name if named else None, EXISTING(path if named else text, option, context)))
    return files[0][1] if len(files) == 1 and files[0][0] is None else files or None


def model_file(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A fit's folder stands for its model."""
    from fdsel.persistence.model_file import model_path

    return path and model_path(path)


MODEL = click.argument("model", type=EXISTING, callback=model_file)
DATA = click.argument("data", nargs=-1, required=True, type=click.Path(), callback=named_files)


def reads_spectra(command: Command) -> Command:
    """Adds the reader's options, and --json."""
    command = _JSON(command)
    for flag, name in reversed(READING_FLAGS.items()):
        command = click.option(f"--{flag}", name, **_READING[name])(command)
    return command


def take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the reader's options out of `options`."""
    reading = {name: options.pop(name) for name in _READING}
    reading["curves"] = reading["curves"] or None
    return reading | {"sep": "\t" if reading["sep"] in ("tab", r"\t") else reading["sep"]}


def reads_test_set(command: Command) -> Command:
    """Adds the options by which the test set differs from the calibration set."""
    for name, (metavar, text) in reversed(_TESTING.items()):
        command = click.option(f"--test-{name}", metavar=metavar, help=text)(command)
    return command


def take_testing(options: dict[str, Any]) -> dict[str, str]:
    """Takes those out of `options`. A sheet or signal alone is one of DATA itself."""
    given = {name: options.pop(f"test_{name}") for name in _TESTING}
    if given["sheet"] or given["signal"]:
        options["test"] = options["test"] or options["data"]
    if given["target"] and not (options["test"] and len(options["targets"]) == 1):
        raise click.UsageError("--test-target needs a test set, and a single --target.")
    return {name: value for name, value in given.items() if value}
