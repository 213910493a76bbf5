"""An estimator is its options, and after `fit` a recipe."""

from collections.abc import Hashable
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fdsel.prediction.recipe import Recipe


def require_fitted(estimator: object, attribute: str = "recipe_") -> None:
    """Refuse an estimator that has not been fitted."""
    if not hasattr(estimator, attribute):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


class Estimator(BaseEstimator):
    """`fit` reads X, learns, and hands a `Recipe` to `adopt`. All later calls use that alone."""

    recipe_: Recipe
    n_features_in_: int
    _supervised = True
    __metadata_request__fit: ClassVar = {"groups": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._supervised
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "recipe_")

    @property
    def _recipe(self) -> Recipe:
        require_fitted(self)
        return self.recipe_


def adopt(estimator: Estimator, recipe: Recipe) -> None:
    """End a fit, or a load: set `recipe_` and what scikit-learn expects to find beside it."""
    own: dict[str, object] = estimator.__dict__
    names = recipe.layout.names
    labels: tuple[Hashable, ...] | list[str] | None = names
    own |= {"recipe_": recipe, "n_features_in_": len(names or ())}
    if names is None and (layout := recipe.layout.items[0].fitted) is not None:
        own |= {"layout_": layout, "n_features_in_": len(layout.axis)}
        labels = layout.names
    elif names is not None:
        own["names_in_"] = list(names)
    own.pop("feature_names_in_", None)
    if recipe.layout.named and labels and all(isinstance(label, str) for label in labels):
        own["feature_names_in_"] = np.array(labels, dtype=object)
    if recipe.classes is not None:
        own["classes_"] = recipe.classes
