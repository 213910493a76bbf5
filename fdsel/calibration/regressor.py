"""Calibration from raw spectra, with nothing to tune."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fdsel.calibration.choices import Option
from fdsel.calibration.few_bands import as_measured
from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Widths
from fdsel.calibration.filters.tolerances import shared_band_table
from fdsel.calibration.method import fit_responses
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.tuned import MIN_SAMPLES, TunedModel
from fdsel.curves.ranges import Ranges
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.estimator.base import options_of
from fdsel.estimator.points import warn_of_no_points
from fdsel.estimator.responses import PerResponse, read_responses, stacked, used_rows
from fdsel.fitting.outliers import split_responses


class LMDCRegressorCV(PerResponse, TunedModel):
    """Chooses the pretreatment, a few points and the model on them, and predicts from those alone.

    An ensemble of full-spectrum models first denoises the reference values, on a root or log scale
    if they are skewed. Cross-validation then finds the fewest points
    and the simplest model that reproduce it. The scores in `steps_` guide that choice; for an error
    estimate, use `evaluate`.

    Args:
        pretreatment: "auto", "none", steps such as "snv, first derivative 15", or a list of such
            texts to choose from. "absorbance, auto" fixes the first steps and chooses the rest.
        points: Use exactly these, each at its nearest channel. For several responses, this and
            `pretreatment` may be a dict by their names.
        max_points: Use at most this many. None keeps the ensemble itself, which is about as
            accurate as the default and needs the whole spectrum.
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
        ranges: The only ranges of the axis to use, such as [(1100, 2200)].
        exclude: Ranges that no step may read, such as [(1400, 1450)].
        robust: False gives every row its full weight, however far off its reference value or its
            spectrum is.
        store_path: Also fit a model of each smaller size, as `path_`. `evaluate` sets this for its
            frontier. The path holds the calibration spectra, and is no part of a model file.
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
        pretreatment_ (str): The chosen pretreatment, which `pretreatment` can read.
        pretreatments_ (DataFrame): Each one tried, with its share of the evidence.
        model_type_ (str): "lm", "gam", "gp", or "committee" for the whole ensemble.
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
        """Fit. Replicates count as one sample, and batches or runs are held out whole.

        y may have a column for each of several responses, with NaN where a reference is missing.
        """
        options = options_of(self, TunedOptions)
        data = self._read_curves(X, y, groups, sample_weight, read_responses, MIN_SAMPLES)
        data, options = options.leading(data)
        fits = fit_responses(split_responses(data, robust=self.robust, least=MIN_SAMPLES), options)
        for fit in fits:
            warn_of_no_points(fit, type(self).__name__)
        data = as_measured(used_rows(data, fits), fits[0].data.layout, self.noise)
        return self._adopt_all(fits, data, self.n_jobs)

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
