"""`fdsel inspect`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from fdsel.cli.console import json_text
from fdsel.curves.labels import format_point, list_some
from fdsel.io.read import read_spectra
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.folds import duplicate_codes


def _describe(column: pd.Series) -> dict[str, Any]:
    present = column.dropna()
    if numeric := column.dtype.kind in "iuf":
        content = f"{present.min():g} to {present.max():g}" if len(present) else "empty"
    else:
        content = list_some(present.unique().tolist(), 3)
    kind = "number" if numeric else "text"
    return {
        "name": column.name,
        "kind": kind,
        "missing": len(column) - len(present),
        "values": content,
    }


def run_inspect(path: Path, reading: dict[str, Any], as_json: bool) -> None:
    """Print what the reader made of a file."""
    spectra = read_spectra(path, **reading)
    values, axis = spectra.frame.to_numpy(), spectra.frame.columns.to_numpy()
    stretches = [(axis[part][0], axis[part][-1]) for part in segments(axis)]
    columns = [_describe(column) for _, column in spectra.table.items()]
    facts = {
        "samples": len(values),
        "duplicates": len(values) - 1 - int(duplicate_codes(values).max()),
        "points": len(axis),
        "axis": stretches,
        "first_value": values[0, 0],
        "names": spectra.name_column,
        "columns": columns,
        "notes": spectra.notes,
    }
    if as_json:
        click.echo(json_text(facts))
        return
    ranges = ", ".join(f"{format_point(low)} to {format_point(high)}" for low, high in stretches)
    lines = [
        f"Samples: {len(values)}"
        + f", named by {spectra.name_column!r}" * bool(spectra.name_column)
        + f"; {facts['duplicates']} repeat an earlier spectrum exactly" * bool(facts["duplicates"]),
        f"Axis: {len(axis)} points, {ranges}",
        f"First spectrum: {values[0, 0]:.9g} at {format_point(axis[0])}",
        f"Other columns: {len(columns) or 'none'}",
        *(
            f"  {c['name']} ({c['kind']}): {c['values']}"
            + f"; {c['missing']} missing" * bool(c["missing"])
            for c in columns
        ),
        *(f"Note: {note}" for note in spectra.notes),
    ]
    click.echo("\n".join(lines))
