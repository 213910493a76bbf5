"""Classification from raw spectra, with nothing to tune."""

from typing import Self

import numpy as np

from fdsel.calibration.final_models import discriminant_on_points, fit_discriminant
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.response import class_response
from fdsel.curves.types import CurvesLike, Groups, Target
from fdsel.estimator.predictors import Classifier
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Multinomial
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.heads import ClassHead
from fdsel.prediction.steps import apply_steps


class LMDCClassifierCV(Classifier, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and classifies from those.

    It calibrates on contrasts between the classes as `LMDCRegressorCV` does on a number, and a
    linear discriminant makes them probabilities. The options and attributes are the same, but no
    label is ever set aside.
    """

    def fit(self, X: CurvesLike, y: Target, groups: Groups = None) -> Self:
        """Fit. Replicates (`groups`) and exact duplicates count as one sample."""
        curves = self._training_curves(X, MIN_SAMPLES)
        response = class_response(y, len(curves.values))
        classes, codes = np.asarray(response.classes), response.values
        Y = Multinomial(len(classes)).contrasts.T[codes]
        Y = Y - Y.mean(axis=0)
        count = len(classes)

        def mistakes(rows: Array, scores: Array) -> int:
            guesses = fit_discriminant(scores, codes[rows], count).predict(scores).argmax(axis=1)
            return int(np.sum(guesses != codes[rows]))

        found = self._calibrate(curves, Y / Y.std(), groups, mistakes=mistakes)
        rows = found.lessons.rows
        function: Predictor = found.predictor
        if self.model_type_ == "lm" and len(self.positions_):
            points, folds = apply_steps(found.steps, curves.values[rows]), found.lessons.folds
            function, logits = discriminant_on_points(
                points, codes[rows], count, folds[: len(rows)]
            )
        else:
            logits = fit_discriminant(found.held_out, codes[rows], count)
        head = ClassHead(function, len(self.positions_), classes, logits)
        self._finish(curves, found, head, None, codes)
        return self
