"""The methods of every predictor. Each hands its recipe to `fdsel.prediction`."""

from sklearn.base import ClassifierMixin, RegressorMixin

from fdsel.curves.types import Data, Table, Values
from fdsel.numerics.arrays import Array
from fdsel.prediction import predict
from fdsel.prediction.recipe import Recipe


class Predicts:
    """For an estimator with a `_recipe`."""

    @property
    def _recipe(self) -> Recipe:
        return super()._recipe  # type: ignore[misc]

    @property
    def channels_(self) -> Array:
        """The raw argvals that a prediction needs."""
        if (channels := self._recipe.channels) is None:
            raise AttributeError("Only a model on one set of curves has channels_.")
        return channels

    def predict(self, X: Data) -> Values:
        """The response, or the most probable class; for an image cube, a labelled image.

        Curves may hold just `channels_`, or lie on a wider or finer axis that covers them.
        """
        return predict.predict(self._recipe, X, type(self).__name__)

    def predict_table(self, X: Data, *, level: float = 0.95) -> Table:
        """Predictions with their intervals and flags; for an image cube, a Dataset of images.

        Returns:
            `prediction`, `lower` and `upper`;
            each check that suits the model, as a multiple of its limit; its flags; and
            `flagged`, for any of them.
        """
        return predict.predict_table(self._recipe, X, level, type(self).__name__)


class Regressor(RegressorMixin, Predicts):
    """Predicts a number."""


class Classifier(ClassifierMixin, Predicts):
    """Predicts a class."""

    classes_: Array

    def predict_table(self, X: Data, *, level: float = 0.95, unknown: str | None = None) -> Table:
        """The most probable class with its `probability`, the checks and their flags.

        With `unknown`, such as "none of these", that label is predicted for a sample which is far
        from every class, or whose spectrum is unusual.
        """
        return predict.predict_table(self._recipe, X, level, type(self).__name__, unknown=unknown)

    def predict_proba(self, X: Data) -> Values:
        """The probability of each of `classes_`."""
        return predict.predict_proba(self._recipe, X, type(self).__name__)
