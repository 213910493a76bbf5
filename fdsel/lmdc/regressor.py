"""LMDC regression: points of impact, a test of linearity, and a stepwise lm or GAM."""

from typing import Self

from numpy.typing import ArrayLike

from fdsel.curves.labels import format_number
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import numeric_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Model, Seed, Target
from fdsel.estimator.base import options_of
from fdsel.estimator.points import warn_of_no_points
from fdsel.estimator.predictors import Regressor
from fdsel.fitting.outliers import split_responses
from fdsel.linearity.pcvm import MIN_SAMPLES, LinearityResult
from fdsel.lmdc.method import StepwiseOptions, fit_lmdc_regression
from fdsel.lmdc.stepwise_model import StepwiseModel


class LMDCRegressor(Regressor, StepwiseModel):
    """Regression on the significant local maxima of distance correlation (Ordóñez et al. 2018).

    The peaks enter in order of strength, and each stays if its term is significant. With no
    significant peak the model warns and predicts the mean. Options not listed here are those of
    `LMDCSelector`.

    Args:
        points: Positions on the axis to walk, in this order, in place of the peaks. Each is moved
            to the nearest channel, and the options of the peak search play no part.
        min_dcor: The least bias-corrected squared distance correlation of a point.
        alpha: The level of the peak search, the linearity test and each step.
        model: "auto" takes "lm" unless the linearity test rejects, and then "gam". "pygam" refits
            the GAM's points with that library. Any scikit-learn regressor gets every significant
            point, standardised.
        stepwise: False keeps every significant point.
        n_basis: Functions per smooth, constant included.
        constraints: For "pygam": a shape such as "monotonic_inc" or "convex".
        n_bootstrap: Draws of the linearity test.
        robust: False fits every row, however far off its reference value or its curve is.

    Attributes:
        points_ (ndarray): The argvals that the model uses.
        model_type_ (str): "lm", "gam", "pygam" or the regressor's class name.
        linearity_ (LinearityResult): None unless `model` is "auto" and there is a peak.
        steps_ (DataFrame): Every peak or given point, its figures, and why it was kept or dropped.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.

    Examples:
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3])
        >>> model = LMDCRegressor().fit(X, y)
        >>> model.points_, model.model_type_
        (array([0.3]), 'lm')
    """

    linearity_: LinearityResult | None

    def __init__(
        self,
        *,
        points: ArrayLike | None = None,
        min_dcor: float = 0.06,
        alpha: float = 0.05,
        model: Model | str = "auto",
        stepwise: bool = True,
        n_basis: int = 4,
        max_points: int | None = None,
        min_spacing: float = 0.0,
        exclude: Ranges | None = None,
        smoothing: float = 0.0,
        n_permutations: int = 999,
        constraints: str | None = None,
        n_bootstrap: int = 5000,
        robust: bool = True,
        argvals: Argvals = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.points = points
        self.min_dcor = min_dcor
        self.alpha = alpha
        self.model = model
        self.stepwise = stepwise
        self.n_basis = n_basis
        self.max_points = max_points
        self.min_spacing = min_spacing
        self.exclude = exclude
        self.smoothing = smoothing
        self.n_permutations = n_permutations
        self.constraints = constraints
        self.n_bootstrap = n_bootstrap
        self.robust = robust
        self.argvals = argvals
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Tests see one average per group of replicates; the final model sees every row."""
        self._check_model(("auto", "lm", "gam", "pygam"))
        if self.constraints is not None and self.model != "pygam":
            raise ValueError("constraints need model='pygam'.")
        data = self._read_curves(X, y, groups, sample_weight, numeric_response, MIN_SAMPLES)
        (data,) = split_responses(data, robust=self.robust, least=MIN_SAMPLES)
        fit = fit_lmdc_regression(data, options_of(self, StepwiseOptions))
        warn_of_no_points(fit, type(self).__name__)
        return self._adopt(fit)

    def _verdict(self) -> list[str]:
        if (test := self.linearity_) is None:
            return []
        verdict = "rejected" if test.pvalue <= self.alpha else "not rejected"
        return [
            f"Linearity: {verdict} (PCvM {format_number(test.statistic)}, p = {test.pvalue:.2g})"
        ]
