"""Forward selection as estimators."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fdsel.additive.dispersion import FAMILIES
from fdsel.additive.growth import Growth
from fdsel.additive.predictor import TableRegressor, table_recipe
from fdsel.additive.table import TrainingTable, read_training_table
from fdsel.curves.convert import take_rows
from fdsel.curves.options import check_choice, check_count, check_level
from fdsel.curves.response import Response, class_response, numeric_response
from fdsel.curves.types import Data, Groups, Target
from fdsel.estimator.base import adopt
from fdsel.estimator.predictors import Classifier
from fdsel.estimator.refits import with_refitted_intervals
from fdsel.forward.findings import ForwardFindings
from fdsel.forward.search import Search
from fdsel.numerics.threads import single_blas
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.reading import read_inputs
from fdsel.study.design import StudyDesign
from fdsel.study.quiet import warn_unless_refitting
from fdsel.study.significance import is_dependent
from fdsel.study.worth import Worth

MIN_SAMPLES = 6  # what a fold leaves of 8
_FEW_SAMPLES = 100


def _flattered(design: StudyDesign) -> bool:
    """Whether the choice of forms fits the samples so closely that it must be held out too."""
    share = Worth.of(design.weights, len(design)).count / len(design)
    return is_dependent(design) or design.n_samples * share < _FEW_SAMPLES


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

    def _fit(
        self,
        given: tuple[Data, Target, Groups, ArrayLike | None],
        read: Callable[[Target, int], Response],
        family: str,
        class_weight: ClassWeight = None,
    ) -> Self:
        check_level("alpha", self.alpha)
        check_count("max_covariates", self.max_covariates, max(1, len(self.force)), optional=True)
        owner = type(self).__name__
        table = read_training_table(
            given, read, MIN_SAMPLES, owner, list(self.exclude), robust=self.robust, holes=True
        )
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
            recipe = table_recipe(table, list(search.chosen), search.growth, class_weight)
            design = table.samples.scans
            if family != "classes" and search.chosen and _flattered(design):
                X = given[0] if hasattr(given[0], "__getitem__") else np.asarray(given[0])
                rows = take_rows(X, table.rows)
                inputs, observed = read_inputs(recipe, rows, owner).tables(), table.observed.values
                recipe = with_refitted_intervals(recipe, inputs, self, rows, observed, design)
            adopt(self, recipe)
            self._keep_findings(search, table)
        if not self.selected_:
            warn_unless_refitting(
                f"No covariate is significantly related to y, so {owner} predicts "
                f"the {'class shares' if family == 'classes' else 'mean'} of the training set.",
                stacklevel=3,
            )
        return self

    def _keep_findings(self, search: Search, table: TrainingTable) -> None:
        names = [covariate.column.name for covariate in table.covariates]
        model = search.growth.model
        self.outliers_, self.outlier_reasons_ = table.outliers
        self.steps_, self.terms_ = search.steps(), search.terms()
        self.selected_ = [names[k] for k in search.chosen]
        self.dcor_path_ = pd.DataFrame(np.reshape(search.path, (-1, len(names))), columns=names)
        self.n_samples_, self.design_ = len(search.growth.y), table.samples.scans.describe()
        self.edf_, self.deviance_explained_ = model.edf, search.explained(search.growth)
        self.dispersion_ = model.fit.scale if model.family in ("poisson", "gamma") else None
        self._evidence = search.evidence()
        self.__dict__.pop("_bands", None)


class ForwardRegressor(TableRegressor, _Forward):
    """Forward selection of an additive model over curves, scalars, blocks, factors and angles.

    At each step the candidate most dependent on the residuals is tried in its best form, and it
    stays if the model improves. X is a DataFrame, a dict or an `xarray.Dataset`. A missing
    scalar gets its median, and a missing label the commonest level.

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
        return self._fit((X, y, groups, sample_weight), numeric_response, self.family)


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
        given = X, y, groups, sample_weight
        return self._fit(given, class_response, "classes", self.class_weight)
