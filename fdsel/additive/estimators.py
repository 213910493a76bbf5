"""Generalised additive models as estimators."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.additive.dispersion import FAMILIES
from fdsel.additive.entry import term_pvalue
from fdsel.additive.growth import CLASS_RIDGE, START, Growth
from fdsel.additive.predictor import TableModel, TableRegressor, table_recipe
from fdsel.additive.table import TrainingTable, read_training_table
from fdsel.additive.terms import (
    Built,
    cyclic_term,
    factor_term,
    linear_term,
    shrunk_lines,
    smooth_term,
)
from fdsel.curves.covariates import Covariate
from fdsel.curves.options import check_choice, check_count, check_range
from fdsel.curves.response import class_response, numeric_response
from fdsel.curves.types import Data, Groups, Target
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.predictors import Classifier
from fdsel.numerics.threads import single_blas
from fdsel.prediction.class_weights import ClassWeight
from fdsel.prediction.terms import FactorTerm, LinearTerm
from fdsel.study.worth import Worth

MAX_COEFFICIENTS = 3000
_ROWS_PER_LINE = 1.5  # with no more, unpenalised lines come close to interpolating the noise
# Below so many samples, plus so many per smoothing parameter, their choice flatters the errors.
_FEW_ROWS, _ROWS_PER_SMOOTH = 15, 6
_GCV_STARTS = (START, 0.0, -10.0)  # GCV often has several minima


class _Additive(TableModel):
    n_basis: int
    criterion: str
    linear: Collection[Hashable]
    periods: Mapping[Hashable, float] | None

    def _term(self, covariate: Covariate, n_basis: int, crowded: bool) -> Built:
        name, kind, x = covariate.column.name, covariate.column.kind, covariate.values
        if kind == "factor":
            return factor_term(x)
        if kind != "scalar":
            raise ValueError(
                f"Column {name!r} is a {kind} covariate. Expand it with BasisExpansion first, "
                "or use ForwardRegressor or ForwardClassifier."
            )
        if self.periods and name in self.periods:
            return cyclic_term(x, float(self.periods[name]), max(1, n_basis // 2))
        if crowded:
            return shrunk_lines(x[:, None], np.ones(1))
        return linear_term(x) if name in self.linear else smooth_term(x, n_basis)

    def _size(self, used: list[Covariate], table: TrainingTable) -> tuple[int, bool]:
        """The functions per smooth that the samples support, and whether even lines crowd them."""
        n, periods = len(table.response.values), self.periods or {}
        count = Worth.of(table.samples.design.weights, n).count
        levels = sum(len(set(c.values)) - 2 for c in used if c.column.kind == "factor")
        n_basis = int(np.clip((count - 2 - levels) // max(1, len(used)) + 1, 2, self.n_basis))
        outputs = max(1, table.response.columns().shape[1] - 1)
        if (size := outputs * (levels + len(used) * (n_basis - 1))) > MAX_COEFFICIENTS:
            raise ValueError(
                f"The model would have about {size} coefficients, and the limit is "
                f"{MAX_COEFFICIENTS}. Lower n_basis, drop ID-like columns, "
                "or select covariates first."
            )
        free = levels + sum(c.column.kind == "factor" or c.column.name in periods for c in used)
        if levels + len(used) >= n and free >= n - 1:
            raise ValueError(
                f"{n} samples cannot support {levels + len(used) + 1} unpenalised coefficients. "
                "Drop ID-like columns, or select covariates first."
            )
        return n_basis, count - levels <= _ROWS_PER_LINE * len(used)

    def _fit(
        self, table: TrainingTable, family: str, ridge: float, class_weight: ClassWeight = None
    ) -> Self:
        check_count("n_basis", self.n_basis, 3)
        check_choice("criterion", self.criterion, ("reml", "gcv"))
        table.check_names("linear", self.linear)
        table.check_periods(self.periods or {})
        live = [k for k, covariate in enumerate(table.covariates) if covariate.varies]
        used = [table.covariates[k] for k in live]
        n_basis, crowded = self._size(used, table)
        reml, study = self.criterion == "reml" or crowded, table.samples.design
        with single_blas():
            null = Growth.null(table.response, family, reml=reml, ridge=ridge, study=study)
            null = replace(null, tied=crowded)
            terms = [self._term(covariate, n_basis, crowded) for covariate in used]
            starts = (START,) if reml else _GCV_STARTS
            fits = (null.plus(terms, final=True, start=start) for start in starts)
            growth = min(fits, key=lambda fit: fit.model.fit.score)
        model = growth.model
        self.outliers_, self.outlier_reasons_ = table.outliers
        self.n_samples_ = len(growth.y)
        self.edf_, self.deviance_, self.gcv_ = model.edf, model.deviance, model.gcv
        forms = {LinearTerm: "linear", FactorTerm: "factor"}
        self.terms_ = pd.DataFrame(
            {
                "term": [covariate.column.name for covariate in used],
                "form": [forms.get(type(part.terms[0]), "smooth") for part in terms],
                "edf": [model.term_edf(k) for k in range(len(used))],
                "pvalue": [term_pvalue(growth, k) for k in range(len(used))],
            }
        )
        chosen = len(model.fit.rho)
        retune = chosen > 0 and model.count < _FEW_ROWS + _ROWS_PER_SMOOTH * chosen
        with single_blas():
            adopt(self, table_recipe(table, live, growth, class_weight, retune=retune))
        return self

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
        given = X, y, groups, sample_weight
        table = read_training_table(
            given, numeric_response, 3, type(self).__name__, robust=self.robust
        )
        return self._fit(table, self.family, 0.0)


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
        given = X, y, groups, sample_weight
        table = read_training_table(
            given, class_response, 3, type(self).__name__, robust=self.robust
        )
        return self._fit(table, "classes", self.ridge, self.class_weight)
