"""Classification from raw spectra, with nothing to tune."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from fdsel.calibration.confined_classes import learnable
from fdsel.calibration.distillation import Units
from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Widths
from fdsel.calibration.final_models import calibrated_logits, fit_discriminant
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.calibration.students import Task
from fdsel.calibration.tuned import MIN_SAMPLES, Calibration, TunedModel
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import Response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.predictors import Classifier
from fdsel.estimator.responses import Subject, Subjects
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Multinomial
from fdsel.prediction.class_weights import ClassWeight, class_weights, weighted
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.heads import ClassHead, Head
from fdsel.study.weights import drawn


class LMDCClassifierCV(Classifier, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and classifies from those.

    It calibrates on contrasts between the classes as `LMDCRegressorCV` does on a number, and a
    discriminant on held-out predictions makes them calibrated probabilities. The options and
    attributes are the same, but a row is set aside only for its spectrum, never for its label,
    and `class_weight` is as for `LMDCClassifier`.
    """

    def __init__(
        self,
        *,
        max_points: int | None = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        bandwidth: Widths = None,
        include: Fixed = None,
        noise: float | None = None,
        catalogue: Catalogue = None,
        exclude: Ranges | None = None,
        class_weight: ClassWeight = "auto",
        robust: bool = True,
        argvals: Argvals = None,
        progress: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_points = max_points
        self.model = model
        self.filter_instrument = filter_instrument
        self.bandwidth = bandwidth
        self.include = include
        self.noise = noise
        self.catalogue = catalogue
        self.exclude = exclude
        self.class_weight = class_weight
        self.robust = robust
        self.argvals = argvals
        self.progress = progress
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _task(
        self, values: Array, response: Response, units: Units, pretreatments: list[Pretreatment]
    ) -> Task:
        classes, codes = np.asarray(response.classes), response.values
        count = len(classes)
        weights = class_weights(self.class_weight, codes, classes, units.design.weights)
        # The root gives each class's indicator the same variance, so points are chosen for all.
        Y = (np.sqrt(weights)[:, None] * Multinomial(count).contrasts.T)[codes]
        Y = Y - Y.mean(axis=0)

        def decide(rows: Array, own: Array, new: Array) -> Array:
            logits = fit_discriminant(own, codes[rows], count).predict(new) + np.log(weights)
            return logits.argmax(axis=1)

        def mistakes(rows: Array, scores: Array) -> float:
            return float(weights[codes[rows]] @ (decide(rows, scores, scores) != codes[rows]))

        def log_loss(rows: Array, scores: Array) -> float:
            rule = calibrated_logits(scores, codes[rows], count, len(np.unique(units.codes[rows])))
            logits = rule.predict(scores) + np.log(weights)
            logs = log_softmax(logits, axis=1)[np.arange(len(rows)), codes[rows]]
            return -float(weights[codes[rows]] @ logs / weights[codes[rows]].mean())

        return Task(Y / Y.std(), decide, mistakes=mistakes, log_loss=log_loss)

    def _head(self, subject: Subject, found: Calibration) -> tuple[Head, HeldOut]:
        classes = np.asarray(subject.response.classes)
        rows, weights = found.course.distillation.rows, subject.design.weights
        counted = drawn(None if weights is None else weights[rows], len(rows))
        codes = subject.response.values[rows[counted]]
        # A mean that leaves a row out would point away from that row's class.
        scores = found.held_out if found.width else np.zeros(found.held_out.shape)
        logits = calibrated_logits(
            scores[counted], codes, len(classes), subject.design.take(rows).n_samples
        )
        head = ClassHead(found.outcome.predictor, found.width, classes, logits)
        head = weighted(head, self.class_weight, codes)
        return head, HeldOut(rows, head.decide(softmax(logits.predict(scores), axis=1)))

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Replicates count as one sample, and batches or runs are held out whole."""
        read = partial(self._training_curves, min_samples=MIN_SAMPLES)
        curves, whole = Subjects.read(read, X, y, groups, sample_weight, classes=True)
        design = learnable(whole.design, whole.response.values)
        self._calibrate(curves, whole._replace(design=design))
        return self
