"""Per-pixel results as the content of a NetCDF or an ENVI file."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

import numpy as np
import pandas as pd
import xarray as xr

from fdsel.io.formats.map_info import header_text
from fdsel.io.georeference import COORDINATE, Georeference, warn_unplaced
from fdsel.io.write import Content

_GRID_MAPPING = "spatial_ref"


def coded(variable: xr.DataArray, labels: Sequence[object]) -> xr.DataArray:
    """Each pixel's position among the labels, or NaN. The attribute `labels` lists them."""
    codes = pd.Index(labels, object).get_indexer(variable.to_numpy().astype(object).ravel())
    numbered = variable.copy(data=np.where(codes < 0, np.nan, codes).reshape(variable.shape))
    return numbered.assign_attrs(labels=json.dumps(list(map(str, labels)), ensure_ascii=False))


def _numeric(dataset: xr.Dataset) -> tuple[xr.Dataset, dict[str, list[str]]]:
    """Computed, with codes for labels; and each such variable's labels, in order."""
    dataset = dataset.drop_vars(COORDINATE, errors="ignore").compute()
    for name, variable in dataset.data_vars.items():
        if variable.dtype.kind in "OUS":
            distinct = pd.factorize(variable.to_numpy().ravel(), sort=True)[1]
            dataset = dataset.assign({name: coded(variable, distinct.tolist())})
    listed = ((str(name), variable.attrs.get("labels")) for name, variable in dataset.items())
    return dataset, {name: json.loads(labels) for name, labels in listed if labels}


def netcdf_map(dataset: xr.Dataset) -> Content:
    """Labels and the grid mapping follow the CF conventions."""
    place, (dataset, labels) = Georeference.of(dataset), _numeric(dataset)
    dataset = dataset.copy()
    for name, levels in labels.items():
        dataset[name].attrs |= {
            "flag_values": np.arange(len(levels), dtype=float),
            "flag_meanings": " ".join(re.sub(r"\s+", "_", label) or "_" for label in levels),
        }
    for name in place.attributes.keys() & dataset.coords.keys():
        dataset[name].attrs |= place.attributes[name]
    dataset.attrs |= {f"envi_{key.replace(' ', '_')}": x for key, x in place.envi.items()}
    mapping, lost = dict(place.grid_mapping), bool(place.envi and not place.transform)
    if place.is_rotated:  # CF has no word for it, so this is GDAL's
        lost = (transform := place.transform_of(dataset)) is None
        if transform is not None:
            mapping["GeoTransform"] = " ".join(map(str, transform[:2, [2, 0, 1]].ravel()))
        dataset = dataset.drop_vars(["y", "x"], errors="ignore")
    if lost and place.is_placed:
        warn_unplaced("its pixels lie on no even grid. Write the whole image's map as ENVI (.hdr)")
    if mapping:
        for variable in dataset.data_vars.values():
            variable.attrs["grid_mapping"] = _GRID_MAPPING
        dataset[_GRID_MAPPING] = ((), 0, mapping)
    names = {
        new: old for new, old in place.dimensions.items() if new != old and new in dataset.dims
    }
    return partial(dataset.rename(names).to_netcdf, engine="h5netcdf")


def _listing(items: list[str]) -> str:
    """ENVI has no way to escape its separators."""
    return "{" + ", ".join(re.sub(r"[,{}\s]+", " ", item).strip() for item in items) + "}"


def _write_bands(bands: Sequence[xr.DataArray], file: BinaryIO) -> None:
    for band in bands:
        file.writelines(row.astype("<f8").tobytes() for row in band.to_numpy())


def envi_map(dataset: xr.Dataset) -> tuple[str, Content]:
    """The header and the data, with a band for each variable."""
    place, (dataset, labels) = Georeference.of(dataset), _numeric(dataset)
    if not {"y", "x"} <= set(dataset.dims):
        raise ValueError("An ENVI map needs the dimensions y and x. Write it as NetCDF instead.")
    if place.is_placed and not place.envi and (grid := place.transform_of(dataset)) is not None:
        # ENVI's maps have north on top, and east on the right.
        ways = {"x": np.sign(grid[0, 0]), "y": -np.sign(grid[1, 1])}
        dataset = dataset.isel({name: slice(None, None, int(way)) for name, way in ways.items()})
    bands = {}
    for name, variable in dataset.data_vars.items():
        further = [dimension for dimension in variable.dims if dimension not in ("y", "x")]
        variable = variable.assign_coords({d: variable[d] for d in further})
        for index in np.ndindex(*(variable.sizes[dimension] for dimension in further)):
            band = variable.isel(dict(zip(further, index, strict=True)))
            title = " ".join(map(str, [name, *(band[d].item() for d in further)]))
            bands[title] = band.transpose("y", "x")
    header = {
        "samples": dataset.sizes["x"],
        "lines": dataset.sizes["y"],
        "bands": len(bands),
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": 5,
        "interleave": "bsq",
        "byte order": 0,
        "data ignore value": "NaN",
        "band names": _listing(list(bands)),
        **{f"{name.lower()} labels": _listing(levels) for name, levels in labels.items()},
        **place.envi_fields(dataset),
    }
    return header_text(header), partial(_write_bands, list(bands.values()))
