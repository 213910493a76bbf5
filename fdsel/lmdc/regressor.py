"""LMDC regression: points of impact, a test of linearity, and a stepwise lm or GAM."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fdsel.additive.heads import gaussian_function
from fdsel.curves.labels import format_number
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import numeric_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Model, Seed, Target
from fdsel.estimator.predictors import Regressor
from fdsel.estimator.refits import predict_in_folds
from fdsel.linearity.pcvm import MIN_SAMPLES, LinearityResult, linearity_test
from fdsel.lmdc import foreign
from fdsel.lmdc.selection import find_peaks
from fdsel.lmdc.stepwise import all_kept
from fdsel.lmdc.stepwise_model import StepwiseModel
from fdsel.numerics.arrays import Array, varies
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.finish import Training
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.steps import Take
from fdsel.study.samples import Samples

# Below so many samples, plus so many per column tried, a final model's own errors flatter it.
_FEW_ROWS, _ROWS_PER_COLUMN = 50, 3


class LMDCRegressor(Regressor, StepwiseModel):
    """Regression on the significant local maxima of distance correlation (Ordóñez et al. 2018).

    The peaks enter in order of strength, and each stays if its term is significant. With no
    significant peak the model warns and predicts the mean. Options not listed here are those of
    `LMDCSelector`.

    Args:
        min_dcor: The least bias-corrected squared distance correlation of a point.
        alpha: The level of the peak search, the linearity test and each step.
        model: "auto" takes "lm" unless the linearity test rejects, and then "gam". "pygam" refits
            the GAM's points with that library. Any scikit-learn regressor gets every significant
            point, standardised.
        stepwise: False keeps every significant point.
        n_basis: Functions per smooth, constant included.
        constraints: For "pygam": a shape such as "monotonic_inc" or "convex".
        n_bootstrap: Draws of the linearity test.
        robust: False fits every row, however far off its reference value or its curve is.

    Attributes:
        points_ (ndarray): The argvals that the model uses.
        model_type_ (str): "lm", "gam", "pygam" or the regressor's class name.
        linearity_ (LinearityResult): None unless `model` is "auto" and there is a peak.
        steps_ (DataFrame): Every peak, its figures, and why it was kept or dropped.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.

    Examples:
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3])
        >>> model = LMDCRegressor().fit(X, y)
        >>> model.points_, model.model_type_
        (array([0.3]), 'lm')
    """

    def __init__(
        self,
        *,
        min_dcor: float = 0.06,
        alpha: float = 0.05,
        model: Model | str = "auto",
        stepwise: bool = True,
        n_basis: int = 4,
        max_points: int | None = None,
        min_spacing: float = 0.0,
        exclude: Ranges | None = None,
        smoothing: float = 0.0,
        n_permutations: int = 999,
        constraints: str | None = None,
        n_bootstrap: int = 5000,
        robust: bool = True,
        argvals: Argvals = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.min_dcor = min_dcor
        self.alpha = alpha
        self.model = model
        self.stepwise = stepwise
        self.n_basis = n_basis
        self.max_points = max_points
        self.min_spacing = min_spacing
        self.exclude = exclude
        self.smoothing = smoothing
        self.n_permutations = n_permutations
        self.constraints = constraints
        self.n_bootstrap = n_bootstrap
        self.robust = robust
        self.argvals = argvals
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: CurvesLike,
        y: Target,
        groups: Groups = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit. Tests see one average per group of replicates; the final model sees every row."""
        self._check_model(("auto", "lm", "gam", "pygam"))
        if self.constraints is not None and self.model != "pygam":
            raise ValueError("constraints need model='pygam'.")
        given = X, y, groups, sample_weight
        curves, observed, samples, outliers = self._read(given, numeric_response, MIN_SAMPLES)
        heavy, scans = samples.heavy(MIN_SAMPLES), samples.scans
        peaks = find_peaks(heavy, curves.axis, self)
        kind = self.model if len(peaks.positions) else "lm"
        self.linearity_ = self._test_linearity(heavy, curves.axis) if kind == "auto" else None
        if self.linearity_ is not None:
            kind = "gam" if self.linearity_.pvalue <= self.alpha else "lm"
        self.model_type_ = kind if isinstance(kind, str) else type(kind).__name__
        points, steps = samples.values[:, peaks.positions], all_kept(len(peaks.positions))
        with single_blas():
            if isinstance(kind, str):
                growth, steps = self._walk(points, samples, kind != "lm")
            self._keep(peaks, steps, points, samples)
            points, self.edf_ = curves.values[:, self.positions_], None
            head: Head
            errors: HeldOut | Interval | None
            if kind not in ("lm", "gam") and len(self.positions_):
                head, errors = foreign.number_head(kind, points, observed, scans, self.constraints)
            else:
                head, errors = self._additive_head(growth, points, observed, samples)
                if isinstance(errors, HeldOut) and self._flattered(len(heavy.values)):
                    errors = errors._replace(predicted=self._reselected(curves, samples))
        training = Training([curves.values], observed.values, scans, outliers.references)
        self._finish(curves, (Take(self.positions_),), head, errors, training)
        return self

    def _test_linearity(self, samples: Samples[Array], axis: Array) -> LinearityResult:
        allowed = allowed_points(axis, self.exclude)
        return linearity_test(
            samples.values if allowed.all() else samples.values[:, allowed],
            samples.response.values,
            argvals=axis[allowed],
            groups=samples.design,
            n_bootstrap=self.n_bootstrap,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )

    def _flattered(self, n: int) -> bool:
        """Whether so many columns were tried on `n` samples that the choice must be held out."""
        tried = len(self.peaks_) * (self.n_basis - 1 if self.model_type_ == "gam" else 1)
        return tried > 0 and n < _FEW_ROWS + _ROWS_PER_COLUMN * tried

    def _reselected(self, curves: Curves, samples: Samples[Array]) -> Array:
        """Each row's prediction when the peaks and the walk are redone without its fold.

        A fold takes as many peaks as the whole did, untested, since it has less power.
        """
        options = copy(self)
        options.alpha, options.min_dcor, options.max_points = 1.0, -1.0, len(self.peaks_)

        def predict(train: Array, rows: Array) -> Array:
            y, design = samples.response.take(train), samples.design.take(train)
            if len(train) < MIN_SAMPLES // 2 or not varies(y.values):
                return np.full(len(rows), np.average(y.values, weights=design.weights))
            fold = Samples(samples.values[train], y, design, design, None)
            found = find_peaks(fold.heavy(MIN_SAMPLES), curves.axis, options).positions
            smooth = self.model_type_ == "gam"
            growth, steps = self._walk(fold.values[:, found], fold, smooth, rough=True)
            points = curves.values[np.ix_(rows, found[steps["kept"].to_numpy()])]
            return gaussian_function([growth.model], final=False).predict(points)

        return predict_in_folds(predict, samples.response, samples.design, samples.averaged)[:, 0]

    def _verdict(self) -> list[str]:
        if (test := self.linearity_) is None:
            return []
        verdict = "rejected" if test.pvalue <= self.alpha else "not rejected"
        return [
            f"Linearity: {verdict} (PCvM {format_number(test.statistic)}, p = {test.pvalue:.2g})"
        ]
