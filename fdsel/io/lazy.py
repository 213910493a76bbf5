"""Cubes whose pixels stay on disk until they are asked for."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing  # as xarray's guide to backends prescribes

from fdsel.io import units
from fdsel.io.formats.envi import Image, open_image
from fdsel.io.formats.netcdf import find_spectra, open_netcdf
from fdsel.io.georeference import COORDINATE, Georeference
from fdsel.io.grids import ascending_points
from fdsel.io.options import ReadOptions
from fdsel.numerics.arrays import Array

_DIMENSIONS = ("y", "x", "wavelength")
_CHUNK_VALUES = 2**22


class _Pixels(BackendArray):
    def __init__(self, image: Image) -> None:
        self.image = image
        self.shape = (*image.shape[:2], len(image.axis))
        self.dtype = np.dtype(np.float64)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[int | slice, ...]) -> Array:
        lines, samples = (k if isinstance(k, slice) else slice(k, k + 1 or None) for k in key[:2])
        kept = [slice(None) if isinstance(k, slice) else 0 for k in key[:2]]
        return self.image.read(lines, samples)[(*kept, key[2])]


def strip_rows(cube: xr.DataArray) -> int:
    """How many rows of pixels to hold in memory at once."""
    return max(1, _CHUNK_VALUES // (cube.shape[1] * cube.shape[2]))


def _finished(
    cube: xr.DataArray,
    place: Georeference,
    axis_unit: str | None,
    signal_unit: str | None,
    notes: list[str],
) -> xr.DataArray:
    known = {"axis_unit": axis_unit, "signal_unit": signal_unit, "notes": "\n".join(notes)}
    cube.attrs = {key: value for key, value in known.items() if value}
    if find_spec("dask"):
        cube = cube.chunk({"y": strip_rows(cube), "x": -1, "wavelength": -1})
    return cube.assign_coords({COORDINATE: place.as_text()})


def envi_cube(path: Path, options: ReadOptions) -> xr.DataArray | None:
    """None for a spectral library."""
    image = open_image(path, options)
    if image.is_library:
        return None
    place = Georeference.of_header(image.header)
    pixels = xr.Variable(_DIMENSIONS, indexing.LazilyIndexedArray(_Pixels(image)))
    cube = xr.DataArray(pixels, {"wavelength": image.axis, **place.centres(*image.shape[:2])})
    return _finished(cube, place, image.axis_unit, image.signal_unit(), image.notes)


def _netcdf_place(data: xr.Dataset, cube: xr.DataArray) -> Georeference:
    mapping = str(cube.attrs.get("grid_mapping")).partition(":")[0]  # it may go on, as "crs: x y"
    names = dict(zip("yx", map(str, cube.dims), strict=False))
    place = Georeference(grid_mapping=dict(data[mapping].attrs) if mapping in data else {})
    renamed = {old: new for new, old in names.items()}
    attributes = {renamed.get(str(k), str(k)): dict(v.attrs) for k, v in cube.coords.items()}
    return replace(place, dimensions=names, attributes=attributes)


def netcdf_cube(path: Path, options: ReadOptions) -> xr.DataArray | None:
    """None unless the spectra's variable has three dimensions."""
    data = open_netcdf(path)
    if not any(variable.ndim == 3 for variable in data.data_vars.values()):
        data.close()
        return None
    located = find_spectra(data, options)
    if (cube := located.array).ndim != 3:
        data.close()
        return None
    if not cube.size:
        raise ValueError("Its cube holds no pixels.")
    along, points = cube.dims[-1], ascending_points(located.axis, located.notes)
    unplaced = [name for name, x in cube.coords.items() if along in x.dims or not x.dims]
    cube = cube.drop_vars(unplaced).isel({along: points})
    place = _netcdf_place(data, cube)
    names = dict(zip(cube.dims, _DIMENSIONS, strict=True))
    coordinates = {
        names.get(name, name): (tuple(names[d] for d in x.dims), x.to_numpy())
        for name, x in cube.coords.items()
        if name in names or name not in _DIMENSIONS
    }
    pixels = cube.variable.copy(deep=False)
    pixels.dims, pixels.encoding = _DIMENSIONS, {}
    cube = xr.DataArray(pixels, coordinates | {"wavelength": located.axis[points]})
    row = cube[len(cube) // 2].to_numpy() if located.signal_unit else np.empty((0, 0))
    unit = units.scaled_unit(located.signal_unit, row)
    return _finished(cube, place, located.axis_unit, unit, located.notes)
