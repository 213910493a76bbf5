"""`fdsel inspect`."""

from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import pandas as pd

from fdsel.cli.console import json_text
from fdsel.curves.labels import format_point, list_some
from fdsel.io.cubes import open_cube
from fdsel.io.read import read_spectra
from fdsel.io.readers import reader_for
from fdsel.io.spectra import Spectra
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.folds import duplicate_codes

if TYPE_CHECKING:
    import xarray as xr

Facts = dict[str, Any]
_ORIENTATIONS = {
    "rows": "a spectrum in each row",
    "columns": "a spectrum in each column",
    "long": "a row for each sample and point",
    "image": "an image",
}


def _describe(column: pd.Series) -> Facts:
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


def _table_facts(spectra: Spectra) -> Facts:
    values = spectra.frame.to_numpy()
    return {
        "format": spectra.format,
        "orientation": spectra.orientation,
        "samples": len(values),
        "duplicates": len(values) - 1 - int(duplicate_codes(values).max()),
        **_axis_facts(spectra.frame.columns.to_numpy(), spectra.frame.attrs),
        "first_value": values[0, 0],
        "names": spectra.name_column,
        "columns": [_describe(column) for _, column in spectra.table.items()],
        "notes": spectra.notes,
    }


def _cube_facts(path: Path, cube: "xr.DataArray") -> Facts:
    """Without reading the pixels, so a cube may have any size."""
    return {
        "format": reader_for(path).name,
        "orientation": "image",
        "samples": cube.shape[0] * cube.shape[1],
        "image": cube.shape[:2],
        "duplicates": None,
        **_axis_facts(cube["wavelength"].to_numpy(), cube.attrs),
        "first_value": float(cube[0, 0, 0]),
        "names": None,
        "columns": [],
        "notes": cube.attrs.get("notes", "").splitlines(),
    }


def _axis_facts(axis: Array, attrs: Mapping[Hashable, str]) -> Facts:
    return {
        "points": len(axis),
        "axis": [(axis[part][0], axis[part][-1]) for part in segments(axis)],
        "axis_unit": attrs.get("axis_unit"),
        "signal_unit": attrs.get("signal_unit"),
    }


def _lines(facts: Facts) -> Iterator[str]:
    lying = _ORIENTATIONS.get(facts["orientation"])
    yield f"Format: {facts['format']}" + (f", {lying}" if lying else "")
    samples = f"Samples: {facts['samples']}"
    if "image" in facts:
        samples += " pixels, in {} rows of {}".format(*facts["image"])
    if facts["names"]:
        samples += f", named by {facts['names']!r}"
    if facts["duplicates"]:
        samples += f"; {facts['duplicates']} repeat an earlier spectrum exactly"
    yield samples
    ranges = (f"{format_point(low)} to {format_point(high)}" for low, high in facts["axis"])
    yield f"Axis: {facts['points']} points, {', '.join(ranges)}"
    axis_unit, signal_unit = (facts[key] or "not stated" for key in ("axis_unit", "signal_unit"))
    yield f"Units: axis {axis_unit}, signal {signal_unit}"
    yield f"First spectrum: {facts['first_value']:.9g} at {format_point(facts['axis'][0][0])}"
    yield f"Other columns: {len(facts['columns']) or 'none'}"
    for column in facts["columns"]:
        missing = f"; {column['missing']} missing" if column["missing"] else ""
        yield f"  {column['name']} ({column['kind']}): {column['values']}{missing}"
    yield from (f"Note: {note}" for note in facts["notes"])


def run_inspect(path: Path, reading: dict[str, Any], as_json: bool) -> None:
    """Print what the reader made of a file."""
    cube = None if reading["reference"] else open_cube(path, **reading)
    facts = _table_facts(read_spectra(path, **reading)) if cube is None else _cube_facts(path, cube)
    click.echo(json_text(facts) if as_json else "\n".join(_lines(facts)))
