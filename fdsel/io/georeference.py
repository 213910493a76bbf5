"""Where an image lies on the map.

It travels as JSON in a scalar coordinate, since xarray's operations keep those but drop attributes.
"""

import json
import warnings
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
import xarray as xr

from fdsel.curves.extras import import_extra
from fdsel.io.formats.envi import Header
from fdsel.io.formats.map_info import MAP_INFO, WKT, read_map_info, same_place, write_map_info
from fdsel.numerics.arrays import Array

COORDINATE = "georeference"
_ENVI_KEYS = (MAP_INFO, WKT, "projection info", "geo points", "pixel size", "x start", "y start")
_MOST_OFFSET = 0.1  # pixels by which a centre may miss an even grid, beyond its rounding

Attributes = dict[str, object]


@dataclass(frozen=True)
class Georeference:
    """The CF grid mapping and coordinates' attributes, and what else the source format gave.

    A cube's y and x are on the map, unless it is rotated. Then they count the source's pixels.
    """

    envi: dict[str, str] = field(default_factory=dict)
    transform: list[list[float]] = field(default_factory=list)  # as in `map_info`, if from ENVI
    grid_mapping: Attributes = field(default_factory=dict)
    dimensions: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, Attributes] = field(default_factory=dict)

    @classmethod
    def of_header(cls, header: Header) -> Self:
        """From an ENVI header."""
        entries = {key: header[key] for key in _ENVI_KEYS if key in header}
        texts = {
            key: value if isinstance(value, str) else "{" + ",".join(value) + "}"
            for key, value in entries.items()
        }
        if not (place := read_map_info(texts)):
            return cls(texts)
        crs = import_extra("pyproj", "instruments").CRS(place[1])
        attributes: dict[str, Attributes] = {"x": {"axis": "X"}, "y": {"axis": "Y"}}
        if crs.is_engineering:  # GDAL's reading of "Arbitrary", which is nowhere on Earth
            return cls(texts, place[0].tolist(), attributes=attributes)
        attributes |= {axis["axis"].lower(): axis for axis in crs.cs_to_cf()}
        return cls(texts, place[0].tolist(), crs.to_cf(), attributes=attributes)

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Self:
        """The one that came along with a cube's results."""
        carried = COORDINATE in dataset.coords
        return cls(**json.loads(dataset[COORDINATE].to_numpy().item())) if carried else cls()

    def as_text(self) -> str:
        """The value of the coordinate."""
        return json.dumps(asdict(self), default=lambda value: np.asarray(value).tolist())

    @property
    def is_rotated(self) -> bool:
        """Whether the rows do not run from west to east."""
        return bool(self.transform and (self.transform[0][1] or self.transform[1][0]))

    @property
    def is_placed(self) -> bool:
        """Whether the source said anything of its place."""
        located = {MAP_INFO, "geo points"} & self.envi.keys() or self.attributes.get("y")
        in_degrees = any(self._unit(name).startswith("degree") for name in self.attributes)
        return bool(located or self.grid_mapping or in_degrees)

    def _unit(self, coordinate: str) -> str:
        return str(self.attributes.get(coordinate, {}).get("units", "")).lower()

    def _pixel_grid(self) -> Array:
        """From the source's pixels to the cube's x and y."""
        return np.array(self.transform) if self.transform and not self.is_rotated else np.eye(3)

    def centres(self, lines: int, samples: int) -> dict[str, Array]:
        """The y and x of an ENVI image's pixels."""
        (width, _, east), (_, height, north), _ = self._pixel_grid()
        y, x = np.arange(lines) + 0.5, np.arange(samples) + 0.5
        return {"y": north + height * y, "x": east + width * x} if self.transform else {}

    def transform_of(self, dataset: xr.Dataset) -> Array | None:
        """By its y and x, since it may be a part of the cube; None unless they are even."""
        grid = np.eye(3)
        for k, name in enumerate("xy"):
            known = self._pixel_grid()[k, k] if self.transform else 0
            if name not in dataset.coords or not (step := _step(dataset[name].to_numpy(), known)):
                return None
            grid[k, [k, 2]] = step, float(dataset[name][0]) - step / 2
        return np.array(self.transform) @ grid if self.is_rotated else grid

    def _wkt(self) -> str | None:
        """Raises ValueError for a grid mapping that does not describe y and x as they are."""
        degrees = self._unit("x").startswith("degree")
        if not (mapping := self.grid_mapping) and not degrees:
            return None
        pyproj = import_extra("pyproj", "instruments")
        try:
            crs = pyproj.CRS.from_cf(mapping or {"grid_mapping_name": "latitude_longitude"})
        except (pyproj.exceptions.CRSError, KeyError) as error:
            raise ValueError("its grid mapping is incomplete or unknown") from error
        # CF allows kilometres and scan angles beside a projection in metres.
        if self._unit("x").startswith(("k", "rad")) and crs.axis_info[0].unit_name == "metre":
            raise ValueError(f"its coordinates are in {self._unit('x')}, not in metres")
        return str(crs.to_wkt())

    def _new_fields(self, transform: Array | None) -> dict[str, str]:
        if transform is None:
            raise ValueError("its pixels have no evenly spaced y and x")
        if not (fields := write_map_info(transform, self._wkt())):
            raise ValueError("ENVI cannot express its grid or projection")
        return fields

    def envi_fields(self, dataset: xr.Dataset) -> dict[str, str]:
        """For the header of a map. An ENVI image's own are kept as long as they are true."""
        transform = self.transform_of(dataset)
        if self.envi and not (self.transform and {"y", "x"} <= dataset.coords.keys()):
            return self.envi
        if (
            self.transform
            and transform is not None
            and same_place(transform, np.array(self.transform))
        ):
            return self.envi
        if not self.is_placed and (transform is None or transform[1, 1] > 0):
            return {}  # its y and x merely count
        try:
            return self._new_fields(transform)
        except ValueError as cause:
            warn_unplaced(f"{cause}. Write it as NetCDF (.nc)")
            return {}


def warn_unplaced(cause: str) -> None:
    """The values are still right, so the map is written."""
    warnings.warn(f"The map loses its place on the ground: {cause} to keep it.", stacklevel=2)


def _step(centres: Array, known: float) -> float:
    """0 if they are uneven. It is taken from the ends, since float32 spoils single steps."""
    if centres.dtype.kind not in "iuf" or len(centres) < 2:
        return known
    even, step = np.linspace(float(centres[0]), float(centres[-1]), len(centres), retstep=True)
    rounding = np.spacing(np.abs(centres).max()) if centres.dtype.kind == "f" else 0
    return float(step) if np.abs(centres - even).max() <= _MOST_OFFSET * abs(step) + rounding else 0
