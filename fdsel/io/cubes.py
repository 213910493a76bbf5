"""Image cubes, opened lazily, and the maps that are made from them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fdsel.io.dropping import Drop, check_left
from fdsel.io.options import ReadOptions
from fdsel.io.readers import ENVI, NETCDF, blaming, reader_for
from fdsel.io.write import Content, write_files

if TYPE_CHECKING:
    import xarray as xr


def open_cube(path: str | os.PathLike[str], **reading_options: Any) -> "xr.DataArray | None":
    """An ENVI image or a 3-D NetCDF variable as a lazy (y, x, wavelength) array; otherwise None.

    It takes the options of `read_spectra`, and no limit on size applies. The axis ascends, no-data
    values are NaN, and `attrs` holds `axis_unit` and `signal_unit` where they are known, and
    `notes` as lines of text. With Dask installed, the array is chunked by rows. The scalar
    coordinate `georeference` carries the place on the map to `write_map`.
    """
    path = Path(path)
    if not path.is_file() or (reader := reader_for(path)) not in (ENVI, NETCDF):
        return None
    from fdsel.io.lazy import envi_cube, netcdf_cube

    drop = Drop(reading_options.get("drop", ()))
    given: dict[str, Any] = {
        key: reading_options.get(key) for key in ("samples", "encoding", "signal")
    }
    with blaming(path):
        cube = (envi_cube if reader is ENVI else netcdf_cube)(path, ReadOptions(**given))
        if cube is None or not drop:
            return cube
        check_left(gone := drop.points(axis := cube["wavelength"].to_numpy()))
        drop.check_found([], axis)
    notes = [*cube.attrs.get("notes", "").splitlines(), *drop.notes()]
    return cube.isel(wavelength=~gone).assign_attrs(notes="\n".join(notes))


def map_paths(path: str | os.PathLike[str]) -> list[Path]:
    """The files that `write_map` writes for this name: ENVI's header and data, or one NetCDF."""
    path = Path(path)
    if path.suffix.lower() not in (".hdr", ".img"):
        return [path]
    return [
        path if path.suffix.lower() == end else path.with_suffix(end) for end in (".hdr", ".img")
    ]


def map_contents(dataset: "xr.Dataset", path: str | os.PathLike[str]) -> dict[Path, Content]:
    """What goes into each of `map_paths`."""
    from fdsel.io.maps import envi_map, netcdf_map

    paths = map_paths(path)
    contents = envi_map(dataset) if len(paths) == 2 else (netcdf_map(dataset),)
    return dict(zip(paths, contents, strict=True))


def write_map(dataset: "xr.Dataset", path: str | os.PathLike[str]) -> None:
    """Write variables of (y, x) whole or not at all: as ENVI for .hdr or .img, else as NetCDF.

    A variable of labels becomes their codes 0, 1, ..., with the labels in its attributes or in the
    header. Masked pixels are NaN.
    """
    write_files(map_contents(dataset, path))
