"""The method that a fitted model stores, ready to be fitted again."""

from typing import Any

from sklearn.base import BaseEstimator, clone

from fdsel.calibration.whole_spectrum import ENSEMBLE
from fdsel.estimator.flattening import leaves
from fdsel.maintenance.batch import unpack
from fdsel.maintenance.transferred import Transferred


def _pins(step: Any) -> dict[str, Any]:
    """The options with which a fitted step would read what it reads now."""
    options = step.get_params(deep=False)
    if "force" in options:
        return {"force": list(step.selected_), "max_covariates": len(step.selected_)}
    if "points" not in options or ENSEMBLE in getattr(step, "model_type_", ""):
        raise ValueError(
            f"This {type(step).__name__} has no points of its own to keep. Leave out "
            "keep_points=True (--keep-points)."
        )
    if (bands := getattr(step, "bands_", None)) is not None:
        filters = zip(bands["center"].tolist(), bands["width"].tolist(), strict=True)
        names = bands.get("name", [""] * len(bands))
        include = [name or band for name, band in zip(names, filters, strict=True)]
        return {"include": include, "max_points": len(include)}
    if parts := getattr(step, "estimators_", None):
        each = {name: _pins(part) for name, part in parts.items()}
        return {key: {x: each[x][key] for x in each} for key in next(iter(each.values()))}
    pretreatment = {"pretreatment": step.pretreatment_} if "pretreatment" in options else {}
    return {"points": step.points_.tolist()} | pretreatment


def stored_method(model: BaseEstimator, keep_points: bool) -> BaseEstimator:
    """An unfitted copy; with `keep_points`, one that is tied to the points or filters in use."""
    *earlier, last = leaves(model)
    if isinstance(last, Transferred):
        raise ValueError(
            "A transferred model holds no method to fit again. Update the model that it came "
            "from, with this instrument's samples as the new ones."
        )
    if unpack(model).recipe.identity is not None:
        raise ValueError(
            "An identity model has no error by which to compare. Fit it again on all the samples."
        )
    method = clone(model)
    if keep_points:
        if chooser := next((step for step in earlier if hasattr(step, "points_")), None):
            raise ValueError(
                f"The points come from the pipeline's {type(chooser).__name__}, which would choose "
                "anew. Give its points_ to the last step as points=, or leave out keep_points."
            )
        [*leaves(method)][-1].set_params(**_pins(last))
    return method
