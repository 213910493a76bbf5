"""Estimators to and from the summary in a model file.

Every node has a `method`, its `options` and `findings`, a `recipe`, and any `parts`. Only the
estimators in `METHODS` can be built, and only from data, so loading runs no code from the file.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import sklearn.pipeline
from sklearn.base import BaseEstimator, clone
from sklearn.multioutput import MultiOutputRegressor

import fdsel
from fdsel.estimator.base import Estimator, adopt
from fdsel.estimator.flattening import Flattened, flattened, leaves, remember
from fdsel.estimator.pipeline import Pipeline
from fdsel.estimator.responses import PerResponse
from fdsel.persistence.document import joined, last_step, node
from fdsel.persistence.fields import INTEGER, TABLE, TEXT, expect, one_of, optional, read_at
from fdsel.persistence.methods import METHODS, PER_RESPONSE, PIPELINE, SKIPPED, Method
from fdsel.persistence.recipe_format import RECIPE, read_recipe
from fdsel.persistence.values import Json, decode, encode, not_ours
from fdsel.prediction.heads import Head, NumberHead
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.requirements import require, within

Own = TypeVar("Own", bound=Estimator)
_NAMES = {method.estimator: name for name, method in METHODS.items()}
_METHOD = one_of(*METHODS, PIPELINE, PER_RESPONSE, SKIPPED)


def _describe_own(model: BaseEstimator, fitted: bool) -> Json:
    name = type(model).__name__
    if name not in _NAMES or getattr(fdsel, name) is not type(model):
        raise not_ours(model)
    options = model.get_params(deep=False)
    if not isinstance(options.get("random_state", 0), int | np.integer):
        options["random_state"] = None  # a generator's state plays no part in prediction
    described = node(_NAMES[name], {key: encode(item) for key, item in options.items()})
    described["output"] = getattr(model, "_sklearn_output_config", {}).get("transform")
    if not fitted:
        return described
    if not hasattr(model, "recipe_"):
        raise ValueError(f"This {name} is not fitted yet. Call fit first.")
    described["recipe"] = RECIPE.write(model.recipe_)
    findings = METHODS[_NAMES[name]].findings
    if not hasattr(model, "estimators_"):
        return described | {"findings": findings.write(model)}
    parts = [
        node(_NAMES[name]) | {"findings": findings.write(x)} for x in model.estimators_.values()
    ]
    return described | {"parts": parts}


def describe(model: BaseEstimator | str | None, fitted: bool = True) -> Json:
    """The node of an estimator."""
    lineage = getattr(model, "__dict__", {}).get("lineage_") if fitted else None
    return _describe(model, fitted) | ({} if lineage is None else {"lineage": TABLE.write(lineage)})


def _describe(model: BaseEstimator | str | None, fitted: bool) -> Json:
    if model is None or isinstance(model, str):
        return node(SKIPPED)
    if isinstance(model, sklearn.pipeline.Pipeline):
        if fitted and not [*leaves(model)]:
            raise ValueError("This pipeline has no steps to save.")
        described, named = node(PIPELINE), model.steps
    elif type(model) is MultiOutputRegressor:
        if fitted and not hasattr(model, "estimators_"):
            raise ValueError("This MultiOutputRegressor is not fitted yet. Call fit first.")
        described = node(PER_RESPONSE, {"n_jobs": model.n_jobs})
        described["template"] = describe(model.estimator, fitted=False)
        named = [(str(k + 1), part) for k, part in enumerate(model.estimators_ if fitted else ())]
    else:
        return _describe_own(model, fitted)
    described["parts"] = [describe(part, fitted) | {"name": name} for name, part in named]
    whole = flattened(model) if fitted else None
    return described if whole is None else joined(described, len(whole.before), whole.recipe)


def _with_findings(model: Own, value: Json, method: Method, recipe: Recipe) -> Own:
    findings = read_at("findings", method.findings, value["findings"])
    model.__dict__.update(findings)
    rows, reasons = (findings.get(name, ()) for name in ("outliers_", "outlier_reasons_"))
    require(len(rows) == len(reasons), "a row that was set aside lacks its reason")
    if "positions_" in findings and (layout := recipe.layout.items[0].fitted) is not None:
        require(within(findings["positions_"], len(layout.axis)), "a point is off the axis")
    return model


def _build_own(value: Json, fitted: bool, heads: tuple[Head, ...]) -> Estimator:
    method = METHODS[value["method"]]
    options = {key: decode(item) for key, item in value["options"].items()}
    model = getattr(fdsel, method.estimator)(**options)
    if value["output"] is not None:
        model.set_output(transform=read_at("output", TEXT, value["output"]))
    if not fitted:
        return model
    recipe = read_recipe(value["recipe"], heads)
    require(bool(recipe.heads) == hasattr(model, "predict"), "a recipe does not suit its method")
    require(recipe.heads or recipe.features, "a transformer has no features")
    adopt(model, recipe)
    if not (isinstance(model, PerResponse) and recipe.several):
        return _with_findings(model, value, method, recipe)
    require(len(value["parts"]) == len(recipe.heads), "a response lacks its findings")
    model.hold([_with_findings(clone(model), part, method, recipe) for part in value["parts"]])
    return model


def _build_per_response(value: Json, fitted: bool, heads: tuple[Head, ...]) -> BaseEstimator:
    n_jobs = read_at("n_jobs", optional(INTEGER), value["options"]["n_jobs"])
    model = MultiOutputRegressor(build(value["template"], False), n_jobs=n_jobs)
    if fitted:
        part_heads: list[tuple[Head, ...]] = [
            (replace(h, first=0, name=None),) for h in heads if isinstance(h, NumberHead)
        ]
        pairs = zip(value["parts"], part_heads or [()] * len(value["parts"]), strict=True)
        model.estimators_ = [build(part, True, head) for part, head in pairs]
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(model.estimators_[0], name):
                setattr(model, name, getattr(model.estimators_[0], name))
    return model


def build(value: Json, fitted: bool = True, heads: tuple[Head, ...] = ()) -> BaseEstimator | str:
    """The inverse of `describe`. `heads` are those of the enclosing recipe."""
    model = _build(value, fitted, heads)
    if "lineage" in value:
        vars(model)["lineage_"] = read_at("lineage", TABLE, value["lineage"])
    return model


def _build(value: Json, fitted: bool, heads: tuple[Head, ...]) -> BaseEstimator | str:
    method = read_at("method", _METHOD, value["method"])
    if method == SKIPPED:
        return SKIPPED
    if method in METHODS:
        return _build_own(value, fitted, heads)
    recipe = None if value["recipe"] is None else read_recipe(value["recipe"], heads)
    heads = heads if recipe is None else recipe.heads
    if method == PER_RESPONSE:
        return _build_per_response(value, fitted, heads)
    last = last_step(value["parts"])
    model = Pipeline(
        [
            (read_at("name", TEXT, part["name"]), build(part, fitted, heads if k == last else ()))
            for k, part in enumerate(value["parts"])
        ]
    )
    if recipe is not None:
        steps, before = [*leaves(model)], read_at("before", INTEGER, value["before"])
        expect(recipe.heads and 0 <= before < len(steps), "a pipeline that predicts")
        remember(model, Flattened(steps[:before], recipe))
    return model
