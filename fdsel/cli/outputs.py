"""Where results go."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

import click
import pandas as pd

from fdsel.cli.console import json_text, remark
from fdsel.io.write import csv_text, write_files


def protect(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over anything that is being read."""
    for out, source in itertools.product(filter(None, outputs), filter(None, inputs)):
        if out.exists() and (out.samefile(source) or out.resolve().parent.samefile(source)):
            raise ValueError(f"Writing {out} would replace an input. Choose another --out.")


def new_folder(targets: Iterable[str]) -> Path:
    """A name that no earlier result has."""
    stem = re.sub(r"\W+", "-", "-".join(["fdsel", *targets]))[:60].strip("-")
    names = (Path(stem if k == 1 else f"{stem}-{k}") for k in itertools.count(1))
    return next(path for path in names if not path.exists())


def emit_table(table: pd.DataFrame, out: Path | None, as_json: bool) -> None:
    """CSV to `out` or the screen; JSON to the screen."""
    if out is not None:
        write_files({out: csv_text(table)})
        remark(f"Wrote {out}")
    if as_json:
        click.echo(json_text(table.to_dict("records")))
    elif out is None:
        click.echo(csv_text(table), nl=False)
