"""NetCDF: a variable of (sample, axis), or a cube of (y, x, axis), in any order of dimensions."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.curves.labels import label_positions, list_some
from fdsel.curves.read import as_floats
from fdsel.io import units
from fdsel.io.formats.envi import pixel_columns
from fdsel.io.options import ReadOptions, SeveralCurves, check_bytes, check_cells, option
from fdsel.io.reading import Columns, Reading
from fdsel.io.spectra import NAME_WORD
from fdsel.io.tables.evidence import AXIS_WORD, spacing
from fdsel.numerics.arrays import Array

if TYPE_CHECKING:
    import xarray as xr

MAGIC = rb"CDF[\x01\x02\x05]|\x89HDF\r\n"
# What the NetCDF library puts where nothing was written, unless `_FillValue` says otherwise.
_DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
_CHANNEL = re.compile(r"band|channel|pixel|spectral|freq|^wv?l", re.IGNORECASE)
_NOT_THE_AXIS = re.compile(r"fwhm|width|good|mask|flag", re.IGNORECASE)
_SAMPLE = re.compile(r"^(?:obs|scan|spectrum|index|row|station)", re.IGNORECASE)
_EASTWARD = ("x", "lon", "longitude", "easting")
_NORTHWARD = ("y", "lat", "latitude", "northing")
_TITLED, _HINTED = 20, 10  # evidence for an axis, above any that its spacing gives


@contextmanager
def _library_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each engine has errors of its own
        cause = " ".join(str(error).split())[:80]
        raise ValueError(
            f"It cannot be read as NetCDF ({cause}). "
            "Save it again, as NetCDF-4 or in the classic format."
        ) from error


def open_netcdf(path: Path) -> "xr.Dataset":
    """Lazily, with the default fill value and whatever is outside the valid range masked."""
    import xarray as xr

    from fdsel.io.formats.valid_range import within_valid_ranges

    with path.open("rb") as file:
        engine = "scipy" if file.read(3) == b"CDF" else "h5netcdf"
    with _library_errors():
        extra = {"phony_dims": "sort"} if engine == "h5netcdf" else {}
        data = xr.open_dataset(
            path, engine=engine, decode_cf=False, create_default_indexes=False, cache=False, **extra
        )
    small = sum(variable.nbytes for variable in data.variables.values() if variable.ndim < 2)
    check_bytes(small, "It unpacks to")
    with _library_errors():
        for variable in data.variables.values():
            fill = _DEFAULT_FILLS.get(variable.dtype.str[1:])
            if fill is None or {"_FillValue", "missing_value", "_Unsigned"} & set(variable.attrs):
                continue
            fill = variable.dtype.type(fill)
            if variable.ndim > 1 or (variable.to_numpy() == fill).any():
                variable.attrs["_FillValue"] = fill
        return within_valid_ranges(xr.decode_cf(data, decode_timedelta=False))


def _plain(variable: "xr.Variable") -> Array:
    """Its values, with bytes as text."""
    with _library_errors():
        values = variable.to_numpy()
    if values.dtype.kind not in "SOU":
        return values
    texts = (x.decode(errors="replace") if isinstance(x, bytes) else x for x in values.tolist())
    return np.array([x.strip("\0 ") or None if isinstance(x, str) else x for x in texts], object)


def _positions(variable: "xr.Variable") -> Array:
    values = _plain(variable)
    if values.dtype.kind in "mM":
        return np.full(len(values), np.nan)
    return label_positions(values) if values.dtype == object else values.astype(np.float64)


def _described(name: Hashable, variable: "xr.Variable") -> str:
    words = (variable.attrs.get(key, "") for key in ("standard_name", "long_name", "units"))
    return " ".join(map(str, (name, *words)))


def _axis_along(data: "xr.Dataset", dimension: Hashable) -> tuple[int, Hashable | None]:
    """How much a dimension looks like the axis, and the variable that gives its positions."""
    title = str(dimension)
    hint = _HINTED if AXIS_WORD.search(title) or _CHANNEL.search(title) else 0
    hint -= _HINTED if NAME_WORD.search(title) or _SAMPLE.search(title) else 0
    options: list[tuple[int, Hashable | None]] = [(hint - 1, None)]
    for name, variable in data.variables.items():
        if variable.dims != (dimension,) or _NOT_THE_AXIS.search(str(name)):
            continue
        titled = hint >= 0 and AXIS_WORD.search(_described(name, variable)) is not None
        if titled or name == dimension or (name in data.coords and hint > 0):
            positions = _positions(variable)
            if np.isfinite(positions).all():
                counts = positions[:1].sum() in (0, 1) and (np.diff(positions) == 1).all()
                even = spacing(positions) if variable.dtype.kind in "iuf" else 0
                merit = (_TITLED if titled and not counts else 0) + hint + even
                options.append((merit + int(bool(AXIS_WORD.search(str(name)))), name))
            elif name == dimension:
                options[0] = (hint - _HINTED, None)  # names or dates
    return max(options, key=lambda entry: entry[0])


@dataclass(frozen=True)
class SpectraVariable:
    """The spectra, with their axis as the last dimension. A cube's others are north and east."""

    array: "xr.DataArray"
    axis: Array
    axis_name: str
    axis_unit: str | None
    signal_unit: str | None
    notes: list[str]


def _along_positions(data: "xr.Dataset", names: list[str]) -> list[str]:
    """Those that can be curves. One of (sample, analyte) may hold the target."""
    dimensions_of = {name: set(data[name].dims) for name in names if data[name].ndim == 2}
    worded = {
        name
        for name, x in data.variables.items()
        if x.dims == (name,) and x.dtype.kind in "SOU" and np.isnan(_positions(x)).any()
    }
    worded -= set.intersection(*dimensions_of.values()) if dimensions_of else set()
    return [name for name, dimensions in dimensions_of.items() if not dimensions & worded]


def _choose(data: "xr.Dataset", merits: dict[Hashable, int], options: ReadOptions) -> str:
    numeric = {str(k): v for k, v in data.data_vars.items() if v.dtype.kind in "iuf"}
    candidates = [name for name, variable in numeric.items() if variable.ndim in (2, 3)]
    candidates = candidates or [
        name
        for name, variable in numeric.items()
        if variable.ndim == 1 and merits[variable.dims[0]] >= _TITLED
        if _axis_along(data, variable.dims[0])[1] != name
    ]
    if options.signal is None:
        bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
        candidates = [name for name in candidates if name not in bounds]
        spectral = [k for k in candidates if max(merits[d] for d in numeric[k].dims) >= _HINTED - 1]
        asked = [name for name in candidates if name in (options.curves or ())]
        candidates = list(dict.fromkeys([*(spectral or candidates), *asked]))
    chosen = [name for name in candidates if options.signal in (None, name)]
    if len(chosen) != 1:
        message = (
            f"It needs one variable of (sample, axis), and has {list_some(candidates) or 'none'}."
        )
        message += f" Choose one, as in {option('signal', candidates[0])}." if candidates else ""
        curves = _along_positions(data, chosen)
        raise SeveralCurves(message, "signal", curves) if curves else ValueError(message)
    return chosen[0]


def find_spectra(data: "xr.Dataset", options: ReadOptions) -> SpectraVariable:
    """No value of the spectra is read."""
    axes = {dimension: _axis_along(data, dimension) for dimension in data.dims}
    merits = {dimension: merit for dimension, (merit, _) in axes.items()}
    array = data[name := _choose(data, merits, options)]
    if len(set(array.dims)) < array.ndim:
        raise ValueError(f"{name!r} has one dimension twice, so it holds no spectra. Name another.")
    along = max(reversed(array.dims), key=merits.__getitem__)
    if options.samples and array.ndim == 2:
        along = array.dims[-1 if options.samples == "rows" else 0]
    elif along != array.dims[-1] and merits[along] - merits[array.dims[-1]] < _HINTED - 4:
        if array.ndim == 2 and merits[along] - merits[array.dims[-1]] > 1:
            raise ValueError(
                f"Both {array.dims[0]!r} and {array.dims[1]!r} could be the axis of {name!r}. Pass "
                f"{option('samples', 'rows')} for the second, or {option('samples', 'columns')}."
            )
        along = array.dims[-1]
    rest = [dimension for dimension in array.dims if dimension != along]
    rest.sort(key=lambda d: (str(d).lower() in _EASTWARD) - (str(d).lower() in _NORTHWARD))
    notes, source = [f"Read the variable {name!r} along {str(along)!r}."], axes[along][1]
    if source is None:
        axis, axis_unit = np.arange(array.sizes[along], dtype=np.float64), None
        notes.append("It holds no axis, so the points are numbered from 0.")
    else:
        axis, stated = _positions(data.variables[source]), data[source].attrs.get("units")
        axis_unit = units.axis_unit(str(stated or _described(source, data.variables[source])))
    unit = units.signal_unit(_described(name, array.variable))
    return SpectraVariable(
        array.transpose(*rest, along), axis, str(source or along), axis_unit, unit, notes
    )


def read_netcdf(path: Path, options: ReadOptions) -> Reading:
    """The spectra, and every variable along their samples. A cube's pixels come row by row."""
    with open_netcdf(path) as data:
        located = find_spectra(data, options)
        check_bytes(located.array.nbytes, "It unpacks to")
        *shape, points = located.array.shape
        check_cells(count := int(np.prod(shape)), points)
        with _library_errors():
            values = as_floats(located.array.to_numpy()).reshape(count, points)
        samples = located.array.dims[:-1]
        columns: Columns = pixel_columns(*shape) if len(shape) == 2 else []
        if len(shape) == 1:
            along = {str(k): v for k, v in data.variables.items() if v.dims == samples}
            names = sorted(along, key=lambda name: name != samples[0])
            columns = [(name, pd.Series(_plain(along[name]))) for name in names]
    units_found = located.axis_unit, located.signal_unit
    reading = Reading(values, located.axis, columns, located.notes, *units_found, located.axis_name)
    return replace(reading, name=str(located.array.name), samples=str(samples))
