"""Options, labels and tables as JSON values. Every object has a `type`; none names a class."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fdsel.curves.read import kind_of
from fdsel.numerics.arrays import Array

Json: TypeAlias = Any  # whatever a file holds; `fields` checks it
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool", "U": "str", "O": "object"}
_MOST_CHARACTERS = 2**26  # NumPy pads every text to the longest


def not_ours(value: object) -> TypeError:
    """The refusal of another library's object."""
    return TypeError(
        f"{type(value).__name__} is not part of fdsel, so it cannot go into a model file, which "
        "holds data and never code. Use fdsel's own estimators and models, or save this one with "
        "joblib."
    )


def _encode_array(array: Array) -> Json:
    if array.dtype.kind not in _DTYPES:
        raise TypeError(f"Values of type {array.dtype} cannot be saved. Convert them to text.")
    items = array.ravel().tolist()
    if array.dtype == object or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        items = [encode(item) for item in items]
    dtype = _DTYPES[array.dtype.kind]
    return {"type": "array", "dtype": dtype, "shape": list(array.shape), "items": items}


def encode(value: object) -> Json:
    """A value that strict JSON can hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | set | frozenset | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "items": encode(list(value))}
    if isinstance(value, Mapping):
        return {"type": "dict", "items": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, pd.DataFrame):
        columns = {name: column.to_numpy() for name, column in value.items()}
        index = {"index": encode(value.index), "index_name": value.index.name}
        return {"type": "table", **index, "columns": encode(columns)}
    if isinstance(value, np.ndarray | pd.Index | pd.Series) or kind_of(value) == "xarray":
        return _encode_array(np.asarray(value))
    raise not_ours(value)


def _decode_array(value: Json) -> Array:
    if (dtype := value["dtype"]) not in _DTYPES.values():
        raise ValueError(f"unknown dtype {dtype!r:.40}")
    items = [decode(item) if isinstance(item, dict) else item for item in value["items"]]
    if dtype != "object" and any(isinstance(x, list | tuple | np.ndarray) for x in items):
        raise ValueError("an array is nested")
    if dtype == "str" and len(items) * max(map(len, items), default=0) > _MOST_CHARACTERS:
        raise ValueError("an array of text is too large")
    flat = np.fromiter(items, object) if dtype == "object" else np.array(items, dtype)
    if max(value["shape"], default=0) > max(len(flat), 2**20):
        raise ValueError("an array is misshapen")
    return flat.reshape(value["shape"])


def _decode_table(value: Json) -> pd.DataFrame:
    index, columns = decode(value["index"]), decode(value["columns"])
    if any(np.shape(column) != (len(index),) for column in columns.values()):
        raise ValueError("a table is misshapen")
    return pd.DataFrame(columns, pd.Index(index, name=value["index_name"]))


def decode(value: Json) -> Any:
    """The inverse of `encode`."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "float":
            return float(value["value"])
        case "tuple":
            return tuple(decode(value["items"]))
        case "dict":
            return dict(decode(value["items"]))
        case "array":
            return _decode_array(value)
        case "table":
            return _decode_table(value)
    raise ValueError(f"unknown type {value['type']!r:.40}")
