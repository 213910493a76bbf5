"""Forward selection as estimators."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags

from fdsel.additive.dispersion import FAMILIES
from fdsel.additive.predictor import TableRegressor
from fdsel.curves.convert import take_rows
from fdsel.curves.curve_response import is_curve, leading_score, read_curve_response
from fdsel.curves.options import check_choice, check_count, check_level
from fdsel.curves.response import class_response, numeric_response
from fdsel.curves.survival import refuse_survival
from fdsel.curves.types import Data, Groups, Target, Values
from fdsel.estimator.base import options_of
from fdsel.estimator.predictors import Classifier
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.fit import Fit
from fdsel.fitting.read_curves import ResponseReader
from fdsel.fitting.read_table import read_table_set
from fdsel.fitting.refits import needs_refits, with_refitted_intervals
from fdsel.forward.curve_method import fit_forward_curves
from fdsel.forward.findings import ForwardFindings
from fdsel.forward.method import ForwardOptions, fit_forward
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.predict import predict_band
from fdsel.study.design import StudyDesign
from fdsel.study.weights import drop_weightless

MIN_SAMPLES = 6  # what a fold leaves of 8


class _Forward(ForwardFindings):
    def __init__(
        self,
        *,
        alpha: float = 0.05,
        periods: Mapping[Hashable, float] | None = None,
        force: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        max_covariates: int | None = None,
        robust: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.periods = periods
        self.force = force
        self.exclude = exclude
        self.max_covariates = max_covariates
        self.robust = robust
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True  # in scalars and factors
        return tags

    def _read(
        self, X: Data, y: Target, groups: Groups, weights: ArrayLike | None, read: ResponseReader
    ) -> CalibrationSet:
        check_level("alpha", self.alpha)
        check_count("max_covariates", self.max_covariates, max(1, len(self.force)), optional=True)
        return read_table_set(
            X,
            y,
            groups,
            weights,
            read,
            least=MIN_SAMPLES,
            owner=type(self).__name__,
            robust=self.robust,
            exclude=list(self.exclude),
            holes=True,
        )

    def _select(
        self, X: Data, y: Target, groups: Groups, weights: ArrayLike | None, read: ResponseReader
    ) -> Fit:
        data = self._read(X, y, groups, weights, read)
        return fit_forward(data, options_of(self, ForwardOptions))

    def _adopt(self, fit: Fit) -> Self:
        with suppress(AttributeError):
            del self._bands  # cached from an earlier fit
        super()._adopt(fit)
        if not self.selected_ and not fit.data.design.refit:
            fallback = "mean" if fit.data.response.classes is None else "class shares"
            warnings.warn(
                f"No covariate is significantly related to y, so {type(self).__name__} predicts "
                f"the {fallback} of the training set.",
                stacklevel=3,
            )
        return self


class ForwardRegressor(TableRegressor, _Forward):
    """Forward selection of an additive model over curves, scalars, blocks, factors and angles.

    At each step the candidate most dependent on the residuals is tried in its best form, and it
    stays if the model improves. X is a DataFrame, a dict or an `xarray.Dataset`. A missing
    scalar gets its median, and a missing label the commonest level.

    y may be a curve, with or without holes: a scikit-fda object, or a DataFrame or DataArray that
    is labelled by its axis. `predict` then gives curves in that form.

    Args:
        family: "gaussian"; or with a log link, "poisson" for counts or "gamma" for amounts.
            Counts may be overdispersed.
        alpha: The level of both tests of a step; the first is corrected for all candidates.
        periods: The period of each directional column, such as {"hour": 24}.
        force: Names that enter first, untested.
        exclude: Names that are never read.
        max_covariates: Stop at this many, forced ones included.
        robust: False fits every row, however far off its response or one of its curves is.
        n_jobs: Threads; by default every core.

    Attributes:
        selected_ (list): Names, in order of entry.
        steps_ (DataFrame): Each candidate's correlation, p-values, form, fit and verdict.
        dcor_path_ (DataFrame): Every candidate's correlation with the residuals of each model.
        terms_ (DataFrame): Each selected covariate's form and degrees of freedom in the final
            model, and as `effect` the standard deviation of its contribution.
        curve_points_ (dict): The points of each curve that entered through a few of them.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.
        edf_ (float): The model's effective degrees of freedom.
        deviance_explained_ (float): Its share of the deviance, on the training rows.
        dispersion_ (float): For gamma, the variance over the squared mean. For counts, the variance
            over the mean; 1 unless it is significantly more.

    Examples:
        >>> from fdsel.datasets import make_mixed_covariates
        >>> X, y, truth = make_mixed_covariates()
        >>> set(ForwardRegressor(periods={"hour": 24}).fit(X, y).selected_) == set(truth)
        True
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        alpha: float = 0.05,
        periods: Mapping[Hashable, float] | None = None,
        force: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        max_covariates: int | None = None,
        robust: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            periods=periods,
            force=force,
            exclude=exclude,
            max_covariates=max_covariates,
            robust=robust,
            n_jobs=n_jobs,
        )
        self.family = family

    def fit(
        self, X: Data, y: Target, groups: Groups = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Select and fit. `groups` may name replicates, which are averaged, or subjects."""
        check_choice("family", self.family, FAMILIES)
        refuse_survival(y)
        if is_curve(y):
            return self._adopt(self._select_for_curves(X, y, groups, sample_weight))
        if len(shape := np.asarray(y).shape) == 2 and shape[1] > 1:
            raise ValueError(
                f"y should be a 1d array, but has shape {shape}. If its rows are curves, "
                "pass fdsel.as_curves(y, argvals). For several responses, fit a model to each."
            )
        fit = self._select(X, y, groups, sample_weight, numeric_response)
        self._adopt(fit)
        if needs_refits((data := fit.data).design, len(self.selected_)):
            X = take_rows(X if hasattr(X, "__getitem__") else np.asarray(X), data.rows)
            with single_blas():
                self.recipe_ = with_refitted_intervals(
                    self.recipe_, data.inputs, self._refit, X, data.response.values, data.design
                )
        return self

    def _select_for_curves(
        self, X: Data, y: Target, groups: Groups, sample_weight: ArrayLike | None
    ) -> Fit:
        if self.family != "gaussian":
            raise ValueError(f"A curve as the response has no family {self.family!r}. Omit family.")
        (X, y, groups, kept), weights = drop_weightless(X, y, groups, sample_weight)
        curves = read_curve_response(y)
        data = self._read(X, leading_score(curves), groups, weights, numeric_response)
        if kept is not None and data.given is not None:
            data = replace(data, given=(kept[data.given[0]], data.given[1]))
        return fit_forward_curves(data, curves, options_of(self, ForwardOptions))

    def predict_band(
        self, X: Data, *, level: float = 0.95, simultaneous: bool = True
    ) -> tuple[Values, Values]:
        """Where the response is a curve: the lower and the upper edge of its prediction band.

        Args:
            X: As for `predict`.
            level: The band's coverage.
            simultaneous: The band holds that share of new curves whole. If False it is pointwise,
                as in `predict_table`: it holds that share of their points.
        """
        return predict_band(self._recipe, X, level, simultaneous, type(self).__name__)

    def _refit(self, X: Data, y: Array, design: StudyDesign) -> Self:
        return clone(self)._adopt(self._select(X, y, design, None, numeric_response))


class ForwardClassifier(Classifier, _Forward):
    """Forward selection for two or more classes.

    The options and attributes are those of `ForwardRegressor`, without `family`.
    `class_weight` is as for `LMDCClassifier`.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        periods: Mapping[Hashable, float] | None = None,
        force: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        max_covariates: int | None = None,
        class_weight: ClassWeight = "auto",
        robust: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            periods=periods,
            force=force,
            exclude=exclude,
            max_covariates=max_covariates,
            robust=robust,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def fit(
        self, X: Data, y: Target, groups: Groups = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Select and fit. `groups` may name replicates, which are averaged, or subjects."""
        return self._adopt(self._select(X, y, groups, sample_weight, class_response))
