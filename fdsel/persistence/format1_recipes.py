"""The recipe of each estimator in a format 1 file, which stored classes and their attributes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, Predictor
from fdsel.persistence.values import Json, decode
from fdsel.prediction import linear_steps, steps, terms
from fdsel.prediction.checks import HotellingT2, QResidual, Range
from fdsel.prediction.heads import ClassHead, Head, NumberHead
from fdsel.prediction.intervals import LEVELS, Interval, conformal_factors
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.linked import Estimates, link_function, linked_head
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.requirements import require
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.screen import Screen
from fdsel.prediction.soundness import check_steps
from fdsel.prediction.transform import Transform

_RANGE_MARGIN = 0.1
_MOST_CLASSES = 5000


def _values(record: Json, names: str) -> list[Json]:
    return [decode(record[name]) for name in names.split()]


def _layout(record: Json) -> Layout:
    return Layout(*_values(record, "axis order kind axis_name labelled names"))


def _terms(record: Json) -> list[terms.Term]:
    match record["type"]:
        case "ScoresTerm":
            return [term for part in record["parts"] for term in _terms(part)]
        case "SmoothTerm":
            line = terms.LinearTerm(*_values(record["line"], "center scale"))
            return [terms.SmoothTerm(line, *_values(record, "knots delta offset"))]
        case "CyclicTerm":
            return [terms.CyclicTerm(*_values(record, "period center"))]
        case "FactorTerm":
            return [terms.FactorTerm(decode(record["effects"]))]
    return [terms.LinearTerm(*_values(record, "center scale"))]


def _all_terms(model: Json) -> list[terms.Term]:
    return [term for record in model["terms"] for term in _terms(record)]


def model_edf(model: Json) -> float:
    """The effective degrees of freedom of an additive model."""
    return float(decode(model["fit"]["edf"]).sum())


def _line(record: Json) -> LinearModel:
    return LinearModel(*_values(record, "center slopes level"))


def _function(record: Json) -> Predictor:
    if record["type"] == "GaussianProcess":
        return GaussianProcess(
            _line(record["line"]), *_values(record, "projection anchors weights")
        )
    if record["type"] != "AdditiveOutputs":
        return _line(record)
    models = record["models"]
    coefficients = np.vstack([m["unit"] * decode(m["fit"]["coefficients"]) for m in models])
    coefficients[:, 0] += [model["center"] for model in models]
    return link_function(_all_terms(models[0]), coefficients)


def _head(fitted: Json, width: int) -> tuple[Head, Interval | None]:
    model, classes = fitted["model_"], decode(fitted.get("classes_"))
    require(classes is None or len(classes) <= _MOST_CLASSES, "it has too many classes")
    if model["type"] == "ClassModel":
        function, logits = _function(model["predictor"]), _line(model["discriminant"])
        return ClassHead(function, width, classes, logits), None
    if model["type"] == "NumberModel":
        scale = Transform(*_values(model, "center unit"))
        sizes, count = _values(model["errors"], "sizes count")
        head = NumberHead(_function(model["predictor"]), width, scale)
        return head, Interval(scale, LEVELS, conformal_factors(sizes / scale.unit, count))
    coefficients, covariance, noise = _values(model["fit"], "coefficients covariance scale")
    df, units = max(model["n_samples"] - model_edf(model), 1e-3), _values(model, "center unit")
    estimates = Estimates(model["family"], coefficients, covariance, noise, df, *units)
    return linked_head(_all_terms(model), estimates, classes)


def with_limits(screen: Screen, limits: Json, width: int = 0) -> Screen:
    """The screen, with the three flags of format 1 added. They look at the first input."""
    residual = QResidual(0, (), *_values(limits["spectral_residual"], "center axes limit"))
    screen = replace(screen, residuals=(residual,))
    if limits["leverage"] is not None:
        check = HotellingT2(
            np.arange(width), *_values(limits["leverage"], "center whitening limit")
        )
        screen = replace(screen, leverages=(check,))
    if limits["y_range"] is not None:
        ranges = [
            Range(k, low - _RANGE_MARGIN * (high - low), high + _RANGE_MARGIN * (high - low))
            for k, (low, high) in enumerate(decode(limits["y_range"]).T)
        ]
        screen = replace(screen, responses=tuple(ranges))
    return screen


def _readout(record: Json, size: int) -> tuple[steps.Step, ...]:
    channels, weights = _values(record, "channels weights")
    if record["pretreatment"]["snv"]:
        return (
            *linear_steps.taking(channels, size),
            CorrectScatter(),
            linear_steps.LinearMap.of(weights),
        )
    check_steps(linear := (linear_steps.Take(channels), linear_steps.LinearMap.of(weights)), size)
    return linear_steps.fold(linear, size)


def _derivative(estimator: Json) -> linear_steps.Differentiate:
    axis, options = decode(estimator["fitted"]["layout_"]["axis"]), estimator["options"]
    method, order = options["method"], options["order"]
    size, degree = options["n_basis"] or len(axis) // 3, 0
    if method == "savgol":
        size = options["window"]
        degree = max(2, order) if options["degree"] is None else options["degree"]
    elif method == "finite":
        size, degree = (order + 1) | 1, ((order + 1) | 1) - 1
    return linear_steps.Differentiate(axis, np.empty(0, np.intp), method, order, size, degree)


def _projection(center: Array, weights: Array) -> tuple[steps.Step, ...]:
    return (linear_steps.LinearMap.of(weights, -center @ weights),)


def _transformed(estimator: Json, layout: Layout) -> Sequence[Features]:
    name, fitted = estimator["type"], estimator["fitted"]
    if name == "DerivativeColumns":
        column, orders = _values(estimator["options"], "column orders")
        return [
            Features(0, (_derivative(step),), True, f"{column}_d{order}")
            if order
            else Features(0, (), True, column)
            for order, step in zip(orders, fitted["derivatives_"], strict=True)
        ]
    if name == "Derivative":
        return [Features(0, (_derivative(estimator),), True)]
    if name in ("SNV", "MSC"):
        return [Features(0, (CorrectScatter(decode(fitted.get("reference_"))),), True)]
    if name == "BasisExpansion":
        return [Features(0, _projection(*_values(fitted["basis_"], "center analysis")))]
    if "directions_" in fitted:
        return [Features(0, _projection(*_values(fitted, "mean_ directions_")))]
    positions = decode(fitted["positions_"])
    return [Features(0, (linear_steps.Take(positions[np.argsort(layout.order[positions])]),))]


def _on_table(fitted: Json) -> Recipe:
    items: list[Input] = []
    features = []
    for column, term in zip(fitted["columns_"], fitted["model_"]["terms"], strict=True):
        scores = _projection(*_values(term, "center analysis")) if "analysis" in term else ()
        features.append(Features(len(items), scores))
        layout = column["layout"] and _layout(column["layout"])
        items.append(
            Input(decode(column["name"]), column["kind"], layout, decode(term.get("levels")))
        )
    head, interval = _head(fitted, 0)
    names = tuple(decode(fitted["names_in_"]))
    named = "feature_names_in_" in fitted or not all(isinstance(name, str) for name in names)
    screen = Screen(intervals=(interval,) if interval else ())
    return Recipe(Inputs(tuple(items), True, names, named), tuple(features), (head,), screen)


def recipe_of(estimator: Json) -> Recipe:
    """Of one fitted estimator of fdsel's."""
    fitted = estimator["fitted"]
    if "columns_" in fitted:
        return _on_table(fitted)
    layout = _layout(fitted["layout_"])
    inputs = Inputs.of_curves(layout)
    if estimator["type"] == "DerivativeColumns":
        inputs = Inputs((Input(decode(estimator["options"]["column"]), "curve", layout),), True)
    if "model_" not in fitted:
        return Recipe(inputs, tuple(_transformed(estimator, layout)))
    positions = decode(fitted["positions_"])
    reading: tuple[steps.Step, ...] = (linear_steps.Take(positions),)
    if "readout_" in fitted:
        reading = _readout(fitted["readout_"], len(layout.axis))
    head, interval = _head(fitted, len(positions))
    screen = Screen(intervals=(interval,) if interval else ())
    screen = with_limits(screen, fitted["limits_"], len(positions))
    return Recipe(inputs, (Features(0, reading),), (head,), screen)
