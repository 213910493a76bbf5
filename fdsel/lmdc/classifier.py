"""LMDC classification: points of impact, and a stepwise logistic or additive model."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fdsel.curves.ranges import Ranges
from fdsel.curves.response import class_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Model, Seed, Target
from fdsel.estimator.predictors import Classifier
from fdsel.lmdc import foreign
from fdsel.lmdc.selection import find_peaks
from fdsel.lmdc.stepwise import all_kept
from fdsel.lmdc.stepwise_model import StepwiseModel
from fdsel.numerics.dcov.correlation import MIN_SAMPLES
from fdsel.numerics.threads import single_blas
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.finish import Training
from fdsel.prediction.steps import Take


class LMDCClassifier(Classifier, StepwiseModel):
    """Classification on the significant local maxima of distance correlation.

    A weak ridge keeps the fit finite when the classes separate. With no significant peak the model
    warns and predicts the class shares. Options not listed here are those of `LMDCSelector`.

    Args:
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
        steps_ (DataFrame): Every peak, its figures, and why it was kept or dropped.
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
        given = X, y, groups, sample_weight
        curves, observed, samples, _ = self._read(given, class_response, MIN_SAMPLES)
        peaks = find_peaks(samples.heavy(MIN_SAMPLES), curves.axis, self)
        kind = self.model if len(peaks.positions) else "lm"
        points = samples.values[:, peaks.positions]
        with single_blas():
            if isinstance(kind, str):
                names = ("lm", "gam") if kind == "auto" else (kind,)
                walks = {name: self._walk(points, samples, name == "gam") for name in names}
                self.model_type_ = min(walks, key=lambda name: walks[name][0].model.bic)
                growth, steps = walks[self.model_type_]
            else:
                self.model_type_, steps = type(kind).__name__, all_kept(points.shape[1])
            self._keep(peaks, steps, points, samples)
            points, self.edf_ = curves.values[:, self.positions_], None
            if isinstance(kind, str):
                head, errors = self._additive_head(
                    growth, points, observed, samples, self.class_weight
                )
            else:
                head, errors = foreign.class_head(kind, points, observed, samples.scans)
        training = Training([curves.values], observed.values, samples.scans)
        self._finish(curves, (Take(self.positions_),), head, errors, training)
        return self
