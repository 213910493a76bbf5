"""Format 1 to the current format, from JSON to JSON. It imports no estimator."""

from dataclasses import replace

from fdsel.persistence.document import assemble, checksum, joined, node
from fdsel.persistence.format1_recipes import model_edf, recipe_of, with_limits
from fdsel.persistence.format2 import upgraded
from fdsel.persistence.methods import PER_RESPONSE, PIPELINE, SKIPPED
from fdsel.persistence.recipe_format import RECIPE, read_recipe
from fdsel.persistence.values import Json, decode
from fdsel.prediction.compose import flatten
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.requirements import require
from fdsel.prediction.several import side_by_side

Converted = tuple[Json, list[Recipe]]  # a node, and the recipes that X passes through

# Format 1's types, with the method and the findings that they become.
_POINTS, _SDR = "positions dcor", "directions kernel eigenvalues components predictors refined"
_STEPWISE = f"{_POINTS} threshold peaks steps model edf"
_TUNED = f"{_POINTS} steps pretreatment pretreatments model set_aside bands frontier"
_ADDITIVE = "samples terms edf deviance gcv"
_FORWARD = "steps selected path samples edf terms design deviance_explained dispersion bands"
_TYPES = {
    "Derivative": ("derivative", ""),
    "DerivativeColumns": ("derivative columns", ""),
    "SNV": ("snv", ""),
    "MSC": ("msc", "reference"),
    "BasisExpansion": ("basis", "mean functions"),
    "LMDCSelector": ("lmdc selection", f"{_POINTS} threshold peaks"),
    "RecursiveLMDCSelector": ("recursive lmdc selection", f"{_POINTS} steps"),
    "LMDCRegressor": ("lmdc regression", f"{_STEPWISE} linearity"),
    "LMDCClassifier": ("lmdc classification", _STEPWISE),
    "LMDCRegressorCV": ("tuned regression", _TUNED),
    "LMDCClassifierCV": ("tuned classification", _TUNED),
    "AdditiveRegressor": ("additive regression", _ADDITIVE),
    "AdditiveClassifier": ("additive classification", _ADDITIVE),
    "ForwardRegressor": ("forward regression", _FORWARD),
    "ForwardClassifier": ("forward classification", _FORWARD),
    "DirectionalRegression": ("directional regression", f"{_SDR} dimension_tests"),
    "SlicedInverseRegression": ("sir", f"{_SDR} dimension_tests"),
    "SlicedAverageVariance": ("save", f"{_SDR} dimension_tests"),
}
_AS_IN_FORMAT_1 = {
    f"{kind} classification": {"class_weight": None} for kind in ("lmdc", "tuned", "forward")
}
_RENAMED = {
    "model": "model_type_",
    "set_aside": "outliers_",
    "path": "dcor_path_",
    "functions": "components_",
    "components": "n_components_",
    "predictors": "n_pca_",
    "refined": "n_refined_",
}


def _pretreatment(record: Json) -> str:
    name = ("smoothing", "first derivative", "second derivative")[record["order"]]
    steps = ["SNV"] if record["snv"] else []
    if record["window"] > 1:
        steps.append(f"{name if record['degree'] else 'band mean'} ({record['window']} points)")
    return " + ".join(steps) or "none"


def _finding(name: str, fitted: Json) -> Json:
    match name:
        case "edf":
            return model_edf(fitted["model_"])
        case "samples":
            return fitted["model_"]["n_samples"]
        case "pretreatment":
            return _pretreatment(fitted["readout_"]["pretreatment"])
        case "mean":
            return fitted["basis_"]["center"]["items"]
        case "linearity" if test := fitted["linearity_"]:
            same = {key: test[key] for key in ("statistic", "pvalue", "basis", "exact")}
            return same | {"components": test["n_components"], "draws": test["n_bootstrap"]}
    value = fitted.get(_RENAMED.get(name, f"{name}_"))
    return decode(value).tolist() if isinstance(value, dict) and value["type"] == "array" else value


def _pipeline(value: Json) -> Converted:
    converted, recipes = node(PIPELINE), []
    for pair in value["options"]["steps"]:
        name, step = pair["items"] if isinstance(pair, dict) else pair
        part, part_recipe = _convert(step)
        converted["parts"].append(part | {"name": name})
        recipes += part_recipe
    if recipes and recipes[-1].heads:
        converted = joined(converted, *flatten(recipes))
    return converted, recipes


def _per_response(value: Json) -> Converted:
    converted = node(PER_RESPONSE, {"n_jobs": value["options"]["n_jobs"]})
    converted["template"] = _convert(value["options"]["estimator"])[0]
    models = [_convert(model) for model in value["fitted"].get("estimators_", ())]
    converted["parts"] = [part | {"name": str(k + 1)} for k, (part, _) in enumerate(models)]
    flat = [flatten(recipes) for _, recipes in models]
    if not flat or any(before for before, _ in flat):
        return converted, []
    whole = side_by_side([recipe for _, recipe in flat])
    return joined(converted, 0, whole), [whole]


def _own(value: Json) -> Converted:
    require(value["type"] in _TYPES, f"unknown type {value['type']!r:.40}")
    method, findings = _TYPES[value["type"]]
    converted = node(method, value["options"] | _AS_IN_FORMAT_1.get(method, {}))
    converted["output"] = value.get("output")
    if not value["fitted"]:
        return converted, []
    converted["findings"] = {name: _finding(name, value["fitted"]) for name in findings.split()}
    converted["recipe"] = RECIPE.write(recipe_of(value))
    return converted, [read_recipe(converted["recipe"])]


def _convert(value: Json) -> Converted:
    if value in (None, "passthrough"):
        return node(SKIPPED), []
    if value["type"] == "Pipeline":
        return _pipeline(value)
    return _per_response(value) if value["type"] == "MultiOutputRegressor" else _own(value)


def from_format_1(document: Json) -> Json:
    """The same model. What the command kept in its `context` joins the recipe."""
    sound = document["sha256"] == checksum(document["model"], document["context"])
    require(sound, "its content does not match its checksum")
    top, context = _convert(document["model"])[0], dict(document["context"]["items"])
    if context:
        recipe = read_recipe(top["recipe"])
        named = zip(recipe.heads, context["targets"], strict=True)
        recipe = replace(recipe, heads=tuple(replace(head, name=name) for head, name in named))
        if "limits" in context:
            recipe = replace(recipe, screen=with_limits(recipe.screen, context["limits"]))
        top["recipe"] = RECIPE.write(recipe)
    return assemble(upgraded(top)) | {"written_by": document["written_by"]}
