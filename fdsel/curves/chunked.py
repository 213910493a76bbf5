"""Curves too large for memory: a Dask-backed DataArray, a Dask array or a Zarr store."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fdsel.curves.extras import import_extra
from fdsel.curves.layout import Layout
from fdsel.curves.read import (
    as_floats,
    axis_dimension,
    check_finite,
    check_shape,
    kind_of,
    read_layout,
)
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import blocks

_PANEL_BYTES = 96 * 2**20  # all rows of a few columns; a worker holds about three such panels


def _on_panel(task: Callable[..., Array], positions: Array, panel: Any) -> Array:
    values = as_floats(panel)
    check_finite(values, positions)
    return task(values)


def _then(
    first: Callable[[Array], Array], function: Callable[..., Array], extra: Any, values: Array
) -> Array:
    return function(first(values), *extra)


def _read_and_run(task: Callable[..., Array], positions: Array, read: Callable[[], Any]) -> Array:
    return _on_panel(task, positions, read())


def _read_panel(values: Any, columns: slice) -> Array:
    """One chunk at a time. The copy lets go of the chunk that the slice would keep alive."""
    return np.asarray(values[:, columns].map_blocks(np.copy).compute(scheduler="synchronous"))


def _is_held_by_workers(values: Any) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and bool(distributed.futures_of(values))


@dataclass(frozen=True)
class ChunkedCurves:
    """A Dask array (n, p), in the input's column order."""

    values: Any
    layout: Layout
    on_load: Callable[[Array], Array] = np.asarray  # applied to every panel of columns

    def __len__(self) -> int:
        return len(self.values)

    def load(self) -> Array:
        """All the values, on the ascending axis."""
        return self.map_columns(np.asarray)

    def map_columns(self, function: Callable[..., Array], *extra: Any) -> Array:
        """`function(panel, *extra)`, which works column by column, on panels that hold every row.

        Where the chunks are wider than a panel, each panel reads them anew. That costs time, but
        a rechunk would hold or spill the whole array.
        """
        dask = import_extra("dask", "dask")
        n, p = self.values.shape
        width, chunk = max(1, _PANEL_BYTES // (8 * n)), self.values.chunksize[1]
        positions, tasks = self.layout.input_axis, []
        task = partial(_then, self.on_load, function, extra)
        reread = chunk > width and not _is_held_by_workers(self.values)
        for columns in blocks(p, width // chunk * chunk if chunk <= width else width):
            if reread:
                read = partial(_read_panel, self.values, columns)
                tasks.append(dask.delayed(partial(_read_and_run, task, positions[columns], read))())
            else:
                run = dask.delayed(partial(_on_panel, task, positions[columns]))
                tasks.append(run(self.values[:, columns]))
        return self.layout.to_ascending(np.concatenate(dask.compute(*tasks), axis=-1))


def _open_store(path: Any) -> Any:
    import xarray as xr

    zarr = import_extra("zarr", "dask")
    if isinstance(store := zarr.open(path, mode="r"), zarr.Array):
        return store
    tables = [v for v in xr.open_zarr(path, consolidated=False).data_vars.values() if v.ndim == 2]
    if len(tables) != 1:
        raise ValueError(
            f"{path} holds {len(tables)} two-dimensional variables. "
            "Open it with xarray.open_zarr and pass the one with the curves."
        )
    return tables[0]


def open_chunked(X: Any, argvals: Any = None) -> ChunkedCurves | None:
    """X as chunked curves, or None if it is in memory."""
    if isinstance(X, str | os.PathLike):
        X = _open_store(X)
    library = type(X).__module__.partition(".")[0]
    if library == "zarr":
        X = import_extra("dask.array", "dask").from_zarr(X)
    elif library != "dask" and not (kind_of(X) == "xarray" and X.chunks is not None):
        return None
    check_shape(X.shape)
    layout = read_layout(X, argvals)
    return ChunkedCurves(
        X.transpose(..., axis_dimension(X)).data if kind_of(X) == "xarray" else X, layout
    )
