"""Calibration from raw spectra, with nothing to tune."""

from dataclasses import replace
from typing import Self

import numpy as np

from fdsel.calibration.response_scale import choose_scales
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import numeric_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.predictors import Regressor
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.finish import Training
from fdsel.prediction.heads import NumberHead


class LMDCRegressorCV(Regressor, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and predicts from those alone.

    A committee of full-spectrum models first denoises the reference values, on a root or log scale
    if they are skewed, and sets gross errors aside. Recursive LMDC and cross-validation then find
    the fewest points and the simplest model that reproduce it. The scores in `steps_` guide that
    choice; for an error estimate, use `evaluate`.

    Args:
        max_points: Use at most this many.
        model: "lm", "gam", "gp" (Gaussian process), or "auto" to choose.
        filter_instrument: Allow only what a filter instrument could measure: single channels or
            means over a band, and neither SNV nor derivatives.
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        robust: False fits every reference value, however far off it is.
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

    def __init__(
        self,
        *,
        max_points: int = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        exclude: Ranges | None = None,
        robust: bool = True,
        argvals: Argvals = None,
        progress: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_points = max_points
        self.model = model
        self.filter_instrument = filter_instrument
        self.exclude = exclude
        self.robust = robust
        self.argvals = argvals
        self.progress = progress
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: CurvesLike, y: Target, groups: Groups = None) -> Self:
        """Fit. Replicates count as one sample, and batches or runs are held out whole."""
        curves = self._training_curves(X, MIN_SAMPLES)
        response = numeric_response(y, len(curves.values))
        (units, views), observed = self._prepare(curves, response, groups), response.values
        with single_blas():
            scales = choose_scales(views, units.means(curves.values), units.means(observed))
        scale = replace(scales.model, floor=0.0 if observed.min() >= 0 else None)
        Y = scale.forward(observed)[:, None]
        unit = np.ptp(scale.inverse(np.array([-0.5, 0.5])))
        leniency = scales.leniency(observed) if self.robust else None
        found = self._calibrate(curves, Y, units, views, unit=unit, leniency=leniency)
        rows, head = found.lessons.rows, NumberHead(found.predictor, len(self.positions_), scale)
        held = HeldOut(rows, scale.inverse((Y[rows] - found.errors)[:, 0]))
        training = Training([curves.values], observed, units.design, found.lessons.trusted)
        self._finish(curves, found.steps, head, held, training)
        return self
