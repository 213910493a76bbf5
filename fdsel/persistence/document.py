"""The frame of a model file: its keys, its checksum and its schema."""

import hashlib
import json

import fdsel
from fdsel.persistence.fields import DEFINITIONS, INTEGER, TABLE, TEXT, object_schema, optional
from fdsel.persistence.methods import METHODS, PER_RESPONSE, PIPELINE, SKIPPED
from fdsel.persistence.recipe_format import RECIPE
from fdsel.persistence.values import Json
from fdsel.prediction.recipe import Recipe

FORMAT, FORMAT_VERSION = "fdsel model", 3


def checksum(*contents: Json) -> str:
    """It detects damage, not forgery."""
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


def node(method: str, options: Json = None) -> Json:
    """One estimator in the summary, not yet fitted."""
    return {
        "method": method,
        "name": None,
        "options": options or {},
        "output": None,
        "findings": None,
        "recipe": None,
        "before": 0,
        "template": None,
        "parts": [],
    }


def last_step(parts: list[Json]) -> int:
    """The position of the part that a pipeline ends in."""
    return max(k for k, part in enumerate(parts) if part["method"] != SKIPPED)


def _without_heads(entry: Json) -> Json:
    recipe = entry["recipe"] and entry["recipe"] | {"heads": []}
    return entry | {"recipe": recipe, "parts": _headless_parts(entry)}


def _headless_parts(entry: Json) -> list[Json]:
    """A predictor amid a pipeline keeps its heads, since they are not those of the whole."""
    parts = entry["parts"]
    ends = [last_step(parts)] if entry["method"] == PIPELINE else range(len(parts))
    return [_without_heads(part) if k in ends else part for k, part in enumerate(parts)]


def joined(entry: Json, before: int, recipe: Recipe) -> Json:
    """The node with the recipe of its parts together, which alone then holds their heads."""
    return entry | {
        "recipe": RECIPE.write(recipe),
        "before": before,
        "parts": _headless_parts(entry),
    }


def _steps(entry: Json) -> list[Json]:
    if entry["method"] != PIPELINE:
        return [entry]
    return [step for part in entry["parts"] for step in _steps(part)]


def _about(top: Json) -> Json:
    """For people. Loading ignores it."""
    steps = _steps(top)
    about: Json = {}
    for step in (step for step in steps if step["findings"]):
        about |= {k: x for k, x in step["findings"].items() if k in ("pretreatment", "model")}
        if "positions" in step["findings"]:
            item = step["recipe"]["layout"]["inputs"][0]
            axis, chosen = item["axis"]["positions"], step["findings"]["positions"]
            about["points"] = axis if item["optics"] else [axis[k] for k in chosen]
    if "lineage" in steps[-1]:
        about["descends_from"] = TABLE.read(steps[-1]["lineage"])["parent"].tolist()
    return {"steps": [step["method"] for step in steps]} | about


def assemble(top: Json) -> Json:
    """The file of a model's node. A recipe that starts from X itself stands at the top."""
    recipe = None if top["before"] else top["recipe"]
    summary = top if recipe is None else top | {"recipe": None}
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"fdsel {fdsel.__version__}",
        "about": _about(top),
        "recipe": recipe,
        "summary": summary,
        "sha256": checksum(recipe, summary),
    }


def top_node(document: Json) -> Json:
    """The inverse of `assemble`."""
    return document["summary"] | ({"recipe": document["recipe"]} if document["recipe"] else {})


def schema() -> Json:
    """The JSON Schema of the current format, which `model.schema.json` publishes."""
    value, part = {"$ref": "#/$defs/value"}, {"$ref": "#/$defs/node"}
    tagged = {"properties": {"type": {"enum": ["array", "table", "tuple", "dict", "float"]}}}
    any_node = object_schema(
        {
            "method": {"enum": [*METHODS, PIPELINE, PER_RESPONSE, SKIPPED]},
            "name": optional(TEXT).schema,
            "options": {"type": "object", "additionalProperties": value},
            "output": optional(TEXT).schema,
            "findings": {"type": ["object", "null"]},
            "recipe": optional(RECIPE).schema,
            "before": INTEGER.schema,
            "template": {"anyOf": [{"type": "null"}, part]},
            "parts": {"type": "array", "items": part},
        },
        "One estimator. `before` counts the steps of a pipeline that its recipe leaves out. "
        "A model of several responses has a part with the findings of each.",
    )
    any_node["properties"]["lineage"] = TABLE.schema  # only an updated model has one
    any_node["allOf"] = [
        {
            "if": {"properties": {"method": {"const": name}}},
            "then": {"properties": {"findings": optional(method.findings).schema}},
        }
        for name, method in METHODS.items()
    ]
    top = {
        "format": {"const": FORMAT},
        "format_version": {"const": FORMAT_VERSION},
        "written_by": TEXT.schema,
        "about": {"type": "object"},
        "recipe": optional(RECIPE).schema,
        "summary": part,
        "sha256": TEXT.schema,
    }
    any_value = {
        "description": "Any JSON value. An object says by its type what it stands for.",
        "if": {"type": "object"},
        "then": tagged | {"required": ["type"]},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **object_schema(top, f"An fdsel model file, format {FORMAT_VERSION}."),
        "$defs": DEFINITIONS | {"node": any_node, "value": any_value},
    }
