"""Curves too large for memory: a Dask-backed DataArray, a Dask array or a Zarr store."""

import operator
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
from fdsel.curves.types import Argvals
from fdsel.numerics.arrays import Array, blocks

# A panel is all rows of a few columns. A worker holds about three at once.
_PANEL_BYTES = 32 * 2**20
_LOCAL_PANELS = 8  # with no cluster, this many are read in one pass over the chunks


def _on_cluster() -> bool:
    try:
        return "distributed" in sys.modules and bool(sys.modules["distributed"].default_client())
    except ValueError:
        return False


def _on_panel(
    on_load: Callable[[Array], Array],
    function: Callable[..., Array],
    extra: tuple[object, ...],
    positions: Array,
    panel: Array,
) -> Array:
    values = as_floats(panel)
    check_finite(values, positions)
    return function(on_load(values), *extra)


@dataclass(frozen=True)
class ChunkedCurves:
    """A Dask array (n, p), in the input's column order."""

    values: Any
    layout: Layout
    on_load: Callable[[Array], Array] = np.asarray  # applied to every panel of columns

    def __len__(self) -> int:
        return len(self.values)

    def map_columns(self, function: Callable[..., Array], *extra: object) -> Array:
        """`function(panel, *extra)`, which works column by column, on panels that hold every row.

        A cluster regroups chunks that are wider than a panel on its workers' disks. Without one,
        they are read again for each panel, as regrouping would hold the whole array in memory.
        """
        dask, (n, p), cluster = import_extra("dask", "dask"), self.values.shape, _on_cluster()
        width = max(1, _PANEL_BYTES * (1 if cluster else _LOCAL_PANELS) // (8 * n))
        chunk, positions = self.values.chunksize[1], self.layout.input_axis
        panels = blocks(p, width // chunk * chunk if chunk <= width else width)
        run = partial(_on_panel, self.on_load, function, extra)
        if cluster:
            sizes = tuple(panel.stop - panel.start for panel in panels)
            # In one stage, and not by P2P, whose buffers overrun small workers.
            regrouped = self.values.rechunk((-1, sizes), threshold=10**6, method="tasks")
            parts = zip(panels, regrouped.to_delayed()[0], strict=True)
            task = dask.delayed(run, traverse=False)  # sent once, not with every panel
            computed = dask.compute(
                *(dask.delayed(operator.call)(task, positions[k], part) for k, part in parts)
            )
        else:
            # The copy lets go of the whole chunk, which a slice would keep alive.
            computed = [
                run(positions[k], self.values[:, k].map_blocks(np.copy).compute()) for k in panels
            ]
        return self.layout.to_ascending(np.concatenate(computed, axis=-1))


def _open_store(path: str | os.PathLike[str]) -> Any:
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


def open_chunked(X: Any, argvals: Argvals = None) -> ChunkedCurves | None:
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
