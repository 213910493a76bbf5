"""Calibration from raw spectra, with nothing to tune."""

from typing import Any, Self

import numpy as np

from fdsel.calibration.final_models import ErrorBand, NumberModel
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.response import numeric_response
from fdsel.lmdc.predictor import PointRegressor
from fdsel.numerics.arrays import center_and_scale


class LMDCRegressorCV(PointRegressor, TunedModel):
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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Replicates (`groups`) and exact duplicates count as one sample."""
        values = self._fit_curves(X, MIN_SAMPLES).values
        y = numeric_response(y, len(values)).values
        center, unit = map(float, center_and_scale(y))
        Y = (y[:, None] - center) / unit
        found = self._calibrate(values, Y, groups, unit=unit)
        self.model_ = NumberModel(
            found.predictor, center, unit, ErrorBand.fit(unit * found.errors[:, 0])
        )
        self._fit_limits(values, np.delete(y, self.outliers_))
        return self
