"""ENVI's fields for the place on the map, read and written by GDAL through the extra `instruments`.

A transform is the 3 x 3 matrix from (column, row, 1) to (east, north, 1), where the outer corner of
the first pixel is (0, 0). GDAL works on a stand-in image, so it never sees the pixels.
"""

import re
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fdsel.curves.extras import import_extra
from fdsel.numerics.arrays import Array

MAP_INFO, WKT = "map info", "coordinate system string"
_FIELD = re.compile(rf"^({MAP_INFO}|projection info|{WKT}) = (.*)$", re.MULTILINE)
_STAND_IN = {"samples": 2, "lines": 2, "bands": 1, "data type": 1, "interleave": "bsq"}


def header_text(fields: Mapping[str, object]) -> str:
    """The content of a header file."""
    return "ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items())


def read_map_info(fields: Mapping[str, str]) -> tuple[Array, str] | None:
    """The transform, and the coordinate system as WKT; None if the fields give no place."""
    if MAP_INFO not in fields:
        return None
    rasterio = import_extra("rasterio", "instruments")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        Path(folder, "a.hdr").write_text(header_text({**_STAND_IN, **fields}), "utf-8")
        Path(folder, "a.img").write_bytes(bytes(4))
        with rasterio.open(Path(folder, "a.img"), driver="ENVI") as image:
            transform, crs = np.reshape(tuple(image.transform), (3, 3)), image.crs
    usable = crs and np.isfinite(transform).all() and np.linalg.det(transform)
    return (transform, crs.to_wkt()) if usable else None


def same_place(first: Array, second: Array) -> bool:
    """Judged in pixels, whatever the map's unit."""
    return np.allclose(np.linalg.solve(first, second), np.eye(3), atol=1e-5)


def write_map_info(transform: Array, wkt: str | None) -> dict[str, str]:
    """Empty if ENVI cannot express the place. GDAL would then write a wrong one, and not say so."""
    rasterio = import_extra("rasterio", "instruments")
    shape = {"width": 2, "height": 2, "count": 1, "dtype": "uint8"}
    place = {"transform": rasterio.Affine(*transform[:2].ravel()), "crs": wkt}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        rasterio.open(Path(folder, "a.img"), "w", driver="ENVI", **shape, **place).close()
        fields = dict(_FIELD.findall(Path(folder, "a.hdr").read_text("utf-8")))
    written = read_map_info(fields)
    faithful = written and same_place(transform, written[0]) and (WKT in fields or not wkt)
    return fields if faithful else {}
