"""Full-spectrum PLS as a model to save and use."""

from functools import partial
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from fdsel.calibration.pretreatment import ALL_THE_SAME, Pretreated, candidate_pretreatments
from fdsel.calibration.tuned_pls import MOST_COMPONENTS, TUNING_FREEDOM, TunedPLS, Tuning
from fdsel.curves.layout import labelled_curve
from fdsel.curves.options import check_count
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.response import Response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.base import adopt
from fdsel.estimator.curves import CurveEstimator
from fdsel.estimator.responses import PerResponse, Subject, Subjects, stacked
from fdsel.numerics.arrays import unit_spread, varies
from fdsel.numerics.regression.functions import LinearModel
from fdsel.numerics.regression.pls import pls_path
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.finish import Training, finish
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import LinearMap
from fdsel.prediction.transform import Transform

if TYPE_CHECKING:
    import xarray as xr

_MIN_SAMPLES = 6


def _trials(baseline_pls: TunedPLS, tuning: Tuning, unit: float) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "pretreatment": [str(pretreatment) for pretreatment in baseline_pls.pretreatments],
            "n_components": tuning.losses.round(12).argmin(axis=1) + 1,
            "score": unit * np.sqrt(tuning.losses.min(axis=1)),
            "kept": [
                pretreatment is tuning.pretreatment for pretreatment in baseline_pls.pretreatments
            ],
        }
    )
    return table.sort_values(["kept", "score"], ascending=[False, True], ignore_index=True)


class PLSRegressorCV(PerResponse, CurveEstimator):
    """Partial least squares on the whole spectrum, with its pretreatment and depth tuned.

    It is the model that `evaluate` and the report call tuned PLS, with the intervals, flags and
    model file of any other. `transform` gives its scores, and `leverage` is Hotelling's T².

    Args:
        max_components: Try up to this many, and up to a third of the samples.
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        robust: False fits every row, however far off its reference value or its spectrum is.
        argvals: The axis, where X is a bare array.

    Attributes:
        pretreatment_ (str): The chosen pretreatment.
        steps_ (DataFrame): Each pretreatment at its best depth, with its cross-validated RMSE.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.
        estimators_ (dict): Only for several responses: the model of each, by name.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> X, protein = tecator.frame, tecator.table["protein"]
        >>> PLSRegressorCV().fit(X[:172], protein[:172]).score(X[172:], protein[172:]) > 0.9
        True
    """

    def __init__(
        self,
        *,
        max_components: int = MOST_COMPONENTS,
        exclude: Ranges | None = None,
        robust: bool = True,
        argvals: Argvals = None,
    ) -> None:
        self.max_components = max_components
        self.exclude = exclude
        self.robust = robust
        self.argvals = argvals

    def _fit_one(self, layout: Inputs, baseline_pls: TunedPLS, subject: Subject) -> Self:
        name, _, values, response, design, outliers = subject
        scale = Transform.standardising(y := response.values)
        tuning = baseline_pls.tune(values, Response(z := scale.forward(y)), design)
        spread = unit_spread(X := Pretreated(values)(tuning.pretreatment))[1]
        center, level = (np.average(x, axis=0, weights=design.weights) for x in (X, z))
        roots = np.sqrt(design.row_weights)
        path = pls_path(roots[:, None] * (X - center) / spread, roots * (z - level), tuning.depth)
        root, count = np.sqrt(len(y)), len(path.slopes)  # the scores get unit variance
        weights = path.rotations * (root / spread)
        features = Features(0, tuning.pretreatment.summed(weights, -center @ weights))
        line = LinearModel(np.zeros(count), path.slopes / root, np.array([level]))
        bare = Recipe(layout, (features,), (NumberHead(line, count, scale, name=name),))
        rows, predicted, _ = tuning.held_out
        errors = (predicted - z[rows]) * (1 + TUNING_FREEDOM / design.n_samples)
        held = HeldOut(rows, scale.inverse(z[rows] + errors))
        adopt(
            self,
            finish(bare, Training([values], y, design, outliers.references), held, range(count)),
        )
        self.outliers_, self.outlier_reasons_ = outliers
        self.pretreatment_ = str(tuning.pretreatment.settings)
        self.steps_ = _trials(baseline_pls, tuning, scale.unit)
        return self

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Replicates, batches and runs are held out whole in the tuning.

        y may have a column for each of several responses, with NaN where a reference is missing.
        """
        check_count("max_components", self.max_components)
        read = partial(self._training_curves, min_samples=_MIN_SAMPLES)
        curves, whole = Subjects.read(read, X, y, groups, sample_weight)
        allowed = allowed_points(curves.axis, self.exclude)
        whole, subjects = whole.screened(allowed, _MIN_SAMPLES, type(self).__name__, self.robust)
        if not varies(whole.values)[allowed].any():
            raise ValueError(ALL_THE_SAME)
        layout = Inputs.of_curves(curves.layout, allowed)
        baseline_pls = TunedPLS(candidate_pretreatments(curves.axis, allowed), self.max_components)
        self.__dict__.pop("estimators_", None)
        with single_blas():
            if len(subjects) == 1:
                return self._fit_one(layout, baseline_pls, subjects[0])
            parts = [clone(self)._fit_one(layout, baseline_pls, subject) for subject in subjects]
        self._join(parts, whole, whole.values)
        return self

    def _sum_up(self) -> None:
        parts = self.estimators_
        self.steps_ = stacked({name: part.steps_ for name, part in parts.items()})
        self.pretreatment_ = "; ".join(dict.fromkeys(x.pretreatment_ for x in parts.values()))

    @property
    def n_components_(self) -> int:
        """The number of components; for several responses, of all together."""
        return self._recipe.edges[-1]

    @property
    def regression_vector_(self) -> "xr.DataArray":
        """The slope on each raw channel; after SNV, if the pretreatment starts with that."""
        recipe = self._recipe
        if recipe.several:
            raise AttributeError("Each of estimators_ has its own regression_vector_.")
        *earlier, last = recipe.features[0].steps
        item, slopes = recipe.layout.items[0], np.zeros(len(self.layout_.axis))
        read = item.allowed if earlier else np.ones(item.size, bool)
        slopes[read] = cast(LinearMap, last).matrix(int(read.sum())) @ self.coef_
        return labelled_curve(slopes, self.layout_, "slope")

    def _summary(self) -> str:
        lines = [
            f"Pretreatment: {self.pretreatment_}, of {len(self.steps_)} tried",
            f"Model: PLS with {self.n_components_} component(s)",
            f"Raw channels needed: {len(self.channels_)} of {self.n_features_in_}",
        ]
        return "\n".join(lines + self._outlier_lines())
