"""A generalised additive model on every column of a table."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdsel.additive.entry import term_pvalue
from fdsel.additive.growth import START, Growth
from fdsel.additive.table_fit import table_fit
from fdsel.additive.terms import (
    Built,
    cyclic_term,
    factor_term,
    linear_term,
    shrunk_lines,
    smooth_term,
)
from fdsel.curves.covariates import Covariate
from fdsel.curves.options import check_choice, check_count
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.fit import Fit
from fdsel.fitting.read_table import check_names, check_periods
from fdsel.fitting.refits import needs_refits
from fdsel.numerics.threads import single_blas
from fdsel.prediction.terms import FactorTerm, LinearTerm
from fdsel.study.effective_size import EffectiveSize

MAX_COEFFICIENTS = 3000
_ROWS_PER_LINE = 1.5  # with no more, unpenalised lines come close to interpolating the noise
_GCV_STARTS = (START, 0.0, -10.0)  # GCV often has several minima


@dataclass(frozen=True)
class AdditiveOptions:
    """See `AdditiveRegressor` and `AdditiveClassifier`."""

    n_basis: int
    criterion: str
    linear: Collection[Hashable]
    periods: Mapping[Hashable, float] | None
    family: str = "gaussian"
    ridge: float = 0.0
    class_weight: ClassWeight = None


def _term(covariate: Covariate, options: AdditiveOptions, n_basis: int, crowded: bool) -> Built:
    name, kind, x = covariate.column.name, covariate.column.kind, covariate.values
    if kind == "factor":
        return factor_term(x)
    if kind != "scalar":
        raise ValueError(
            f"Column {name!r} is a {kind} covariate. Expand it with BasisExpansion first, "
            "or use ForwardRegressor or ForwardClassifier."
        )
    if options.periods and name in options.periods:
        return cyclic_term(x, float(options.periods[name]), max(1, n_basis // 2))
    if crowded:
        return shrunk_lines(x[:, None], np.ones(1))
    return linear_term(x) if name in options.linear else smooth_term(x, n_basis)


def _size(
    used: list[Covariate], samples: CalibrationSet, options: AdditiveOptions
) -> tuple[int, bool]:
    """The functions per smooth that the samples support, and whether even lines crowd them."""
    n, periods = len(samples), options.periods or {}
    count = EffectiveSize.of(samples.design.weights, n).count
    levels = sum(len(set(c.values)) - 2 for c in used if c.column.kind == "factor")
    n_basis = int(np.clip((count - 2 - levels) // max(1, len(used)) + 1, 2, options.n_basis))
    outputs = max(1, samples.response.columns().shape[1] - 1)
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


def fit_additive(data: CalibrationSet, options: AdditiveOptions) -> Fit:
    """A term for each input that varies, with its smoothness chosen by REML or GCV."""
    samples = data.averaged
    check_count("n_basis", options.n_basis, 3)
    check_choice("criterion", options.criterion, ("reml", "gcv"))
    check_names(data, "linear", options.linear)
    check_periods(data, options.periods or {})
    live = [k for k, covariate in enumerate(samples.covariates) if covariate.varies]
    used = [samples.covariates[k] for k in live]
    n_basis, crowded = _size(used, samples, options)
    reml, study = options.criterion == "reml" or crowded, samples.design
    family = options.family if data.response.classes is None else "classes"
    with single_blas():
        null = Growth.null(samples.response, family, reml=reml, ridge=options.ridge, study=study)
        null = replace(null, tied=crowded)
        terms = [_term(covariate, options, n_basis, crowded) for covariate in used]
        starts = (START,) if reml else _GCV_STARTS
        fits = (null.plus(terms, final=True, start=start) for start in starts)
        growth = min(fits, key=lambda fit: fit.model.fit.score)
    model = growth.model
    forms = {LinearTerm: "linear", FactorTerm: "factor"}
    table = {
        "term": [covariate.column.name for covariate in used],
        "form": [forms.get(type(part.terms[0]), "smooth") for part in terms],
        "edf": [model.term_edf(k) for k in range(len(used))],
        "pvalue": [term_pvalue(growth, k) for k in range(len(used))],
    }
    findings = {
        "terms_": pd.DataFrame(table),
        "n_samples_": len(samples),
        "edf_": model.edf,
        "deviance_": model.deviance,
        "gcv_": model.gcv,
    }
    retune = needs_refits(data.design, len(model.fit.rho))
    with single_blas():
        return table_fit(data, live, growth, findings, options.class_weight, retune=retune)
