"""Generalised additive models as estimators."""

from collections.abc import Collection, Hashable, Mapping
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike

from fdsel.additive.dispersion import FAMILIES
from fdsel.additive.growth import CLASS_RIDGE
from fdsel.additive.method import AdditiveOptions, fit_additive
from fdsel.additive.predictor import TableModel, TableRegressor
from fdsel.curves.options import check_choice, check_range
from fdsel.curves.response import class_response, numeric_response
from fdsel.curves.types import Data, Groups, Target
from fdsel.estimator.base import options_of, require_fitted
from fdsel.estimator.predictors import Classifier
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.read_curves import ResponseReader
from fdsel.fitting.read_table import read_table_set

_MIN_SAMPLES = 3


class _Additive(TableModel):
    n_samples_: int
    edf_: float
    deviance_: float
    terms_: pd.DataFrame

    def _fit(
        self, X: Data, y: Target, groups: Groups, weights: ArrayLike | None, read: ResponseReader
    ) -> Self:
        owner = type(self).__name__
        data = read_table_set(
            X, y, groups, weights, read, least=_MIN_SAMPLES, owner=owner, robust=self.robust
        )
        return self._adopt(fit_additive(data, options_of(self, AdditiveOptions)))

    def summary(self) -> str:
        """The terms, with their degrees of freedom and p-values."""
        require_fitted(self)
        return (
            f"{type(self).__name__} on {self.n_samples_} samples: edf {self.edf_:.2f}, "
            f"deviance {self.deviance_:.5g}\n"
            + "".join(f"{line}\n" for line in self._outlier_lines())
            + self.terms_.to_string(index=False, float_format="{:.3g}".format)
        )


class AdditiveRegressor(TableRegressor, _Additive):
    """A generalised additive model for a number: one thin plate smooth per numeric column.

    Text, bool and categorical columns are factors. Constant columns are left out. With at most 1.5
    samples per column, the numeric ones are lines under one ridge penalty, set by REML.

    Args:
        family: "gaussian"; or with a log link, "poisson" for counts or "gamma" for amounts.
        n_basis: Functions per smooth, constant included; lowered where rows or values are few.
        criterion: "reml" or "gcv" (UBRE for counts) chooses each term's smoothness.
        linear: Names of columns that enter as straight lines. An array's are "x0", "x1", ...
        periods: The period of each cyclic column, such as {"hour": 24}.
        robust: False fits every row, however far off its response is.

    Attributes:
        terms_ (DataFrame): The form, effective degrees of freedom and p-value of each term.
        edf_ (float): Their total, with the intercept.
        deviance_ (float): The residual sum of squares, or its analogue.
        gcv_ (float): The GCV score, or UBRE where the scale is known.
        outliers_ (ndarray): The rows that were set aside, with their `outlier_reasons_`.

    Examples:
        >>> import numpy as np
        >>> x = np.linspace(0, 6, 100)[:, None]
        >>> AdditiveRegressor().fit(x, np.sin(x[:, 0])).predict([[np.pi / 2]]).round(1)
        array([1.])
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        n_basis: int = 10,
        criterion: str = "reml",
        linear: Collection[Hashable] = (),
        periods: Mapping[Hashable, float] | None = None,
        robust: bool = True,
    ) -> None:
        self.robust = robust
        self.family = family
        self.n_basis = n_basis
        self.criterion = criterion
        self.linear = linear
        self.periods = periods

    def fit(
        self, X: Data, y: Target, groups: Groups = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit. With `groups`, replicates are averaged first."""
        check_choice("family", self.family, FAMILIES)
        return self._fit(X, y, groups, sample_weight, numeric_response)


class AdditiveClassifier(Classifier, _Additive):
    """A generalised additive model for classes: binomial for two, multinomial for more.

    Args:
        n_basis: Functions per smooth, constant included; lowered where rows or values are few.
        criterion: "reml" or "gcv" (here UBRE) chooses each term's smoothness.
        linear: Names of columns that enter as straight lines. An array's are "x0", "x1", ...
        periods: The period of each cyclic column, such as {"hour": 24}.
        ridge: A weak penalty on standardised coefficients, which keeps them finite when the
            classes separate.
        class_weight: As for `LMDCClassifier`, but by default the most probable class is taken.
        robust: As for the other predictors. Only curves and numbers can be outliers, so it sets
            nothing aside here.

    Attributes:
        terms_ (DataFrame): The form, effective degrees of freedom and p-value of each term.
    """

    def __init__(
        self,
        *,
        n_basis: int = 10,
        criterion: str = "reml",
        linear: Collection[Hashable] = (),
        periods: Mapping[Hashable, float] | None = None,
        ridge: float = CLASS_RIDGE,
        class_weight: ClassWeight = None,
        robust: bool = True,
    ) -> None:
        self.robust = robust
        self.n_basis = n_basis
        self.criterion = criterion
        self.linear = linear
        self.periods = periods
        self.ridge = ridge
        self.class_weight = class_weight

    def fit(
        self, X: Data, y: Target, groups: Groups = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit. With `groups`, replicates are averaged first."""
        check_range("ridge", self.ridge, 0)
        return self._fit(X, y, groups, sample_weight, class_response)
