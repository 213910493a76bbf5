"""Classification from raw spectra, with nothing to tune."""

from typing import Any, Self

import numpy as np

from fdsel.calibration.final_models import ClassModel, discriminant_on_points, fit_discriminant
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.response import class_response
from fdsel.lmdc.predictor import PointClassifier
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Multinomial


class LMDCClassifierCV(PointClassifier, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and classifies from those.

    It calibrates on contrasts between the classes as `LMDCRegressorCV` does on a number, and a
    linear discriminant makes them probabilities. The options and attributes are the same, but no
    label is ever set aside.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Replicates (`groups`) and exact duplicates count as one sample."""
        values = self._fit_curves(X, MIN_SAMPLES).values
        response = class_response(y, len(values))
        self.classes_, codes = np.asarray(response.classes), response.values
        Y = Multinomial(len(self.classes_)).contrasts.T[codes]
        Y = Y - Y.mean(axis=0)
        count = len(self.classes_)

        def mistakes(rows: Array, scores: Array) -> int:
            guesses = fit_discriminant(scores, codes[rows], count).predict(scores).argmax(axis=1)
            return int(np.sum(guesses != codes[rows]))

        found = self._calibrate(values, Y / Y.std(), groups, mistakes=mistakes)
        rows = found.lessons.rows
        if self.model_type_ == "lm" and len(self.positions_):
            folds = found.lessons.folds[: len(rows)]
            self.model_ = discriminant_on_points(
                self._at_points(values[rows]), codes[rows], count, folds
            )
        else:
            self.model_ = ClassModel(
                found.predictor, fit_discriminant(found.held_out, codes[rows], count)
            )
        self._fit_limits(values)
        return self
