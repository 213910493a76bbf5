"""A fitted model of several steps or responses, as one recipe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from inspect import signature

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fdsel.curves.curve_response import is_curve, is_functional
from fdsel.curves.types import Data
from fdsel.estimator.base import Estimator
from fdsel.estimator.nested import nested_estimators
from fdsel.prediction.compose import flatten
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.several import side_by_side
from fdsel.prediction.validated import Validated


def leaves(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """The estimators that X passes through, in order."""
    if not isinstance(model, Pipeline):
        yield model
        return
    for _, step in model.steps:
        if step not in (None, "passthrough"):
            yield from leaves(step)


@contextmanager
def telling_last_step(pipeline: Pipeline) -> Iterator[None]:
    """While it is fitted, the last step knows the `earlier_steps`, and need not repeat them."""
    *earlier, last = [*leaves(pipeline)] or [None]
    if not isinstance(last, Estimator) or last.earlier_steps:  # an outer pipeline has told it
        yield
        return
    last.earlier_steps = tuple(earlier)
    try:
        yield
    finally:
        del last.earlier_steps


def predicts_curves(model: BaseEstimator, y: object) -> bool:
    """Whether the model takes y for a curve. To most, labelled columns are several responses."""
    last = [model, *leaves(model)][-1]
    return is_functional(y) or (is_curve(y) and hasattr(last, "predict_band"))


def _learns_from_y(step: BaseEstimator) -> bool:
    """Not every such step says so in its tags: scikit-learn's selectors do not."""
    if get_tags(step).target_tags.required or isinstance(step, SelectorMixin):
        return True
    if isinstance(step, Estimator):
        return getattr(step, "basis", None) == "pls"
    y = signature(step.fit).parameters.get("y") if hasattr(step, "fit") else None
    return y is not None and y.default is y.empty


def features_saw_y(model: BaseEstimator) -> bool:
    """Whether any step before the last learns from y, which makes that one's errors too small."""
    *steps, last = leaves(model)
    if isinstance(last, MultiOutputRegressor) and features_saw_y(last.estimator):
        return True
    return any(map(_learns_from_y, nested_estimators(steps)))


@dataclass(frozen=True)
class Flattened:
    """A `recipe`, and the steps that must run `before` it, as they cannot be part of it."""

    before: list[BaseEstimator]
    recipe: Recipe

    def prepare(self, X: Data) -> Data:
        """X as the recipe takes it."""
        for step in self.before:
            X = step.transform(X)
        return X


def _fits_of(model: BaseEstimator) -> list[object]:
    """Values that change whenever a step is replaced or fitted again."""
    return [
        vars(step).get("recipe_", vars(step).get("estimators_", step)) for step in leaves(model)
    ]


def remember(pipeline: Pipeline, flat: Flattened | None) -> None:
    """Make this the pipeline's flattened form, for as long as its steps stay as they are."""
    pipeline._flattened = (_fits_of(pipeline), flat)


def _remembered(model: BaseEstimator) -> Flattened | None:
    fits, flat = getattr(model, "_flattened", ((), None))
    if flat is None:
        return None
    return flat if [*map(id, fits)] == [*map(id, _fits_of(model))] else None


def _last_recipe(last: BaseEstimator, names: Sequence[str]) -> Recipe | None:
    if not isinstance(last, MultiOutputRegressor):
        return vars(last).get("recipe_") if isinstance(last, Estimator) else None
    parts = [whole_recipe(part) for part in getattr(last, "estimators_", ())]
    if not parts or None in parts:
        return None
    return side_by_side([part for part in parts if part], names)


def flattened(model: BaseEstimator, names: Sequence[str] = ()) -> Flattened | None:
    """A fitted predictor's steps, joined. None unless it ends in a predictor of fdsel's.

    The last step's own errors are dropped where earlier steps have learnt from y.
    """
    if (known := _remembered(model)) is not None:
        return known
    *steps, last = [*leaves(model)] or [model]
    if (final := _last_recipe(last, names)) is None or not final.heads:
        return None
    if final.with_intervals and features_saw_y(model):
        final = replace(final, heads=tuple(replace(x, validated=Validated()) for x in final.heads))
    recipes = [final]
    while steps and isinstance(steps[-1], Estimator):
        recipes.insert(0, steps.pop()._recipe)
    count, recipe = flatten(recipes)
    return Flattened([*leaves(model)][: len(steps) + count], recipe)


def whole_recipe(model: BaseEstimator) -> Recipe | None:
    """The one recipe from X to the prediction, if the fitted model has such."""
    flat = flattened(model)
    return None if flat is None or flat.before else flat.recipe
