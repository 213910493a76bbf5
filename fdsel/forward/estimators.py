"""Forward selection as estimators."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth
from fdsel.additive.predictor import TableModel, TableRegressor, read_training_table, table_recipe
from fdsel.curves.layout import labelled_curve
from fdsel.curves.options import check_choice, check_count, check_level
from fdsel.curves.response import Response, class_response, numeric_response
from fdsel.curves.types import Data, Groups, Target
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.predictors import Classifier
from fdsel.estimator.refits import with_refitted_intervals
from fdsel.forward.search import Search
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.threads import single_blas
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.effects import straight_slopes
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.steps import LinearMap
from fdsel.study.quiet import warn_nothing_found

if TYPE_CHECKING:
    import xarray as xr

MIN_SAMPLES = 8


class _Forward(TableModel):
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
        self,
        X: Data,
        y: Target,
        groups: Groups,
        read: Callable[[Target, int], Response],
        family: str,
    ) -> Self:
        check_level("alpha", self.alpha)
        check_count("max_covariates", self.max_covariates, max(1, len(self.force)), optional=True)
        owner = type(self).__name__
        table = read_training_table(X, y, groups, read, MIN_SAMPLES, owner, list(self.exclude))
        table.check_names("force", self.force)
        table.check_names("exclude", self.exclude)
        table.check_periods(self.periods or {})
        covariates, response = table.covariates, table.response
        if both := [name for name in self.force if name in self.exclude]:
            raise ValueError(f"{both[0]!r} is in both force and exclude. Choose one.")
        names = [covariate.column.name for covariate in covariates]
        forced = [names.index(name) for name in dict.fromkeys(self.force)]
        with single_blas():
            null = Growth.null(response, family, reml=True, study=table.samples.design)
            search = Search(covariates, null, self.periods or {}, self.alpha)
            search.run(forced, self.max_covariates, self.n_jobs)
            weights = getattr(self, "class_weight", None)
            recipe, design = (
                table_recipe(table, list(search.chosen), search.growth, weights),
                table.samples.scans,
            )
            if family == "gaussian" and search.chosen and not design.independent:
                # Forms are chosen as if the rows were independent, and so fit a batch too closely.
                inputs, observed = read_inputs(recipe, X, owner).tables(), table.observed.values
                recipe = with_refitted_intervals(recipe, inputs, self, X, observed, design)
        adopt(self, recipe)
        self.steps_ = search.steps()
        self.selected_ = [names[k] for k in search.chosen]
        self.dcor_path_ = pd.DataFrame(np.reshape(search.path, (-1, len(names))), columns=names)
        if not self.selected_:
            warn_nothing_found(
                f"No covariate is significantly related to y, so {owner} predicts "
                f"the {'class shares' if family == 'classes' else 'mean'} of the training set.",
                stacklevel=3,
            )
        return self

    def beta(self, name: Hashable) -> "xr.DataArray":
        """The coefficient function of a curve that entered linearly, as a DataArray.

        The curve contributes the integral of (X(t) - mean(t)) beta(t) to the link.
        """
        require_fitted(self)
        if name not in self.selected_:
            raise ValueError(f"{name!r} was not selected. The model has {self.selected_}.")
        k, recipe = self.selected_.index(name), self.recipe_
        item = recipe.layout.items[k]
        if item.kind != "curve" or item.layout is None:
            raise ValueError(f"{name!r} is not a curve. See contributions() for its effect.")
        slopes = straight_slopes(recipe.heads[0], slice(recipe.edges[k], recipe.edges[k + 1]))
        if slopes is None or not isinstance(scores := recipe.features[k].steps[0], LinearMap):
            raise ValueError(
                f"{name!r} has no single beta(t): that needs a linear form and at most two "
                "classes. See contributions() for its effect."
            )
        beta = scores.matrix(item.size) @ slopes / quadrature_weights(item.layout.axis)
        return labelled_curve(beta, item.layout, "beta")

    def summary(self) -> str:
        """What was selected, and every candidate that was tried."""
        require_fitted(self)
        tried = self.steps_.dropna(subset="step").drop(columns=["step", "kept"])
        names = ", ".join(map(str, self.selected_)) or "none"
        head = f"Selected {len(self.selected_)} of {len(self.steps_)} candidates: {names}"
        table = tried.to_string(index=False, float_format="{:.3g}".format)
        return f"{head}\n\n{table}" if len(tried) else head


class ForwardRegressor(TableRegressor, _Forward):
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

    def fit(self, X: Data, y: Target, groups: Groups = None) -> Self:
        """Select and fit. With `groups`, replicates are averaged first."""
        check_choice("family", self.family, ("gaussian", "poisson"))
        return self._fit(X, y, groups, numeric_response, self.family)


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
        self.class_weight = class_weight

    def fit(self, X: Data, y: Target, groups: Groups = None) -> Self:
        """Select and fit. With `groups`, replicates are averaged first."""
        return self._fit(X, y, groups, class_response, "classes")
