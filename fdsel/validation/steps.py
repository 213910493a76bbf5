"""Finding a step inside a fitted pipeline or search."""

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from fdsel.estimator.flattening import whole_recipe
from fdsel.estimator.pipeline import Pipeline as JoinedPipeline
from fdsel.study.rows import Predictors


def find_step(
    model: BaseEstimator, attribute: str, X: Predictors = None
) -> tuple[BaseEstimator, Predictors]:
    """The last step of a fitted model that has `attribute`, or None; and X as that step sees it."""
    model = getattr(model, "best_estimator_", model)
    # Only the joined steps know what was filled, and so how wide an interval must be.
    if X is not None and isinstance(model, Pipeline) and (whole := whole_recipe(model)):
        joined = model if isinstance(model, JoinedPipeline) else JoinedPipeline(model.steps)
        if whole.layout.fills and hasattr(joined, attribute):
            return joined, X
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    for k in reversed(range(len(steps))):
        if hasattr(steps[k], attribute):
            return steps[k], model[:k].transform(X) if k and X is not None else X
    return None, X


def point_step(model: BaseEstimator) -> BaseEstimator:
    """The step of a fitted model that chose points, or None."""
    return find_step(model, "points_")[0]
