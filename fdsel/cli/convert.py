"""`fdsel convert`."""

from collections.abc import Sequence
from pathlib import Path

import click

from fdsel.cli.console import json_text, remark
from fdsel.workflow.convert import WRITERS, convert_file
from fdsel.workflow.inputs import Reading


def run_convert(
    data: Path, out: Path, reading: Reading, drop: Sequence[str], force: bool, as_json: bool
) -> None:
    """Write what was read, in the format that the name of `out` asks for."""
    if out.suffix.lower() not in WRITERS:
        raise click.UsageError(f"{out} must end in .csv or .nc, which chooses its format.")
    spectra = convert_file(data, out, reading, drop, force)
    (samples, points), notes = spectra.frame.shape, spectra.notes
    if as_json:
        click.echo(json_text({"out": out, "samples": samples, "points": points, "notes": notes}))
        return
    for note in notes:
        remark(note)
    click.echo(f"Wrote {samples} spectra of {points} points to {out}.")
