"""`fdsel convert`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fdsel.cli.console import json_text, remark
from fdsel.io.export import spectra_csv, spectra_netcdf
from fdsel.io.read import read_spectra
from fdsel.io.spectra import Spectra
from fdsel.io.write import write_files

_WRITERS: dict[str, Callable[[Spectra], str | bytes]] = {".csv": spectra_csv, ".nc": spectra_netcdf}


def _check_target(out: Path, data: Path, reference: Path | None, force: bool) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise click.UsageError(f"{out} must end in .csv or .nc, which chooses its format.")
    if not out.parent.is_dir():
        raise ValueError(f"There is no folder {out.parent}. Create it, or choose another name.")
    inputs = [*(data.iterdir() if data.is_dir() else [data]), *filter(None, [reference])]
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is part of the input. Choose another name.")
    if data.is_dir() and out.parent.samefile(data):
        raise ValueError(f"In {data}, {out.name} would be read as one more scan. Put it elsewhere.")
    if (out.exists() or out.is_symlink()) and not force:
        raise ValueError(f"{out} exists. Choose another name, or pass --force to replace it.")


def run_convert(data: Path, out: Path, reading: dict[str, Any], force: bool, as_json: bool) -> None:
    """Write what was read, in the format that the name of `out` asks for."""
    _check_target(out, data, reading["reference"], force)
    spectra = read_spectra(data, **reading)
    notes, writer = list(spectra.notes), _WRITERS[out.suffix.lower()]
    if writer is spectra_csv and (units := ", ".join(spectra.frame.attrs.values())):
        notes.append(f"CSV has no place for the units ({units}); NetCDF (.nc) keeps them.")
    content = writer(spectra)
    _check_target(out, data, reading["reference"], force)  # it may have appeared meanwhile
    write_files({out: content})
    samples, points = spectra.frame.shape
    if as_json:
        click.echo(json_text({"out": out, "samples": samples, "points": points, "notes": notes}))
        return
    for note in notes:
        remark(note)
    click.echo(f"Wrote {samples} spectra of {points} points to {out}.")
