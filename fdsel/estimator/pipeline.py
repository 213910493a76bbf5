"""A scikit-learn pipeline that ends its fit in one recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import sklearn.pipeline
from sklearn.base import BaseEstimator
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils.metaestimators import available_if

from fdsel.curves.types import Data, Table, Target, Values
from fdsel.estimator.base import Estimator, adopt, require_fitted
from fdsel.numerics.arrays import Array
from fdsel.prediction import predict
from fdsel.prediction.compose import flatten, side_by_side
from fdsel.prediction.limits import watch_curves
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe


def leaves(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """The estimators that X passes through, in order."""
    if not isinstance(model, sklearn.pipeline.Pipeline):
        yield model
        return
    for _, step in model.steps:
        if step not in (None, "passthrough"):
            yield from leaves(step)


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


def _last_recipe(last: BaseEstimator, names: Sequence[str] | None) -> Recipe | None:
    if not isinstance(last, MultiOutputRegressor):
        return vars(last).get("recipe_") if isinstance(last, Estimator) else None
    parts = [whole_recipe(part) for part in getattr(last, "estimators_", ())]
    if not parts or None in parts:
        return None
    names = names or [str(k + 1) for k in range(len(parts))]
    return side_by_side([part for part in parts if part], names)


def flattened(model: BaseEstimator, names: Sequence[str] | None = None) -> Flattened | None:
    """A fitted predictor's steps, joined. None unless it ends in a predictor of fdsel's."""
    if isinstance(model, Pipeline) and (known := model.remembered()) is not None:
        return known
    *steps, last = [*leaves(model)] or [model]
    if (final := _last_recipe(last, names)) is None or not final.heads:
        return None
    recipes = [final]
    while steps and isinstance(steps[-1], Estimator):
        recipes.insert(0, steps.pop()._recipe)
    count, recipe = flatten(recipes)
    return Flattened([*leaves(model)][: len(steps) + count], recipe)


def whole_recipe(model: BaseEstimator) -> Recipe | None:
    """The one recipe from X to the prediction, if the fitted model has such."""
    found = flattened(model)
    return None if found is None or found.before else found.recipe


def _fits_of(model: BaseEstimator) -> list[object]:
    """Values that change whenever a step is replaced or fitted again."""
    return [
        vars(step).get("recipe_", vars(step).get("estimators_", step)) for step in leaves(model)
    ]


def _final_has(method: str) -> Any:
    def check(pipeline: "Pipeline") -> bool:
        last = [*leaves(pipeline)][-1]
        own = isinstance(last, MultiOutputRegressor) and method == "predict_table"
        return hasattr([*leaves(last.estimator)][-1] if own else last, method)

    return available_if(check)


class Pipeline(sklearn.pipeline.Pipeline):
    """scikit-learn's `Pipeline`, flattened after `fit` into one recipe.

    So it has `predict_table` and `channels_`, checks the raw spectra, and computes only the
    features that its model uses. Steps of other libraries run as usual, before the recipe.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> model = fdsel.make_pipeline(fdsel.Derivative(order=2), fdsel.LMDCRegressor())
        >>> model = model.fit(tecator.frame, tecator.table["fat"])
        >>> model.predict_table(0 * tecator.frame[:1])["flagged"].tolist()
        [True]
    """

    def remember(self, found: Flattened | None) -> None:
        """Use this flattened form for as long as the steps stay as they are."""
        self._flattened = (_fits_of(self), found)

    def remembered(self) -> Flattened | None:
        """That form, unless a step has changed since."""
        (fits, found), now = vars(self).get("_flattened", ((), None)), _fits_of(self)
        same = len(fits) == len(now) and all(a is b for a, b in zip(fits, now, strict=True))
        return found if same else None

    def fit(self, X: Data, y: "Target | None" = None, **params: Any) -> Self:
        """Fit each step, then join them and learn the checks of the raw spectra."""
        super().fit(X, y, **params)
        self.remember(None)
        names = [str(name) for name in getattr(y, "columns", ())]
        if (found := flattened(self, names)) is not None:
            inputs = read_inputs(found.recipe, found.prepare(X), "Pipeline").tables()
            self.remember(Flattened(found.before, watch_curves(found.recipe, inputs)))
        return self

    def _required(self) -> Flattened:
        if (found := flattened(self)) is None:
            require_fitted([*leaves(self)][-1], "n_features_in_")
            raise AttributeError("This pipeline does not end in a predictor of fdsel's.")
        return found

    @property
    def recipe_(self) -> Recipe:
        """The steps as one recipe, from the last step of another library on."""
        return self._required().recipe

    @property
    def channels_(self) -> Array:
        """The raw argvals that a prediction needs."""
        found = self._required()
        if found.before or found.recipe.channels is None:
            raise AttributeError("Only a pipeline of fdsel's steps on curves has channels_.")
        return found.recipe.channels

    @_final_has("predict")
    def predict(self, X: Data, **params: Any) -> Values:
        """The response, or the most probable class; for an image cube, a labelled image."""
        if params or (found := flattened(self)) is None:
            return super().predict(X, **params)
        return predict.predict(found.recipe, found.prepare(X), "Pipeline")

    @_final_has("predict_proba")
    def predict_proba(self, X: Data, **params: Any) -> Values:
        """The probability of each of `classes_`."""
        if params or (found := flattened(self)) is None:
            return super().predict_proba(X, **params)
        return predict.predict_proba(found.recipe, found.prepare(X), "Pipeline")

    @_final_has("predict_table")
    def predict_table(self, X: Data, *, level: float = 0.95) -> Table:
        """Predictions with their intervals and flags; for an image cube, a Dataset of images."""
        found = self._required()
        return predict.predict_table(found.recipe, found.prepare(X), level, "Pipeline")


def make_pipeline(*steps: BaseEstimator) -> Pipeline:
    """A `Pipeline` of these steps, named as scikit-learn's `make_pipeline` names them."""
    return Pipeline(sklearn.pipeline.make_pipeline(*steps).steps)


def name_responses(model: BaseEstimator, names: Sequence[str]) -> None:
    """Record in a fitted predictor's recipe what its responses are called."""
    if (found := flattened(model)) is None:
        return
    heads = zip(found.recipe.heads, names, strict=True)
    recipe = replace(found.recipe, heads=tuple(replace(head, name=name) for head, name in heads))
    if isinstance(model, Pipeline):
        model.remember(Flattened(found.before, recipe))
    elif isinstance(model, Estimator):
        adopt(model, recipe)
