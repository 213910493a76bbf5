"""The methods of every predictor. Each hands its recipe to `fdsel.prediction`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin

from fdsel.curves.curve_response import curve_r2, on_axis
from fdsel.curves.labels import format_position
from fdsel.curves.matching import in_rows_of
from fdsel.curves.response import spelled_as
from fdsel.curves.types import Data, Table, Target, Values
from fdsel.estimator.base import Estimator, adopt, forget
from fdsel.fitting.finish import finish
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.outliers.rule import describe
from fdsel.prediction import predict
from fdsel.prediction.equation import NOT_LINEAR, as_text, coefficients
from fdsel.prediction.recipe import Recipe


class Equation:
    """The coefficients of a model with a `_recipe`. Only a linear head has them."""

    @property
    def _recipe(self) -> Recipe:
        return super()._recipe  # type: ignore[misc]

    def _line(self) -> tuple[Array, Array | float]:
        if (line := coefficients(self._recipe)) is None:
            raise AttributeError(f"It has no coef_ or intercept_. {NOT_LINEAR}")
        return line

    @property
    def coef_(self) -> Array:
        """The slopes of a linear model on the features from `transform`.

        `features @ coef_.T + intercept_` is the prediction, before any root, logarithm or sum
        to a whole that `equation` shows. For classes it gives the scores that decide: the logits
        plus the logarithms of any class weights; for two classes, the second's less the first's.
        """
        return self._line()[0]

    @property
    def intercept_(self) -> Array | float:
        """The constant that goes with `coef_`."""
        return self._line()[1]

    def equation(self) -> str:
        """A linear model from the raw values to the prediction, as lines of plain Python."""
        return as_text(self._recipe)


class BasePredictor(TransformerMixin, Equation, Estimator):
    """The base of every predictor. Its `fit` reads X, calls a method, and adopts the `Fit`."""

    robust: bool
    outliers_: Array
    outlier_reasons_: list[str]

    def _adopt(self, fit: Fit) -> Self:
        with single_blas():
            recipe = finish(fit)
        forget(self)
        adopt(self, recipe)
        self.outliers_, self.outlier_reasons_ = fit.data.reported(fit.data.outliers)
        for name, finding in fit.findings.items():
            setattr(self, name, finding)
        return self

    def _outlier_lines(self) -> list[str]:
        """For a summary."""
        if not len(self.outliers_):
            return []
        return [f"Rows set aside: {describe(self.outliers_.tolist(), self.outlier_reasons_)}"]

    @property
    def channels_(self) -> Array:
        """The raw argvals that a prediction needs."""
        if (channels := self._recipe.channels) is None:
            raise AttributeError("Only a model on one set of curves has channels_.")
        return channels

    def predict(self, X: Data) -> Values:
        """The response, or the class; for an image cube, a labelled image.

        Curves may hold just `channels_`, or lie on a wider or finer axis that covers them.
        """
        return predict.predict(self._recipe, X, type(self).__name__)

    def transform(self, X: Data) -> Values:
        """The features that the model reads, such as the pretreated values at `points_`."""
        return predict.transform(self._recipe, X, type(self).__name__)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The points, as text; or the covariates, with a number for each score of a curve."""
        recipe, names = self._recipe, []
        if hasattr(self, "estimators_") and recipe.layout.items[0].optics is None:
            by_response = {
                name: part.get_feature_names_out() for name, part in self.estimators_.items()
            }
            return np.array(
                [f"{name}_{x}" for name, labels in by_response.items() for x in labels], object
            )
        if hasattr(self, "points_") and len(recipe.features) == 1:
            return np.array([format_position(point) for point in self.points_], object)
        if not recipe.layout.table:
            return np.array([f"score_{k + 1}" for k in range(recipe.edges[-1])], object)
        for part, width in zip(recipe.features, np.diff(recipe.edges), strict=True):
            item = recipe.layout.items[part.input]
            if item.layout is None:
                names.append(str(item.name))
            else:
                names += [f"{item.name}_{k + 1}" for k in range(width)]
        return np.array(names, object)

    def predict_table(self, X: Data, *, level: float = 0.95) -> Table:
        """Predictions with their intervals and flags; for an image cube, a Dataset of images.

        Returns:
            `prediction`, `lower` and `upper`;
            each check that suits the model, as a multiple of its limit; its flags; and
            `flagged`, for any of them. A row with NaN or inf keeps its place, and has the flag
            `missing_values`.
        """
        return predict.predict_table(self._recipe, X, level, type(self).__name__)


class Regressor(RegressorMixin, BasePredictor):
    """Predicts a number."""

    def score(self, X: Data, y: Target, sample_weight: ArrayLike | None = None) -> float:
        """R², for curves over all their points. A labelled y goes by the names of X's rows."""
        y, sample_weight = in_rows_of(X, y=y, sample_weight=sample_weight)
        if (head := self._recipe.curve) is None:
            return super().score(X, y, sample_weight)
        truth, predicted = (on_axis(x, head.layout) for x in (y, self.predict(X)))
        return curve_r2(truth, predicted, sample_weight)


class Classifier(ClassifierMixin, BasePredictor):
    """Predicts a class."""

    def score(self, X: Data, y: Target, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. A labelled y goes by the names of the rows of X."""
        y, sample_weight = in_rows_of(X, y=y, sample_weight=sample_weight)
        return super().score(X, spelled_as(y, self._recipe.classes), sample_weight)

    def predict_table(self, X: Data, *, level: float = 0.95, unknown: str | None = None) -> Table:
        """The predicted class with its `probability`, the checks and their flags.

        With `unknown`, such as "none of these", that label is predicted for a sample which is far
        from every class, or whose spectrum is unusual.
        """
        return predict.predict_table(self._recipe, X, level, type(self).__name__, unknown=unknown)

    def predict_proba(self, X: Data) -> Values:
        """The probability of each of `classes_` at their shares in y, whatever `class_weight`."""
        return predict.predict_proba(self._recipe, X, type(self).__name__)
