"""Mapping a function over blocks of rows, image cubes and Dask-backed arrays."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from fdsel.numerics.arrays import Array, blocks
from fdsel.numerics.threads import thread_map

if TYPE_CHECKING:
    import xarray as xr

OUTPUT = "__output__"
_BLOCK_VALUES = 200_000


def map_rows(function: Callable[..., Array], *tables: Array, width: int = 1) -> Array:
    """`function` on blocks of the tables' rows, so that its temporaries stay in cache.

    `width` is that of the widest temporary, where it exceeds the tables'.
    """
    n, width = len(tables[0]), max(width, sum(table.shape[1] for table in tables))
    parts = blocks(n, max(64, _BLOCK_VALUES // width))
    if len(parts) == 1:
        return function(*tables)
    head = function(*(table[parts[0]] for table in tables))
    result = np.empty((n, *head.shape[1:]), head.dtype)
    result[parts[0]] = head

    def fill(rows: slice) -> None:
        result[rows] = function(*(table[rows] for table in tables))

    thread_map(fill, parts[1:])
    return result


def on_complete_rows(
    function: Callable[..., Array], *tables: Array, holes: Sequence[bool] = ()
) -> Array:
    """`function`, with NaN for each row in which a table has a missing value.

    In the tables that may have `holes`, only a row without any value counts.
    """
    masked = np.zeros(len(tables[0]), bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for table, lenient in zip_longest(tables, holes):
            if lenient:
                masked |= np.isnan(table).all(axis=1)
            else:
                masked |= ~np.isfinite(table @ np.ones(table.shape[1]))
    if not masked.any():
        return function(*tables)
    result = function(*(np.where(masked[:, None], 0.0, table) for table in tables))
    result[masked] = np.nan
    return result


def _map_chunk(function: Callable[..., Array], outputs: int, width: int, *chunks: Array) -> Array:
    shape = np.broadcast_shapes(*(chunk.shape[:-1] for chunk in chunks))
    if 0 in shape:
        return np.empty((*shape, outputs))
    tables = (np.broadcast_to(c, (*shape, c.shape[-1])).reshape(-1, c.shape[-1]) for c in chunks)
    return map_rows(function, *tables, width=width).reshape(*shape, outputs)


def map_pixels(
    function: Callable[..., Array],
    images: Sequence[tuple["xr.DataArray", Hashable]],
    outputs: int,
    width: int = 1,
) -> "xr.DataArray":
    """`function` of a table per image, with a row per pixel; lazily if an image is chunked.

    Each image comes with the dimension that makes its table's columns. The result has the
    dimension `OUTPUT`, of that many `outputs`, in their place.
    """
    import xarray as xr

    whole = []
    for k, (image, along) in enumerate(images):
        if image.chunks is not None and len(image.chunksizes[along]) > 1:
            image = image.chunk({name: -1 if name == along else "auto" for name in image.dims})
        across = [name for name, values in image.coords.items() if along in values.dims]
        whole.append(image.drop_vars(across).rename({along: f"__input{k}__"}))
    return xr.apply_ufunc(
        partial(_map_chunk, function, outputs, width),
        *whole,
        input_core_dims=[[f"__input{k}__"] for k in range(len(whole))],
        output_core_dims=[[OUTPUT]],
        dask="parallelized",
        output_dtypes=[np.float64],
        dask_gufunc_kwargs={"output_sizes": {OUTPUT: outputs}, "allow_rechunk": len(whole) > 1},
        keep_attrs=False,
    )
