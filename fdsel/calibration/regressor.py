"""Calibration from raw spectra, with nothing to tune."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fdsel.calibration.distillation import Units
from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Widths
from fdsel.calibration.filters.tolerances import shared_band_table
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.calibration.response_scale import choose_scales
from fdsel.calibration.students import Task
from fdsel.calibration.tuned import MIN_SAMPLES, Calibration, TunedModel
from fdsel.calibration.tuned_pls import TUNING_FREEDOM
from fdsel.curves.ranges import Ranges
from fdsel.curves.response import Response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.responses import PerResponse, Subject, Subjects, stacked
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.heads import Head, NumberHead

_TOO_FEW, _ENOUGH = 12, 28  # samples, to tell a close fit from a lucky one


def _widening(found: Calibration, samples: int) -> float:
    """The factor by which the tuning has flattered the held-out errors.

    Among many channels, a few fit a dozen references by luck. So on few samples the errors are
    raised towards those of a ridge regression.
    """
    weights = found.course.distillation.weights
    own = float(np.sqrt(np.average(found.outcome.errors[:, 0] ** 2, weights=weights)))
    wrong = float(np.clip((_ENOUGH - samples) / (_ENOUGH - _TOO_FEW), 0, 1))
    luck = max(1.0, found.course.ensemble.plain_error / own) if own else 1.0
    return (1 + TUNING_FREEDOM / samples) * float(luck**wrong)


class LMDCRegressorCV(PerResponse, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and predicts from those alone.

    An ensemble of full-spectrum models first denoises the reference values, on a root or log scale
    if they are skewed. Cross-validation then finds the fewest points
    and the simplest model that reproduce it. The scores in `steps_` guide that choice; for an error
    estimate, use `evaluate`.

    Args:
        max_points: Use at most this many. None keeps the ensemble itself, which is the most
            accurate model and needs the whole spectrum.
        model: "lm", "gam", "gp" (Gaussian process), or "auto" to choose between "lm" and "gp".
        filter_instrument: Design an instrument that measures `max_points` bands or fewer, and
            nothing else. The model also predicts from a table of their readings.
        bandwidth: The filters' full width at half maximum, or a list of widths to choose from.
            Without it, or with 0, a band is a single channel.
        include: Bands that are already fixed: centres, (center, width) pairs, or names in the
            catalogue. They count towards `max_points`.
        noise: The standard deviation that the detector adds to each reading, in the units of X.
        catalogue: The only filters to choose from: (center, width) pairs, or a DataFrame with
            those columns and `name`. A measured curve has rows of `name`, `position`, `response`.
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        robust: False gives every row its full weight, however far off its reference value or its
            spectrum is.
        argvals: The axis, where X is a bare array.
        progress: Show a progress bar.
        random_state: The seed of the folds.
        n_jobs: Threads; by default every core.

    Attributes:
        points_ (ndarray): The chosen argvals; for a filter instrument, the ascending centres.
        channels_ (ndarray): The raw argvals that they need: a derivative uses its neighbours, and
            SNV the whole spectrum.
        bands_ (DataFrame): For a filter instrument, each band's `center` and `width`; the `loss`,
            which its removal would add to the error; and the `drift` of its centre that adds a
            tenth to the error. Otherwise None.
        pretreatment_ (str): The chosen pretreatment.
        pretreatments_ (DataFrame): Each one tried, with its share of the evidence.
        model_type_ (str): "lm", "gam", "gp" or "committee".
        steps_ (DataFrame): Each pretreatment, size and model that was cross-validated; or each
            base model of the ensemble.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.
        frontier_ (DataFrame): The tuning error against the number of points; see `plot_frontier`.
        estimators_ (dict): Only for several responses: the model of each, by name. `points_` and
            `outliers_` are then those of any, and the tables gain the column `response`.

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
        max_points: int | None = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        bandwidth: Widths = None,
        include: Fixed = None,
        noise: float | None = None,
        catalogue: Catalogue = None,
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
        self.bandwidth = bandwidth
        self.include = include
        self.noise = noise
        self.catalogue = catalogue
        self.exclude = exclude
        self.robust = robust
        self.argvals = argvals
        self.progress = progress
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _task(
        self, values: Array, response: Response, units: Units, pretreatments: list[Pretreatment]
    ) -> Task:
        observed = response.values
        with single_blas():
            scales = choose_scales(pretreatments, units.means(values), units.means(observed))
        scale = scales.model
        return Task(
            scale.forward(observed)[:, None],
            lambda rows, own, new: scale.inverse(new[:, 0]),
            scale,
            error_sizes=scales.error_sizes(observed) if self.robust else None,
        )

    def _head(self, subject: Subject, found: Calibration) -> tuple[Head, HeldOut]:
        outcome, task, rows = found.outcome, found.course.task, found.course.distillation.rows
        head = NumberHead(
            outcome.predictor,
            found.width,
            task.scale,
            name=subject.name,
        )
        z, widen = task.Y[rows, 0], _widening(found, subject.design.n_samples)
        return head, HeldOut(rows, task.scale.inverse(z + widen * (found.held_out[:, 0] - z)))

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Replicates count as one sample, and batches or runs are held out whole.

        y may have a column for each of several responses, with NaN where a reference is missing.
        """
        read = partial(self._training_curves, min_samples=MIN_SAMPLES)
        curves, whole = Subjects.read(read, X, y, groups, sample_weight)
        parts, whole = self._calibrate(curves, whole)
        if len(parts) > 1:
            inputs = self._measured(parts[0].recipe_.layout.items[0], whole.values)
            self._join(parts, whole, inputs)
        return self

    def _summary(self) -> str:
        return TunedModel.summary(self)

    def _sum_up(self) -> None:
        named, parts = self.estimators_, list(self.estimators_.values())
        self.steps_ = stacked({name: part.steps_ for name, part in named.items()})
        frontiers = {name: part.frontier_ for name, part in named.items()}
        self.frontier_ = stacked(frontiers)
        self.pretreatments_ = stacked({name: part.pretreatments_ for name, part in named.items()})
        self.pretreatment_ = "; ".join(dict.fromkeys(part.pretreatment_ for part in parts))
        self.model_type_ = "; ".join(dict.fromkeys(part.model_type_ for part in parts))
        self.dcor_ = np.max([part.dcor_ for part in parts], axis=0)
        self.positions_, self.bands_ = parts[0].positions_, None
        if bands := {name: part.bands_ for name, part in named.items() if part.bands_ is not None}:
            self.bands_ = shared_band_table(bands)
        else:
            self.positions_ = np.unique(np.concatenate([part.positions_ for part in parts]))
