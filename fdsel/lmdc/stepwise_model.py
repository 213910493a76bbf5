"""What `LMDCRegressor` and `LMDCClassifier` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.additive.growth import Growth
from fdsel.additive.heads import additive_head
from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.ranges import allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import Response
from fdsel.curves.types import CurvesLike, Groups, Model, Target
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.estimator.predictors import Predicts
from fdsel.lmdc.selection import Peaks
from fdsel.lmdc.stepwise import term_builder, walk_points
from fdsel.numerics.arrays import Array
from fdsel.outliers.rule import NO_OUTLIERS, Outliers, set_aside
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.effects import effect_table
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.reading import read_inputs
from fdsel.study.design import StudyDesign
from fdsel.study.samples import Samples, take_samples, weighted_rows

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper

_INFERENCE_ROWS = 20_000


def _null_model(
    response: Response, study: StudyDesign | None = None, weights: Array | None = None
) -> Growth:
    """The smoothness is chosen by GCV for a number, as published, and by REML for classes."""
    if response.classes is None:
        return Growth.null(response, "gaussian", reml=False, study=study, weights=weights)
    return Growth.null(response, "classes", reml=True, study=study, weights=weights)


class StepwiseModel(Predicts, PointEstimator):
    """Peaks, then a stepwise linear or additive model on them."""

    model: Model | str
    alpha: float
    edf_: float | None
    stepwise: bool
    n_basis: int
    model_type_: str

    def _check_model(self, names: tuple[str, ...]) -> None:
        check_count("n_basis", self.n_basis, 3)
        if isinstance(self.model, str) or not hasattr(self.model, "fit"):
            check_choice("model", self.model, names)

    def _read(
        self,
        given: tuple[CurvesLike, Target, Groups, ArrayLike | None],
        read_response: Callable[[ArrayLike, int], Response],
        least: int,
    ) -> tuple[Curves, Response, Samples[Array], Outliers]:
        """The rows to fit of what was `given` to `fit`, their samples, and the rows set aside."""
        curves, response, scans, rows = weighted_rows(
            self._training_curves, read_response, given, least
        )
        outliers = NO_OUTLIERS
        if self.robust:
            allowed = allowed_points(curves.axis, self.exclude)
            read = curves.values if allowed.all() else curves.values[:, allowed]
            kept, outliers = set_aside([read], [], response, scans, rows, least)
            if len(kept) < len(rows):
                curves = Curves(curves.values[kept], curves.layout)
                response, scans = response.take(kept), scans.take(kept)
        self.outliers_, self.outlier_reasons_ = outliers
        samples = take_samples(curves.values, response, scans, least, type(self).__name__)
        return curves, response, samples, outliers

    def _walk(
        self, points: Array, samples: Samples[Array], smooth: bool, *, rough: bool = False
    ) -> tuple[Growth, pd.DataFrame]:
        null = _null_model(samples.response, study=samples.design)
        build = term_builder(smooth, self.n_basis)
        return walk_points(null, points, build, self.alpha if self.stepwise else None, rough=rough)

    def _additive_head(
        self,
        growth: Growth,
        points: Array,
        observed: Response,
        samples: Samples[Array],
        class_weight: ClassWeight = None,
    ) -> tuple[Head, HeldOut | Interval | None]:
        """Where the walk saw the means of replicates, its `points` are refitted on every row."""
        if samples.averaged is not None:
            build = term_builder(self.model_type_ == "gam", self.n_basis)
            null = _null_model(observed, weights=samples.scans.weights)
            growth = null.plus(map(build, np.ascontiguousarray(points.T)), final=True)
        self.edf_ = growth.model.edf
        return additive_head(growth, observed, samples.scans, class_weight)

    def _keep(
        self, peaks: Peaks, steps: pd.DataFrame, points: Array, samples: Samples[Array]
    ) -> None:
        found, self.peaks_, self.dcor_, self.threshold_ = peaks
        self.steps_ = pd.concat([self.peaks_, steps], axis=1)
        kept = steps["kept"].to_numpy()
        self.positions_ = found[kept]
        small = self.model_type_ == "lm" and len(points) <= _INFERENCE_ROWS
        table = [points[:, kept], samples.response.values, samples.design.row_weights]
        self._training = np.column_stack(table) if small else None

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
        lines = [
            f"Significant peaks: {len(self.steps_)} "
            f"(distance correlation >= {self.threshold_:.3g})",
            *self._verdict(),
            f"Model: {self.model_type_}"
            + ("" if self.edf_ is None else f", {self.edf_:.1f} effective degrees of freedom"),
            f"Points kept ({len(self.points_)}): {points}",
            *self._outlier_lines(),
        ]
        if len(self.steps_):
            table = self.steps_[["point", "dcor", "pvalue", "term_pvalue", "edf", "reason"]]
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
                f"{_INFERENCE_ROWS} samples; this one is {self.model_type_!r}. "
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
