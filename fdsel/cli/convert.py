"""`fdsel convert`."""

from collections.abc import Sequence
from pathlib import Path

import click

from fdsel.cli.console import json_text, remark
from fdsel.io.sources import Files
from fdsel.workflow.convert import WRITERS, convert_file
from fdsel.workflow.inputs import ReadKeywords


def run_convert(
    data: Files, out: Path, reading: ReadKeywords, drop: Sequence[str], force: bool, as_json: bool
) -> None:
    """Write what was read, in the format that the name of `out` asks for."""
    if out.suffix.lower() not in WRITERS:
        raise click.UsageError(f"{out} must end in .csv or .nc, which chooses its format.")
    spectra = convert_file(data, out, reading, drop, force)
    (samples, points), notes = spectra.frame.shape, spectra.notes
    curves = {name: frame.shape[1] for name, frame in spectra.frames.items()}
    if as_json:
        facts = {"out": out, "samples": samples, "points": points, "notes": notes}
        click.echo(json_text(facts | ({"curves": curves} if len(curves) > 1 else {})))
        return
    for note in notes:
        remark(note)
    what = f"samples of {len(curves)} curves" if len(curves) > 1 else f"spectra of {points} points"
    click.echo(f"Wrote {samples} {what} to {out}.")
