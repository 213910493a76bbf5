"""A table as the result of a command."""

from pathlib import Path

import click
import pandas as pd

from fdsel.cli.console import json_text, remark
from fdsel.io.export import csv_text


def print_table(table: pd.DataFrame, out: Path | None, as_json: bool) -> None:
    """As JSON; or as CSV, unless that went to `out`."""
    if out is not None:
        remark(f"Wrote {out}")
    if as_json:
        click.echo(json_text(table.to_dict("records")))
    elif out is None:
        click.echo(csv_text(table), nl=False)
