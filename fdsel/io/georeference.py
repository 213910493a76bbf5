"""Where an image lies on the map.

It travels as JSON in a scalar coordinate, since xarray's operations keep those but drop attributes.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
import xarray as xr

from fdsel.io.cells import is_number
from fdsel.io.formats.envi import Header
from fdsel.numerics.arrays import Array

COORDINATE = "georeference"
_WKT = "coordinate system string"
_ENVI_KEYS = ("map info", _WKT, "projection info", "geo points", "pixel size", "x start", "y start")

Attributes = dict[str, object]


@dataclass(frozen=True)
class Georeference:
    """ENVI's header fields; or NetCDF's grid mapping, dimensions and coordinates' attributes."""

    envi: dict[str, str] = field(default_factory=dict)
    grid_mapping: Attributes = field(default_factory=dict)
    dimensions: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, Attributes] = field(default_factory=dict)

    @classmethod
    def of_header(cls, header: Header) -> Self:
        """From an ENVI header."""
        found = {key: header[key] for key in _ENVI_KEYS if key in header}
        texts = {
            key: value if isinstance(value, str) else "{" + ",".join(value) + "}"
            for key, value in found.items()
        }
        mapping: Attributes = {"crs_wkt": texts[_WKT].strip("{}")} if _WKT in texts else {}
        return cls(texts, mapping)

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Self:
        """The one that came along with a cube's results."""
        carried = COORDINATE in dataset.coords
        return cls(**json.loads(dataset[COORDINATE].to_numpy().item())) if carried else cls()

    def as_text(self) -> str:
        """The value of the coordinate."""
        return json.dumps(asdict(self), default=lambda value: np.asarray(value).tolist())

    def centres(self, lines: int, samples: int) -> dict[str, Array]:
        """The pixels' y and x by `map info`; none if the image is rotated."""
        items = [item.strip() for item in self.envi.get("map info", "").strip("{}").split(",")]
        angles = [item.partition("=")[2].strip() for item in items if item.startswith("rotation")]
        if (
            len(items) < 7
            or not all(map(is_number, items[1:7] + angles))
            or any(map(float, angles))
        ):
            return {}
        column, row, east, north, width, height = map(float, items[1:7])
        # The tie point (1, 1) is the outer corner of the first pixel.
        return {
            "y": north - height * (np.arange(lines) + 1.5 - row),
            "x": east + width * (np.arange(samples) + 1.5 - column),
        }

    def envi_fields(self, y: Array | None, x: Array | None) -> dict[str, str]:
        """For the header of a map whose pixels are centred at `y` and `x`."""
        if self.envi or y is None or x is None or not (_is_even(y) and _is_even(x)):
            return self.envi
        width, height = float(x[1] - x[0]), float(y[0] - y[1])
        degrees = str(self.attributes.get("x", {}).get("units", "")).startswith("degree")
        corner = f"{float(x[0]) - width / 2}, {float(y[0]) + height / 2}"
        system = "Geographic Lat/Lon" if degrees else "Arbitrary"
        found = {"map info": f"{{{system}, 1, 1, {corner}, {width}, {height}}}"}
        wkt = self.grid_mapping.get("crs_wkt") or self.grid_mapping.get("spatial_ref")
        return found | ({_WKT: f"{{{wkt}}}"} if wkt else {})


def _is_even(positions: Array) -> bool:
    numeric = positions.dtype.kind in "iuf" and len(positions) > 1
    return numeric and np.allclose(np.diff(positions), positions[1] - positions[0], 1e-3, 0)
