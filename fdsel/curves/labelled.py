"""Curves in a type that cannot be taken for a bare table."""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    import xarray as xr


def surely_curves(frame: pd.DataFrame) -> "pd.DataFrame | xr.DataArray":
    """The frame; but a DataArray if its axis is 0, 1, ..., which pandas gives any bare table."""
    if not frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        return frame
    import xarray as xr

    along = str(frame.columns.name or "argvals")
    coords = {"sample": frame.index.to_numpy(), along: frame.columns.to_numpy(float)}
    return xr.DataArray(frame.to_numpy(), coords, ("sample", along), attrs=frame.attrs)
