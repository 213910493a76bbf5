"""`fdsel inspect`."""

from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
import pandas as pd

from fdsel.cli.console import json_text
from fdsel.cli.remedies import as_typed
from fdsel.curves.labels import format_point, list_some
from fdsel.io.cubes import open_cube
from fdsel.io.read import read_spectra
from fdsel.io.readers import reader_for
from fdsel.io.sources import Files, paths_of
from fdsel.io.spectra import Spectra
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import segments
from fdsel.numerics.folds import duplicate_codes
from fdsel.workflow.inputs import ReadKeywords, with_every_curve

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


def _curve_facts(frame: pd.DataFrame) -> Facts:
    missing = int(frame.isna().to_numpy().sum())
    return {**_axis_facts(frame.columns.to_numpy(), frame.attrs), "missing": missing}


def _table_facts(spectra: Spectra) -> Facts:
    values, frames = spectra.frame.to_numpy(), spectra.frames
    every = np.hstack([*frames.values()]) if len(frames) > 1 else values
    several = {"curves": {name: _curve_facts(frame) for name, frame in frames.items()}}
    return {
        "format": spectra.format,
        "orientation": spectra.orientation,
        "samples": len(values),
        "duplicates": len(values) - 1 - int(duplicate_codes(every).max()),
        **_axis_facts(spectra.frame.columns.to_numpy(), spectra.frame.attrs),
        "first_value": values[0, 0],
        "names": spectra.name_column,
        "columns": [_describe(column) for _, column in spectra.table.items()],
        "notes": spectra.notes,
        **(several if len(frames) > 1 else {}),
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


def _axis_words(facts: Facts) -> tuple[str, str]:
    ranges = (f"{format_point(low)} to {format_point(high)}" for low, high in facts["axis"])
    axis_unit, signal_unit = (facts[key] or "not stated" for key in ("axis_unit", "signal_unit"))
    return (
        f"{facts['points']} points, {', '.join(ranges)}",
        f"axis {axis_unit}, signal {signal_unit}",
    )


def _curve_lines(facts: Facts) -> Iterator[str]:
    if "curves" not in facts:
        axis, units = _axis_words(facts)
        yield from (f"Axis: {axis}", f"Units: {units}")
        yield f"First spectrum: {facts['first_value']:.9g} at {format_point(facts['axis'][0][0])}"
        return
    yield f"Curves: {len(facts['curves'])}"
    for name, curve in facts["curves"].items():
        axis, units = _axis_words(curve)
        units = f"; {units}" if curve["axis_unit"] or curve["signal_unit"] else ""
        yield f"  {name}: {axis}{units}" + (
            f"; {curve['missing']} missing" if curve["missing"] else ""
        )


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
    yield from _curve_lines(facts)
    yield f"Other columns: {len(facts['columns']) or 'none'}"
    for column in facts["columns"]:
        missing = f"; {column['missing']} missing" if column["missing"] else ""
        yield f"  {column['name']} ({column['kind']}): {column['values']}{missing}"
    yield from (f"Note: {as_typed(note)}" for note in facts["notes"])


def run_inspect(files: Files, reading: ReadKeywords, as_json: bool) -> None:
    """Print what the reader made of a file."""
    path, *others = paths_of(files)
    if others or reading["reference"] or (cube := open_cube(path, **reading)) is None:
        facts = _table_facts(read_spectra(files, **with_every_curve(reading)))
    else:
        facts = _cube_facts(path, cube)
    click.echo(json_text(facts) if as_json else "\n".join(_lines(facts)))
