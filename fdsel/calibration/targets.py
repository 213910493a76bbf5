"""A number or a class as the matrix Y that the tuned fit learns, and the way back to a head."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fdsel.calibration.constants import TUNING_FREEDOM
from fdsel.calibration.ensemble_samples import sample_means
from fdsel.calibration.final_models import calibrated_logits, fit_discriminant
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.calibration.response_scale import choose_scales
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight, class_weights, weighted
from fdsel.fitting.conformal import HeldOut
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.gam.families import Multinomial
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.heads import ClassHead, NumberHead
from fdsel.prediction.transform import Transform
from fdsel.study.weights import drawn


@dataclass(frozen=True)
class NumberTarget:
    """`Y` is the response on its `scale`, centred and with about unit variance.

    `error_sizes` are the usual size of each row's error, or None if large ones count in full.
    """

    data: CalibrationSet
    Y: Array
    scale: Transform
    error_sizes: Array | None

    @classmethod
    def of(
        cls, data: CalibrationSet, ranks: Indices, pretreatments: list[Pretreatment], robust: bool
    ) -> "NumberTarget":
        """On the root or logarithmic scale, if a skewed response is predicted better there."""
        y = data.response.values
        means = (sample_means(table, ranks, data.design) for table in (data.values, y))
        scales = choose_scales(pretreatments, *means)
        sizes = scales.error_sizes(y) if robust else None
        return cls(data, scales.model.forward(y)[:, None], scales.model, sizes)

    @property
    def unit(self) -> float:
        """About how much of the response one unit of Y is."""
        return float(np.ptp(self.scale.inverse(np.array([-0.5, 0.5]))))

    def decide(self, rows: Indices, fitted: Array, new: Array) -> Array:
        """The response, from `new` predictions of Y."""
        return self.scale.inverse(new[:, 0])

    def head(
        self, model: Predictor, width: int, rows: Indices, errors: Array
    ) -> tuple[NumberHead, HeldOut]:
        """From a `model` of Y on `width` features, and its cross-validation `errors` for `rows`.

        The tuning has seen every row, so the errors are widened.
        """
        widening = 1 + TUNING_FREEDOM / self.data.design.n_samples
        predicted = self.scale.inverse(self.Y[rows, 0] - widening * errors[:, 0])
        return NumberHead(model, width, self.scale, name=self.data.names[0]), HeldOut(
            rows, predicted
        )


@dataclass(frozen=True)
class ClassTarget:
    """`Y` holds contrasts between the classes, and each class has one of the `weights`."""

    data: CalibrationSet
    Y: Array
    weights: Array
    class_weight: ClassWeight
    error_sizes = None
    unit = 1.0

    @classmethod
    def of(cls, data: CalibrationSet, class_weight: ClassWeight) -> "ClassTarget":
        """With the weights that the option `class_weight` asks for."""
        classes, codes = np.asarray(data.response.classes), data.response.values
        weights = class_weights(class_weight, codes, classes, data.design.weights)
        # The root gives each class's indicator the same variance, so points are chosen for all.
        Y = (np.sqrt(weights)[:, None] * Multinomial(len(classes)).contrasts.T)[codes]
        Y = Y - Y.mean(axis=0)
        return cls(data, Y / Y.std(), weights, class_weight)

    def decide(self, rows: Indices, fitted: Array, new: Array) -> Indices:
        """Class codes for `new` predictions of Y, by a discriminant on those `fitted` to `rows`."""
        rule = fit_discriminant(fitted, self.data.response.values[rows], len(self.weights))
        return (rule.predict(new) + np.log(self.weights)).argmax(axis=1)

    def _scores(self, rows: Indices, held_out: Array) -> Array:
        """The `held_out` predictions, with a stand-in for any class of one sample.

        Held out, that sample was never learnt. Its contrasts are shrunk as those of the others are.
        """
        codes, Y = self.data.response.values[rows], self.Y[rows]
        pairs = np.unique(np.column_stack([codes, self.data.design.samples[rows]]), axis=0)
        lone = (np.bincount(pairs[:, 0]) == 1)[codes]
        if lone.all():
            return Y
        shrinkage = np.vdot(held_out[~lone], Y[~lone]) / np.vdot(Y[~lone], Y[~lone])
        return np.where(lone[:, None], max(0, shrinkage) * Y, held_out)

    def mistakes(self, rows: Indices, predicted: Array) -> float:
        """The weighted number of `rows` that these predictions of Y put in a wrong class."""
        codes = self.data.response.values[rows]
        return float(self.weights[codes] @ (self.decide(rows, predicted, predicted) != codes))

    def head(
        self, model: Predictor, width: int, rows: Indices, errors: Array
    ) -> tuple[ClassHead, HeldOut]:
        """A discriminant on the cross-validated predictions makes the model's probabilities."""
        classes, design = np.asarray(self.data.response.classes), self.data.design.take(rows)
        counted = drawn(design.weights, len(rows))
        codes = self.data.response.values[rows[counted]]
        # A mean that leaves a row out would point away from that row's class.
        held_out = self.Y[rows] - errors if width else np.zeros(errors.shape)
        scores = self._scores(rows, held_out) if width else held_out
        logits = calibrated_logits(scores[counted], codes, len(classes), design.n_samples)
        head = weighted(ClassHead(model, width, classes, logits), self.class_weight, codes)
        return head, HeldOut(rows, head.decide(softmax(logits.predict(held_out), axis=1))[:, 0])


TunedTarget = NumberTarget | ClassTarget
