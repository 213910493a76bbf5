"""A scikit-learn pipeline that ends its fit in one recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import sklearn.pipeline
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from fdsel.curves.convert import take_rows
from fdsel.curves.curve_response import stand_in
from fdsel.curves.matching import in_rows_of
from fdsel.curves.read import as_floats
from fdsel.curves.response import response_names, spelled_as
from fdsel.curves.types import Data, Table, Target, Values
from fdsel.estimator.base import Estimator, adopt, require_fitted
from fdsel.estimator.flattening import (
    Flattened,
    features_saw_y,
    flattened,
    leaves,
    predicts_curves,
    remember,
    telling_last_step,
)
from fdsel.estimator.predictors import BasePredictor, Equation
from fdsel.estimator.responses import PerResponse
from fdsel.estimator.routing import fit_with_groups
from fdsel.fitting.finish import watch_classes, watch_heavy
from fdsel.fitting.refits import with_refitted_intervals
from fdsel.numerics.arrays import Array, Indices, varies
from fdsel.numerics.threads import single_blas
from fdsel.outliers.rule import Outliers
from fdsel.prediction import predict
from fdsel.prediction.heads import Head
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.rows import adjusted_design, study_design
from fdsel.study.weights import drop_weightless, weigh, weighed_curves


def _passed(params: dict[str, Any], name: str) -> Any:
    """What was passed under `name` to the pipeline, or to one of its steps."""
    return next((x for key, x in params.items() if key.endswith(name)), None)


def _ends_in_own_predictor(model: BaseEstimator) -> bool:
    last = [model, *leaves(model)][-1]
    if isinstance(last, MultiOutputRegressor):
        return _ends_in_own_predictor(last.estimator)
    return isinstance(last, BasePredictor)


def _for_design(model: BaseEstimator, y: "Target | None") -> "Target | None":
    return stand_in(y) if predicts_curves(model, y) else y


def outliers_of(model: BaseEstimator) -> list[Outliers]:
    """For each response, the rows that a fitted predictor of fdsel's set aside."""
    last = [*leaves(model)][-1]
    if isinstance(last, MultiOutputRegressor):
        return [outliers for part in last.estimators_ for outliers in outliers_of(part)]
    parts = vars(last).get("estimators_", {"": last}).values()
    return [Outliers(part.outliers_, part.outlier_reasons_) for part in parts]


def renumber_outliers(model: BaseEstimator, rows: Indices) -> None:
    """Number the outliers of a model as in the X of which it was fitted on these `rows`."""
    for step in leaves(model):
        parts = vars(step).get("estimators_", ())
        if isinstance(step, MultiOutputRegressor | PerResponse):
            for part in parts.values() if isinstance(parts, dict) else parts:
                renumber_outliers(part, rows)
        if isinstance(step, BasePredictor):
            step.outliers_ = rows[step.outliers_]


def _final_has(method: str) -> Any:
    return available_if(lambda pipeline: hasattr([*leaves(pipeline)][-1], method))


class Pipeline(Equation, sklearn.pipeline.Pipeline):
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

    steps: list[tuple[str, BaseEstimator]]

    def _design(self, X: Data, y: "Target | None", groups: Labels) -> Labels:
        """Found once, as later steps see little of X; but not where another library's is first."""
        y = _for_design(self, y)
        if (
            y is None
            or is_outlier_detector(self)
            or len(np.atleast_1d(np.asarray(y))) < 2  # the last step knows best how to refuse that
            or isinstance(groups, StudyDesign)
            or not isinstance(next(leaves(self), None), Estimator)
        ):
            return groups
        return study_design(X, pd.Categorical(np.ravel(y)) if is_classifier(self) else y, groups)

    def _fit_steps(
        self, X: Data, y: "Target | None", design: Labels, weights: Array | None
    ) -> None:
        plain = sklearn.pipeline.Pipeline(self.steps, memory=self.memory, verbose=self.verbose)
        with telling_last_step(plain):
            self.steps = fit_with_groups(plain, X, y, design, weights).steps

    def _refit(self, X: Data, y: Array, design: StudyDesign) -> Self:
        """A copy that can only predict: it gets no intervals or checks of its own."""
        (copy := clone(self))._fit_steps(X, y, design, None)
        return copy

    def _weighed(
        self, X: Data, y: "Target | None", groups: Labels, sample_weight: ArrayLike | None
    ) -> tuple[Data, "Target | None", Labels, Array | None]:
        """The rows of any weight and their design; and the weights, where no design holds them."""
        if y is None and sample_weight is not None:
            X, _, weights = weighed_curves(X, None, None, sample_weight)
            return X, None, None, None if weights is None else weights / weights.mean()
        (X, y, groups, kept), weights = drop_weightless(X, y, groups, sample_weight)
        given = kept is not None or isinstance(groups, StudyDesign)
        if weights is not None and (varies(weights) or given):
            groups = weigh(X, _for_design(self, y), groups, weights, classes=is_classifier(self))[2]
            groups = (
                replace(cast(StudyDesign, groups), row_numbers=kept) if kept is not None else groups
            )
        return X, y, self._design(X, y, groups), None

    def _adjusted(self, X: Data, y: Target, groups: Labels, adjust: Data) -> StudyDesign:
        """The design carries the covariates to the selector, and into every refit."""
        if not any(has_fit_parameter(step, "adjust") for step in leaves(self)):
            raise TypeError("No step of this pipeline takes adjust. Add an LMDCSelector.")
        y = pd.Categorical(np.ravel(y)) if is_classifier(self) else y
        return adjusted_design(X, y, groups, adjust)

    def fit(
        self,
        X: Data,
        y: "Target | None" = None,
        *,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Fit each step, then join them and learn the checks of the raw spectra.

        `groups`, `sample_weight` and a selector's `adjust` reach every step that takes them, with
        metadata routing on or off.
        """
        y, sample_weight = in_rows_of(X, y=y, sample_weight=sample_weight)
        if "foreign" in params:
            params[f"{self.steps[-1][0]}__foreign"] = params.pop("foreign")
        if params.keys() <= {"groups", "adjust"}:
            if params.get("adjust") is not None and y is not None:
                params["groups"] = self._adjusted(X, y, params.get("groups"), params["adjust"])
            X, y, design, weights = self._weighed(X, y, params.get("groups"), sample_weight)
            self._fit_steps(X, y, design, weights)
        else:
            params |= {} if sample_weight is None else {"sample_weight": sample_weight}
            with telling_last_step(self):
                super().fit(X, y, **params)
            given, sample_weight = (_passed(params, name) for name in ("groups", "sample_weight"))
            X, y, design, kept = weigh(X, y, given, sample_weight, classes=is_classifier(self))
            if kept is not None:  # the steps were given every row
                design = replace(cast(StudyDesign, design), row_numbers=kept)
        remember(self, None)
        if not _ends_in_own_predictor(self):
            return self
        if (flat := flattened(self, response_names(y, 0))) is None:
            return self
        if flat.recipe.identity is not None:  # it keeps the checks of its last step
            return self
        inputs = read_inputs(flat.recipe, prepared := flat.prepare(X), "Pipeline").tables()
        if not isinstance(design, StudyDesign):
            design = study_design(prepared, np.asarray(_for_design(self, y)), design)
        if len(aside := np.concatenate([outliers.rows for outliers in outliers_of(self)])):
            numbers = np.arange(len(design)) if design.row_numbers is None else design.row_numbers
            kept = np.flatnonzero(~np.isin(numbers, aside))
            X, y, design = take_rows(X, kept), take_rows(y, kept), design.take(kept)
            inputs = [table[kept] for table in inputs]
        with single_blas():
            recipe = watch_heavy(flat.recipe, inputs, design)
            if (classes := recipe.classes) is not None:
                codes = pd.Index(classes).get_indexer(pd.Index(np.ravel(spelled_as(y, classes))))
                recipe = watch_classes(recipe, inputs, codes, design)
        if recipe.numbers and features_saw_y(self):
            recipe = with_refitted_intervals(recipe, inputs, self._refit, X, as_floats(y), design)
        remember(self, Flattened(flat.before, recipe))
        return self

    @available_if(lambda self: hasattr(super(), "fit_transform"))
    def fit_transform(self, X: Data, y: "Target | None" = None, **params: Any) -> Data:
        """Fit, and give what the last step makes of X."""
        if _ends_in_own_predictor(self):
            return self.fit(X, y, **params).transform(X)
        return super().fit_transform(X, y, **params)

    def _required(self) -> Flattened:
        if (flat := flattened(self)) is None:
            require_fitted([*leaves(self)][-1], "n_features_in_")
            raise AttributeError("This pipeline does not end in a predictor of fdsel's.")
        return flat

    @property
    def recipe_(self) -> Recipe:
        """The steps as one recipe, from the last step of another library on."""
        return self._required().recipe

    @property
    def _recipe(self) -> Recipe:
        return self.recipe_

    def equation(self) -> str:
        """A linear model from the raw values to the prediction, as lines of plain Python."""
        if before := self._required().before:
            raise ValueError(
                f"The pipeline's {type(before[-1]).__name__} cannot be written as an equation. "
                "The last step's equation() starts from what that step is given."
            )
        return super().equation()

    @property
    def channels_(self) -> Array:
        """The raw argvals that a prediction needs."""
        flat = self._required()
        if flat.before or flat.recipe.channels is None:
            raise AttributeError("Only a pipeline of fdsel's steps on curves has channels_.")
        return flat.recipe.channels

    @_final_has("predict")
    def predict(self, X: Data, **params: Any) -> Values:
        """The response, or the class; for an image cube, a labelled image."""
        if params or (flat := flattened(self)) is None:
            return super().predict(X, **params)
        return predict.predict(flat.recipe, flat.prepare(X), "Pipeline")

    @_final_has("predict_proba")
    def predict_proba(self, X: Data, **params: Any) -> Values:
        """The probability of each of `classes_`."""
        if params or (flat := flattened(self)) is None:
            return super().predict_proba(X, **params)
        return predict.predict_proba(flat.recipe, flat.prepare(X), "Pipeline")

    @_final_has("predict_band")
    def predict_band(
        self, X: Data, *, level: float = 0.95, simultaneous: bool = True
    ) -> tuple[Values, Values]:
        """Where the response is a curve: the lower and the upper edge of its prediction band."""
        flat = self._required()
        return predict.predict_band(flat.recipe, flat.prepare(X), level, simultaneous, "Pipeline")

    @available_if(_ends_in_own_predictor)
    def predict_table(self, X: Data, *, level: float = 0.95, unknown: str | None = None) -> Table:
        """Predictions with their intervals and flags; for an image cube, a Dataset of images."""
        flat = self._required()
        return predict.predict_table(
            flat.recipe, flat.prepare(X), level, "Pipeline", unknown=unknown
        )


def make_pipeline(*steps: BaseEstimator) -> Pipeline:
    """A `Pipeline` of these steps, named as scikit-learn's `make_pipeline` names them."""
    return Pipeline(sklearn.pipeline.make_pipeline(*steps).steps)


def change_heads(model: BaseEstimator, heads: Sequence[Head]) -> None:
    """Put these heads in the recipe of a fitted predictor."""
    if (whole := flattened(model)) is None:
        return
    recipe = replace(whole.recipe, heads=tuple(heads))
    if not isinstance(model, Estimator):
        return remember(model, Flattened(whole.before, recipe))
    adopt(model, recipe)
    if isinstance(model, PerResponse) and recipe.several:
        model.hold(list(model.estimators_.values()))


def name_responses(model: BaseEstimator, names: Sequence[str]) -> None:
    """Record in a fitted predictor's recipe what its responses are called."""
    if (whole := flattened(model)) is not None:
        pairs = zip(whole.recipe.heads, names, strict=True)
        change_heads(model, [replace(head, name=name) for head, name in pairs])
