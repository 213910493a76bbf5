"""LMDC classification: points of impact, and a stepwise logistic or additive model."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fdsel.curves.ranges import Ranges
from fdsel.curves.response import class_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Model, Seed, Target
from fdsel.estimator.base import options_of
from fdsel.estimator.points import warn_of_no_points
from fdsel.estimator.predictors import Classifier
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.outliers import split_responses
from fdsel.lmdc.method import StepwiseOptions, fit_lmdc_classification
from fdsel.lmdc.stepwise_model import StepwiseModel
from fdsel.numerics.dcov.correlation import MIN_SAMPLES


class LMDCClassifier(Classifier, StepwiseModel):
    """Classification on the significant local maxima of distance correlation.

    A weak ridge keeps the fit finite when the classes separate. With no significant peak the model
    warns and predicts the class shares. Options not listed here are those of `LMDCSelector`.

    Args:
        points: Positions on the axis to walk, in this order, in place of the peaks. Each is moved
            to the nearest channel, and the options of the peak search play no part.
        min_dcor: The least bias-corrected squared distance correlation of a point.
        alpha: The level of the peak search and of each step.
        model: "lm" is (multinomial) logistic regression, "gam" has a smooth per point, and "auto"
            takes the one with the lower BIC. Any scikit-learn classifier gets every significant
            point, standardised.
        stepwise: False keeps every significant point.
        n_basis: Functions per smooth, constant included.
        class_weight: "balanced" decides as if the classes were equally common, so that a rare one
            is still found. None takes the most probable class. "auto" balances if a class is less
            than a third as common as another. A dict gives each class's weight. The probabilities
            do not change. Another library's `model` has its own such option.
        robust: False fits every row, however far off its curve is.

    Attributes:
        points_ (ndarray): The argvals that the model uses.
        model_type_ (str): "lm", "gam" or the classifier's class name.
        steps_ (DataFrame): Every peak or given point, its figures, and why it was kept or dropped.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.

    Examples:
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3])
        >>> LMDCClassifier().fit(X, y > 0).points_
        array([0.3])
    """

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
        class_weight: ClassWeight = "auto",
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
        self.class_weight = class_weight
        self.robust = robust
        self.argvals = argvals
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # of two unrelated columns only one can be a peak
        return tags

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Tests see one average per group of replicates; the final model sees every row."""
        self._check_model(("auto", "lm", "gam"))
        data = self._read_curves(X, y, groups, sample_weight, class_response, MIN_SAMPLES)
        (data,) = split_responses(data, robust=self.robust, least=MIN_SAMPLES)
        fit = fit_lmdc_classification(data, options_of(self, StepwiseOptions))
        warn_of_no_points(fit, type(self).__name__)
        return self._adopt(fit)
