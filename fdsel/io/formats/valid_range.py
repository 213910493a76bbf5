"""NetCDF's valid_range, valid_min and valid_max, which xarray does not apply."""

import warnings

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing  # as xarray's guide to backends prescribes

from fdsel.numerics.arrays import Array


class _Masked(BackendArray):
    def __init__(self, variable: xr.Variable, limits: Array) -> None:
        self.variable, self.limits = variable, limits
        self.shape, self.dtype = variable.shape, np.result_type(variable.dtype, np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[int | slice, ...]) -> Array:
        values = self.variable[key].to_numpy().astype(self.dtype)
        low, high = self.limits.astype(self.dtype)
        return np.where((values < low) | (values > high), np.nan, values)


def _limits(variable: xr.Variable, stated: list[Array]) -> Array:
    """The lowest and highest valid value of a decoded variable."""
    packing = variable.encoding
    if packing.get("_Unsigned") == "true":
        stated = [end.view(f"u{end.itemsize}") if end.dtype.kind == "i" else end for end in stated]
    limits = np.array(stated, np.float64)
    scale, offset = packing.get("scale_factor", 1), packing.get("add_offset", 0)
    if np.dtype(packing.get("dtype", variable.dtype)).kind == "f":
        return np.sort(limits * scale + offset)
    # The conventions want them packed like the data, but some writers give the unpacked floats.
    if all(end.dtype.kind != "f" or np.isinf(end) for end in stated):
        limits = np.sort(limits * scale + offset)
    return limits + np.array([-0.5, 0.5]) * abs(scale)  # half a step, for the rounding


def within_valid_ranges(data: xr.Dataset) -> xr.Dataset:
    """Makes the other values NaN as they are read."""
    for name, array in data.data_vars.items():
        attrs = array.attrs
        if array.dtype.kind not in "iuf" or not {"valid_range", "valid_min", "valid_max"} & {
            *attrs
        }:
            continue
        ends = [attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)]
        given = [attrs["valid_range"]] if "valid_range" in attrs else ends
        stated = [end for part in given for end in np.ravel(part)]
        if len(stated) != 2 or any(end.dtype.kind not in "iuf" for end in stated):
            warnings.warn(
                f"The valid range of {name!r} is ignored: it is not two numbers.", stacklevel=2
            )
            continue
        masked = _Masked(array.variable, _limits(array.variable, stated))
        variable = xr.Variable(array.dims, indexing.LazilyIndexedArray(masked), attrs)
        if array.ndim > 1 or variable.isnull().any():  # whole numbers, such as IDs, stay so
            data[name] = variable
    return data
