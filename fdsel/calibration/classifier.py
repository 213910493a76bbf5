"""Classification from raw spectra, with nothing to tune."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from numpy.typing import ArrayLike

from fdsel.calibration.choices import Option
from fdsel.calibration.confined_classes import learnable
from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Widths
from fdsel.calibration.method import fit_responses
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import class_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.base import options_of
from fdsel.estimator.points import warn_of_no_points
from fdsel.estimator.predictors import Classifier
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.outliers import split_responses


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
        pretreatment: Option = "auto",
        points: ArrayLike | Mapping[str, ArrayLike] | None = None,
        max_points: int | None = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        bandwidth: Widths = None,
        include: Fixed = None,
        noise: float | None = None,
        catalogue: Catalogue = None,
        ranges: Ranges | None = None,
        exclude: Ranges | None = None,
        class_weight: ClassWeight = "auto",
        robust: bool = True,
        store_path: bool = False,
        argvals: Argvals = None,
        progress: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.pretreatment = pretreatment
        self.points = points
        self.max_points = max_points
        self.model = model
        self.filter_instrument = filter_instrument
        self.bandwidth = bandwidth
        self.include = include
        self.noise = noise
        self.catalogue = catalogue
        self.ranges = ranges
        self.exclude = exclude
        self.class_weight = class_weight
        self.robust = robust
        self.store_path = store_path
        self.argvals = argvals
        self.progress = progress
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Replicates count as one sample, and batches or runs are held out whole."""
        options = options_of(self, TunedOptions)
        data = self._read_curves(X, y, groups, sample_weight, class_response, MIN_SAMPLES)
        data = replace(data, design=learnable(data.design, data.response.values))
        data, options = options.leading(data)
        (fit,) = fit_responses(
            split_responses(data, robust=self.robust, least=MIN_SAMPLES), options
        )
        warn_of_no_points(fit, type(self).__name__)
        return self._adopt(fit)
