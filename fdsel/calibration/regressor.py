"""Calibration from raw spectra, with nothing to tune."""

from typing import Self

from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.response import numeric_response
from fdsel.curves.types import CurvesLike, Groups, Target
from fdsel.estimator.predictors import Regressor
from fdsel.numerics.arrays import center_and_scale
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.intervals import Interval
from fdsel.prediction.transform import Transform


class LMDCRegressorCV(Regressor, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and predicts from those alone.

    A committee of full-spectrum models first denoises the reference values and sets gross errors
    aside. Recursive LMDC and cross-validation then find the fewest points and the simplest model
    that reproduce it. The scores in `steps_` guide that choice; for an error estimate, use
    `evaluate`.

    Args:
        max_points: Use at most this many.
        model: "lm", "gam", "gp" (Gaussian process), or "auto" to choose.
        filter_instrument: Allow only what a filter instrument could measure: single channels or
            means over a band, and neither SNV nor derivatives.
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        argvals: The axis, where X is a bare array.
        progress: Show a progress bar.
        random_state: The seed of the folds.
        n_jobs: Threads; by default every core.

    Attributes:
        points_ (ndarray): The chosen argvals.
        channels_ (ndarray): The raw argvals that they need: a derivative uses its neighbours, and
            SNV the whole spectrum.
        pretreatment_ (str): The chosen pretreatment.
        pretreatments_ (DataFrame): Each one tried, with its share of the evidence.
        model_type_ (str): "lm", "gam" or "gp".
        steps_ (DataFrame): Each pretreatment, size and model that was cross-validated.
        outliers_ (ndarray): The rows whose reference values were set aside.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> X, fat = tecator.curves, tecator.table["fat"]
        >>> LMDCRegressorCV().fit(X[:172], fat[:172]).score(X[172:], fat[172:]) > 0.99
        True
    """

    def fit(self, X: CurvesLike, y: Target, groups: Groups = None) -> Self:
        """Fit. Replicates (`groups`) and exact duplicates count as one sample."""
        curves = self._training_curves(X, MIN_SAMPLES)
        observed = numeric_response(y, len(curves.values)).values
        scale = Transform(*map(float, center_and_scale(observed)))
        found = self._calibrate(curves, scale.forward(observed)[:, None], groups, unit=scale.unit)
        head = NumberHead(found.predictor, len(self.positions_), scale)
        self._finish(curves, found, head, Interval.of_errors(scale, found.errors[:, 0]), observed)
        return self
