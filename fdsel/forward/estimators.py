"""Forward selection as estimators."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth
from fdsel.additive.predictor import AdditiveClassification, AdditivePredictor, AdditiveRegression
from fdsel.additive.terms import LinearTerm, ScoresTerm
from fdsel.curves.estimator import require_fitted
from fdsel.curves.options import check_choice, check_count, check_level
from fdsel.curves.response import Response, class_response, numeric_response
from fdsel.dependence.curve import labelled_curve
from fdsel.forward.search import Search
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.threads import single_blas

MIN_SAMPLES = 8


class _Forward(AdditivePredictor):
    def __init__(
        self,
        *,
        alpha: float = 0.05,
        periods: Mapping[Hashable, float] | None = None,
        force: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        max_covariates: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.periods = periods
        self.force = force
        self.exclude = exclude
        self.max_covariates = max_covariates
        self.n_jobs = n_jobs

    def _fit(
        self, X: Any, y: Any, groups: Any, read: Callable[[Any, int], Response], family: str
    ) -> Response:
        check_level("alpha", self.alpha)
        check_count("max_covariates", self.max_covariates, max(1, len(self.force)), optional=True)
        covariates, response = self._fit_table(X, y, groups, read, MIN_SAMPLES, list(self.exclude))
        self._check_names("force", self.force)
        self._check_names("exclude", self.exclude)
        self._check_periods(self.periods or {}, covariates)
        if both := [name for name in self.force if name in self.exclude]:
            raise ValueError(f"{both[0]!r} is in both force and exclude. Choose one.")
        names = [covariate.column.name for covariate in covariates]
        forced = [names.index(name) for name in dict.fromkeys(self.force)]
        with single_blas():
            null = Growth.null(response, family, reml=True)
            search = Search(covariates, null, self.periods or {}, self.alpha)
            search.run(forced, self.max_covariates, self.n_jobs)
        self.model_, self.steps_ = search.growth.model, search.steps()
        self.columns_ = [covariates[k].column for k in search.chosen]
        self.selected_ = [names[k] for k in search.chosen]
        self.dcor_path_ = pd.DataFrame(np.reshape(search.path, (-1, len(names))), columns=names)
        if not self.selected_:
            warnings.warn(
                f"No covariate is significantly related to y, so {type(self).__name__} predicts "
                f"the {'class shares' if family == 'classes' else 'mean'} of the training set.",
                stacklevel=3,
            )
        return response

    def beta(self, name: Hashable) -> Any:
        """The coefficient function of a curve that entered linearly, as a DataArray.

        The curve contributes the integral of (X(t) - mean(t)) beta(t) to the link.
        """
        require_fitted(self, "model_")
        if name not in self.selected_:
            raise ValueError(f"{name!r} was not selected. The model has {self.selected_}.")
        k, model = self.selected_.index(name), self.model_
        term, layout = model.terms[k], self.columns_[k].layout
        if self.columns_[k].kind != "curve" or layout is None or not isinstance(term, ScoresTerm):
            raise ValueError(f"{name!r} is not a curve. See contributions() for its effect.")
        scales = [part.scale for part in term.parts if isinstance(part, LinearTerm)]
        if len(scales) < len(term.parts) or len(model.fit.coefficients) > 1:
            raise ValueError(
                f"{name!r} has no single beta(t): that needs a linear form and at most two "
                "classes. See contributions() for its effect."
            )
        slopes = model.unit * model.fit.coefficients[0, model.spans[k]] / scales
        return labelled_curve(
            term.analysis @ slopes / quadrature_weights(layout.axis), layout, "beta"
        )

    def summary(self) -> str:
        """What was selected, and every candidate that was tried."""
        require_fitted(self, "model_")
        tried = self.steps_.dropna(subset="step").drop(columns=["step", "kept"])
        names = ", ".join(map(str, self.selected_)) or "none"
        head = f"Selected {len(self.selected_)} of {len(self.steps_)} candidates: {names}"
        table = tried.to_string(index=False, float_format="{:.3g}".format)
        return f"{head}\n\n{table}" if len(tried) else head


class ForwardRegressor(AdditiveRegression, _Forward):
    """Forward selection of an additive model over curves, scalars, blocks, factors and angles.

    At each step the candidate most dependent on the residuals is tried in its best form, and it
    stays if the model improves. X is a DataFrame, a dict or an `xarray.Dataset`.

    Args:
        family: "gaussian" or "poisson".
        alpha: The level of both tests of a step; the first is corrected for all candidates.
        periods: The period of each directional column, such as {"hour": 24}.
        force: Names that enter first, untested.
        exclude: Names that are never read.
        max_covariates: Stop at this many, forced ones included.
        n_jobs: Threads; by default every core.

    Attributes:
        selected_ (list): Names, in order of entry.
        steps_ (DataFrame): Each candidate's correlation, p-values, form, fit and verdict.
        dcor_path_ (DataFrame): Every candidate's correlation with the residuals of each model.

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
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            periods=periods,
            force=force,
            exclude=exclude,
            max_covariates=max_covariates,
            n_jobs=n_jobs,
        )
        self.family = family

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select and fit. With `groups`, replicates are averaged first."""
        check_choice("family", self.family, ("gaussian", "poisson"))
        self._fit(X, y, groups, numeric_response, self.family)
        return self


class ForwardClassifier(AdditiveClassification, _Forward):
    """Forward selection for two or more classes.

    The options and attributes are those of `ForwardRegressor`, without `family`.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select and fit. With `groups`, replicates are averaged first."""
        self.classes_ = np.asarray(self._fit(X, y, groups, class_response, "classes").classes)
        return self
