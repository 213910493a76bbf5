"""Forward selection of an additive model (Febrero-Bande et al. 2019)."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from fdsel.additive.growth import Growth
from fdsel.additive.table_fit import table_fit
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_weights import ClassWeight
from fdsel.fitting.fit import Fit
from fdsel.fitting.read_table import check_names, check_periods
from fdsel.forward.search import ForwardSearch
from fdsel.numerics.threads import single_blas


@dataclass(frozen=True)
class ForwardOptions:
    """See `ForwardRegressor` and `ForwardClassifier`."""

    alpha: float
    periods: Mapping[Hashable, float] | None
    force: Sequence[Hashable]
    exclude: Sequence[Hashable]
    max_covariates: int | None
    n_jobs: int | None
    family: str = "classes"
    class_weight: ClassWeight = None


def _findings(search: ForwardSearch, data: CalibrationSet) -> dict[str, object]:
    model = search.growth.model
    return search.findings(data) | {
        "terms_": search.terms(),
        "n_samples_": len(search.growth.y),
        "edf_": model.edf,
        "deviance_explained_": search.explained(search.growth),
        "dispersion_": model.fit.scale if model.family in ("poisson", "gamma") else None,
        "_evidence": search.evidence(),
    }


def forced_positions(data: CalibrationSet, options: ForwardOptions) -> list[int]:
    """Those of the covariates in `force`, once every option that names columns is checked."""
    check_names(data, "force", options.force)
    check_names(data, "exclude", options.exclude)
    check_periods(data, options.periods or {})
    if both := [name for name in options.force if name in options.exclude]:
        raise ValueError(f"{both[0]!r} is in both force and exclude. Choose one.")
    names = [item.name for item in data.layout.items]
    return [names.index(name) for name in dict.fromkeys(options.force)]


def fit_forward(data: CalibrationSet, options: ForwardOptions) -> Fit:
    """Add the covariate that depends most on the residuals, for as long as the model improves."""
    forced, samples = forced_positions(data, options), data.averaged
    with single_blas():
        null = Growth.null(samples.response, options.family, reml=True, study=samples.design)
        search = ForwardSearch(samples.covariates, null, options.periods or {}, options.alpha)
        search.run(forced, options.max_covariates, options.n_jobs)
        findings = _findings(search, data)
        return table_fit(data, list(search.chosen), search.growth, findings, options.class_weight)
