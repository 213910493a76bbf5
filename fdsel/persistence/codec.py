"""Fitted estimators as plain JSON values, and back.

Only the classes listed here can be built, and only from data, so loading runs no code from the
file. The type names and their fields are the file format: renaming either needs a migration.
"""

import dataclasses
import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.read import kind_of

_ESTIMATORS = {
    "fdsel.additive.estimators": "AdditiveRegressor AdditiveClassifier",
    "fdsel.forward.derivative_columns": "DerivativeColumns",
    "fdsel.forward.estimators": "ForwardRegressor ForwardClassifier",
    "fdsel.lmdc.classifier": "LMDCClassifier",
    "fdsel.calibration.classifier": "LMDCClassifierCV",
    "fdsel.lmdc.recursive": "RecursiveLMDCSelector",
    "fdsel.lmdc.regressor": "LMDCRegressor",
    "fdsel.calibration.regressor": "LMDCRegressorCV",
    "fdsel.lmdc.selector": "LMDCSelector",
    "fdsel.preprocessing.basis": "BasisExpansion",
    "fdsel.preprocessing.derivative": "Derivative",
    "fdsel.preprocessing.scatter": "SNV MSC",
    "fdsel.sdr.estimators": "DirectionalRegression SlicedInverseRegression SlicedAverageVariance",
    "sklearn.multioutput": "MultiOutputRegressor",
    "sklearn.pipeline": "Pipeline",
}
_RECORDS = {
    "fdsel.additive.model": "AdditiveModel",
    "fdsel.additive.terms": "LinearTerm SmoothTerm CyclicTerm FactorTerm ScoresTerm",
    "fdsel.curves.covariates": "Column",
    "fdsel.curves.layout": "Layout",
    "fdsel.linearity.pcvm": "LinearityResult",
    "fdsel.calibration.final_models": "AdditiveOutputs ClassModel NumberModel",
    "fdsel.prediction.intervals": "ErrorBand",
    "fdsel.lmdc.novelty": "Leverage Screen SpectralResidual",
    "fdsel.calibration.pretreatment": "Pretreatment Readout",
    "fdsel.numerics.axis.bases": "Basis",
    "fdsel.numerics.regression.gaussian_process": "GaussianProcess",
    "fdsel.numerics.regression.ridge": "LinearModel",
    "fdsel.numerics.gam.smoothness": "PenalizedFit",
}
_MODULES = {
    name: module for module, names in (_ESTIMATORS | _RECORDS).items() for name in names.split()
}
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool", "U": "str", "O": "object"}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    if array.dtype.kind not in _DTYPES:
        raise TypeError(f"Values of type {array.dtype} cannot be saved. Convert them to text.")
    items = array.ravel().tolist()
    if array.dtype == object or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        items = [encode(item) for item in items]
    return {
        "type": "array",
        "dtype": _DTYPES[array.dtype.kind],
        "shape": list(array.shape),
        "items": items,
    }


def _encode_object(value: Any) -> dict[str, Any]:
    name = type(value).__name__
    if name == "ForeignModel":
        value, name = value.estimator, type(value.estimator).__name__
    if _MODULES.get(name) != type(value).__module__:
        raise TypeError(
            f"{name} is not part of fdsel, so it cannot go into a model file, which holds data and "
            "never code. Use fdsel's own estimators and models, or save this one with joblib."
        )
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"type": name, **{key: encode(item) for key, item in fields.items()}}
    options = {"steps": value.steps} if name == "Pipeline" else value.get_params(deep=False)
    if not isinstance(options.get("random_state", 0), int | np.integer):
        options["random_state"] = None  # a generator's state plays no part in prediction
    output = getattr(value, "_sklearn_output_config", {}).get("transform")
    return {
        "type": name,
        "options": {key: encode(item) for key, item in options.items()},
        "fitted": {key: encode(item) for key, item in vars(value).items() if _is_fitted_name(key)},
    } | ({"output": output} if output else {})


def encode(value: Any) -> Any:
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
    return _encode_object(value)


def _decode_array(value: dict[str, Any]) -> np.ndarray:
    if (dtype := value["dtype"]) not in _DTYPES.values():
        raise ValueError(f"unknown dtype {dtype!r}")
    items = [decode(item) if isinstance(item, dict) else item for item in value["items"]]
    flat = np.fromiter(items, object) if dtype == "object" else np.array(items, dtype)
    return flat.reshape(value["shape"])


def _decode_object(name: str, value: dict[str, Any]) -> Any:
    if name not in _MODULES:
        raise ValueError(f"unknown type {name!r}")
    kind = getattr(import_module(_MODULES[name]), name)
    if _MODULES[name] in _RECORDS:
        return kind(**{key: decode(item) for key, item in value.items() if key != "type"})
    options = {key: decode(item) for key, item in value["options"].items()}
    if name == "Pipeline":  # its other options would reach the file system
        return kind(options["steps"])
    estimator = kind(**options)
    if strange := [key for key in value["fitted"] if not _is_fitted_name(key)]:
        raise ValueError(f"unknown field {strange[0]!r}")
    vars(estimator).update({key: decode(item) for key, item in value["fitted"].items()})
    return estimator.set_output(transform=value["output"]) if "output" in value else estimator


def decode(value: Any) -> Any:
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
            index = pd.Index(decode(value["index"]), name=value["index_name"])
            return pd.DataFrame(decode(value["columns"]), index)
        case name:
            return _decode_object(name, value)
