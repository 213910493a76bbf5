"""Mapping a function of curves over image cubes and Dask-backed arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.curves.read import as_floats, axis_dimension
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import blocks, thread_map

_BLOCK_VALUES = 200_000


def map_rows(function: Callable[[Array], Array], values: Array) -> Array:
    """`function` on blocks of rows, so that its temporaries stay in cache."""
    parts = blocks(len(values), max(64, _BLOCK_VALUES // max(1, values.shape[1])))
    if len(parts) == 1:
        return function(values)
    head = function(values[parts[0]])
    result = np.empty((len(values), *head.shape[1:]), head.dtype)
    result[parts[0]] = head

    def fill(rows: slice) -> None:
        result[rows] = function(values[rows])

    thread_map(fill, parts[1:])
    return result


def _unmasked(function: Callable[[Array], Array], layout: Layout, dtype: Any, raw: Array) -> Array:
    values = layout.to_ascending(as_floats(raw))
    with np.errstate(over="ignore", invalid="ignore"):
        masked = ~np.isfinite(values @ np.ones(values.shape[1]))
    if not masked.any():
        return function(values).astype(dtype, copy=False)
    result = function(np.where(masked[:, None], 0.0, values)).astype(dtype)
    result[masked] = np.nan
    return result


def _map_chunk(
    function: Callable[[Array], Array], width: tuple[int, ...], dtype: Any, chunk: Array
) -> Array:
    if not chunk.size:
        return np.empty((*chunk.shape[:-1], *width), dtype)
    flat = map_rows(function, chunk.reshape(-1, chunk.shape[-1]))
    return flat.reshape(*chunk.shape[:-1], *width)


def map_cube(
    X: Any,
    layout: Layout,
    function: Callable[[Array], Array],
    output: tuple[str, Array] | None = None,
    dtype: Any = np.float64,
) -> Any:
    """`function` on every curve of a DataArray, lazily if it is chunked.

    A pixel with any missing value is masked and gives NaN. `output` names and labels the
    dimension of a result that has several values per curve.
    """
    import xarray as xr

    along = axis_dimension(X, layout.axis_name)
    if X.chunks is not None and len(X.chunksizes[along]) > 1:
        X = X.chunk({dimension: -1 if dimension == along else "auto" for dimension in X.dims})
    added = dict([output]) if output else {}
    width = tuple(len(labels) for labels in added.values())
    result = xr.apply_ufunc(
        partial(_map_chunk, partial(_unmasked, function, layout, dtype), width, dtype),
        X,
        input_core_dims=[[along]],
        output_core_dims=[["__output__"] * len(added)],
        dask="parallelized",
        output_dtypes=[dtype],
        dask_gufunc_kwargs={"output_sizes": dict(zip(["__output__"], width, strict=False))},
        keep_attrs=False,
    )
    return result.rename(__output__=output[0]).assign_coords(added) if output else result
