"""Format 2 to format 3, from JSON to JSON. It imports no estimator.

Format 2 stored no validated error, weights of a decision, class model, or reason for an outlier.
"""

import numpy as np

from fdsel.persistence.document import assemble, top_node
from fdsel.persistence.head_format import VALIDATED
from fdsel.persistence.methods import METHODS
from fdsel.persistence.recipe_format import read_recipe
from fdsel.persistence.values import Json, decode, encode
from fdsel.prediction.intervals import Interval, student
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.validated import Validated

_UNCOUNTED = 30  # calibration samples, where a file does not tell
_NO_REASON = "the model file does not record why"


def _samples(recipe: Recipe) -> int:
    counts = [check.scatter.count for check in recipe.screen.residuals if check.scatter]
    degrees = [int(h.uncertainty.df) for h in recipe.heads if h.uncertainty and h.uncertainty.df]
    return max(3, min(counts or degrees or [_UNCOUNTED]))


def _implied(interval: Interval, samples: int) -> Validated:
    """The error of an ordinary sample. No factor is below Student's multiple of the RMSE."""
    inner = interval.levels <= 0.95
    factor = np.min(interval.factors[inner] / student(interval.levels[inner], samples - 1))
    scaled = float(factor) * interval.widening()
    middle = interval.transform.inverse(np.zeros(1))
    error = scaled * float(interval.slope(middle)[0])
    return Validated(error, samples, scaled, scaled * np.sqrt(2 / np.pi), "interval")


def _head(head: Json, validated: Validated) -> Json:
    added = "weights" if head["kind"] == "classes" else "whole"  # the weights are in its logits
    return head | {added: None} | {"validated": VALIDATED.write(validated)}


def _recipe(value: Json) -> Json:
    intervals = [interval | {"origin": None} for interval in value["screen"]["intervals"]]
    value = value | {"screen": value["screen"] | {"intervals": intervals, "class_models": []}}
    if not (heads := value["heads"]):
        return value
    recipe = read_recipe(value | {"heads": [_head(head, Validated()) for head in heads]})
    samples = _samples(recipe)
    errors = [_implied(interval, samples) for interval in recipe.screen.intervals]
    errors = errors or [Validated(samples=samples, source="interval")]
    return value | {"heads": [_head(*pair) for pair in zip(heads, errors, strict=True)]}


def _findings(findings: Json) -> Json:
    rows = findings.get("set_aside", [])
    findings = findings | {"set_aside": rows, "reasons": [_NO_REASON] * len(rows)}
    if findings.get("frontier") is not None:
        findings["frontier"] = encode(decode(findings["frontier"]).assign(basis="validation"))
    return findings


def upgraded(node: Json) -> Json:
    """An estimator's node with all that format 3 adds."""
    node = node | {
        "recipe": node["recipe"] and _recipe(node["recipe"]),
        "template": node["template"] and upgraded(node["template"]),
        "parts": [upgraded(part) for part in node["parts"]],
    }
    method = METHODS.get(node["method"])
    if method is None or "reasons" not in method.findings.schema["properties"]:
        return node
    if node["method"] == "pls regression" and node["findings"]:
        node["findings"] = node["findings"] | {"measures": None}
    # Of the models without that option, only the tuned classifier set any row aside.
    options = {"robust": node["method"].startswith("tuned")} | node["options"]
    return node | {
        "options": options if node["options"] else {},
        "findings": node["findings"] and _findings(node["findings"]),
    }


def from_format_2(document: Json) -> Json:
    """The same model."""
    return assemble(upgraded(top_node(document))) | {"written_by": document["written_by"]}
