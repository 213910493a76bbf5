"""An estimator is its options, and after `fit` a recipe."""

from collections.abc import Hashable
from dataclasses import fields
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fdsel.curves.layout import Layout
from fdsel.curves.types import CurvesLike, Groups, Target
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.read_curves import ResponseReader, read_curve_set
from fdsel.numerics.arrays import Array
from fdsel.prediction.recipe import Recipe

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")


def require_fitted(estimator: object, attribute: str = "recipe_") -> None:
    """Refuse an estimator that has not been fitted."""
    if not hasattr(estimator, attribute):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


class Estimator(BaseEstimator):
    """`fit` reads X, learns, and hands a `Recipe` to `adopt`. All later calls use that alone."""

    recipe_: Recipe
    n_features_in_: int
    layout_: Layout
    names_in_: list[Hashable]
    feature_names_in_: Array
    classes_: Array
    earlier_steps: tuple[BaseEstimator, ...] = ()  # those of its pipeline, while that fits it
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

    def _read_curves(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups,
        sample_weight: ArrayLike | None,
        read_response: ResponseReader,
        least: int,
        *,
        strict: bool = True,
        chunked: bool = False,
    ) -> CalibrationSet:
        """`read_curve_set`, on the estimator's `argvals` and without the ranges it excludes."""
        return read_curve_set(
            X,
            y,
            groups,
            sample_weight,
            read_response,
            least=least,
            owner=type(self).__name__,
            argvals=getattr(self, "argvals", None),
            exclude=getattr(self, "exclude", None),
            ranges=getattr(self, "ranges", None),
            strict=strict,
            chunked=chunked,
        )


def forget(estimator: BaseEstimator) -> None:
    """Delete the attributes of an earlier fit."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def options_of(estimator: BaseEstimator, kind: type[Options]) -> Options:
    """The estimator's parameters as the dataclass `kind`, which a method's function takes."""
    names = (field.name for field in fields(kind) if hasattr(estimator, field.name))
    return kind(**{name: getattr(estimator, name) for name in names})


def adopt(estimator: Estimator, recipe: Recipe) -> None:
    """End a fit, or a load: set `recipe_` and what scikit-learn expects to find beside it."""
    names = recipe.layout.names
    labels: tuple[Hashable, ...] | list[str] | None = names
    estimator.recipe_, estimator.n_features_in_ = recipe, len(names or ())
    if names is None and (layout := recipe.layout.items[0].fitted) is not None:
        estimator.layout_, estimator.n_features_in_ = layout, len(layout.axis)
        labels = layout.names
    elif names is not None:
        estimator.names_in_ = list(names)
    if recipe.layout.named and labels and all(isinstance(label, str) for label in labels):
        estimator.feature_names_in_ = np.array(labels, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_
    if recipe.classes is not None:
        estimator.classes_ = recipe.classes
