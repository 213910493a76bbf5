"""What `LMDCRegressor` and `LMDCClassifier` share."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.types import CurvesLike, Model
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.estimator.predictors import BasePredictor
from fdsel.lmdc.method import INFERENCE_ROWS
from fdsel.prediction.effects import effect_table
from fdsel.prediction.reading import read_inputs

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper


class StepwiseModel(PointEstimator, BasePredictor):
    """Peaks, then a stepwise linear or additive model on them."""

    points: ArrayLike | None
    model: Model | str
    alpha: float
    edf_: float | None
    steps_: pd.DataFrame
    threshold_: float
    n_basis: int
    model_type_: str

    def _check_model(self, names: tuple[str, ...]) -> None:
        check_count("n_basis", self.n_basis, 3)
        if isinstance(self.model, str) or not hasattr(self.model, "fit"):
            check_choice("model", self.model, names)

    def partial_effect(self, X: CurvesLike, term: float, *, level: float = 0.95) -> pd.DataFrame:
        """The `effect` of the kept point nearest to `term` over its range in X, with its band.

        It is on the scale of the link. Past two classes there is a column per class and no band.
        """
        recipe = self._recipe
        points = recipe.matrix(read_inputs(recipe, X, type(self).__name__).tables())
        if self.model_type_ not in ("lm", "gam") or not points.shape[1]:
            raise ValueError("Partial effects need model='lm' or 'gam', and at least one point.")
        k = int(np.abs(self.points_ - term).argmin())
        return effect_table(recipe.heads[0], points[:, k : k + 1], slice(k, k + 1), level)

    def _verdict(self) -> list[str]:
        return []

    def summary(self) -> str:
        """The peaks, what became of each, and the model, in words."""
        require_fitted(self)
        points = ", ".join(map(format_point, self.points_)) or "none"
        count = len(self.steps_)
        peaks = f"Significant peaks: {count} (distance correlation >= {self.threshold_:.3g})"
        lines = [
            f"Points given: {count}" if self.points is not None else peaks,
            *self._verdict(),
            f"Model: {self.model_type_}"
            + ("" if self.edf_ is None else f", {self.edf_:.1f} effective degrees of freedom"),
            f"Points kept ({len(self.points_)}): {points}",
            *self._outlier_lines(),
        ]
        if len(self.steps_):
            table = self.steps_[["point", "dcor", "pvalue", "term_pvalue", "edf", "reason"]]
            table = table if self.points is None else table.drop(columns="pvalue")
            table = table.assign(point=table["point"].map(format_point))
            lines += ["", table.to_string(index=False, float_format="{:.3g}".format)]
        return "\n".join(lines)

    def inference(self) -> "ResultsWrapper":
        """The final linear model refitted by statsmodels; print its `summary()`.

        The points were chosen on the same data, so these p-values are too small. Replicates are
        averaged, and statsmodels takes weights for precisions. Not kept in a saved model, as it
        needs the training data.
        """
        import statsmodels.api as sm

        require_fitted(self)
        if (training := getattr(self, "_training", None)) is None:
            raise ValueError(
                f"inference() needs a linear model fitted in this process on at most "
                f"{INFERENCE_ROWS} samples; this one is {self.model_type_!r}. "
                "Fit with model='lm', or read steps_."
            )
        points, y, weights = training[:, :-2], pd.Series(training[:, -2], name="y"), training[:, -1]
        weighted = bool(np.ptp(weights))
        design = pd.DataFrame(points, columns=[format_point(point) for point in self.points_])
        design.insert(0, "const", 1.0)
        if not hasattr(self, "classes_"):
            return (sm.WLS(y, design, weights) if weighted else sm.OLS(y, design)).fit(method="qr")
        if (self.recipe_.mean(points).argmax(axis=1) == y).all():
            raise ValueError(
                "The classes separate perfectly, so unpenalised estimates and their standard "
                "errors do not exist. Read the likelihood ratio tests in steps_."
            )
        if len(self.classes_) == 2:
            return sm.GLM(y, design, family=sm.families.Binomial(), var_weights=weights).fit()
        if weighted:
            raise ValueError(
                "statsmodels has no weighted multinomial model. Read the tests in steps_."
            )
        return sm.MNLogit(y, design).fit(disp=False)
