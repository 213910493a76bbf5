"""Each estimator's name in a model file, and the findings that it keeps beside its recipe."""

from typing import Any, NamedTuple

import fdsel
from fdsel.numerics.regression.pls_measures import PLSMeasures
from fdsel.persistence.fields import (
    FLAG,
    INDICES,
    INTEGER,
    NAME,
    NUMBER,
    NUMBERS,
    ROWS,
    TABLE,
    TEXT,
    VALUE,
    Field,
    list_of,
    members,
    optional,
    record,
)


class Method(NamedTuple):
    """The estimator's public name, and its findings."""

    estimator: str
    findings: Field


def _method(estimator: str, **findings: tuple[str, Field]) -> Method:
    return Method(estimator, members(f"What {estimator} found.", **findings))


def _linearity(**figures: Any) -> object:
    return fdsel.LinearityResult(**figures)


def _band(**figures: Any) -> object:
    from fdsel.numerics.gam.coefficient_band import Band  # it needs SciPy

    return Band(**figures)


_POINTS = {"positions": ("positions_", INDICES), "dcor": ("dcor_", optional(NUMBERS))}
_PEAKS = _POINTS | {"threshold": ("threshold_", VALUE), "peaks": ("peaks_", TABLE)}
_STEPS = {"steps": ("steps_", TABLE)}
_OUTLIERS = {
    "set_aside": ("outliers_", INDICES),
    "reasons": ("outlier_reasons_", list_of(TEXT, list)),
}
_STEPWISE = _PEAKS | _STEPS | _OUTLIERS | {"model": ("model_type_", TEXT), "edf": ("edf_", NUMBER)}
_LINEARITY = record(
    _linearity,
    "The test of linearity.",
    statistic=VALUE,
    pvalue=NUMBER,
    basis=TEXT,
    components=("n_components", INTEGER),
    draws=("n_bootstrap", INTEGER),
    exact=FLAG,
)
_TUNED = {
    **_POINTS,
    **_STEPS,
    "pretreatment": ("pretreatment_", TEXT),
    "pretreatments": ("pretreatments_", TABLE),
    "model": ("model_type_", TEXT),
    **_OUTLIERS,
    "bands": ("bands_", optional(TABLE)),
    "frontier": ("frontier_", optional(TABLE)),
}
_PLS = record(
    PLSMeasures,
    "For the pretreated channels at `positions`; and the RMSECV with 1, 2, ... components.",
    positions=INDICES,
    vip=NUMBERS,
    selectivity_ratio=NUMBERS,
    loadings=ROWS,
    rmsecv=NUMBERS,
)
_ADDITIVE = {
    **_OUTLIERS,
    "samples": ("n_samples_", INTEGER),
    "terms": ("terms_", TABLE),
    "edf": ("edf_", NUMBER),
    "deviance": ("deviance_", VALUE),
    "gcv": ("gcv_", VALUE),
}
_BAND = record(
    _band,
    "A coefficient function's band is center +- factor * error, with two factors per level.",
    center=NUMBERS,
    error=NUMBERS,
    levels=NUMBERS,
    pointwise=NUMBERS,
    simultaneous=NUMBERS,
)
_FORWARD = {
    **_OUTLIERS,
    **_STEPS,
    "selected": ("selected_", list_of(NAME, list)),
    "path": ("dcor_path_", TABLE),
    "samples": ("n_samples_", INTEGER),
    "edf": ("edf_", NUMBER),
    "terms": ("terms_", optional(TABLE)),
    "design": ("design_", optional(TEXT)),
    "deviance_explained": ("deviance_explained_", optional(NUMBER)),
    "dispersion": ("dispersion_", optional(NUMBER)),
    "bands": ("_bands", optional(list_of(optional(_BAND), list))),
}
_DIRECTIONS = {
    "directions": ("directions_", ROWS),
    "kernel": ("kernel_", ROWS),
    "eigenvalues": ("eigenvalues_", NUMBERS),
    "components": ("n_components_", INTEGER),
    "predictors": ("n_pca_", INTEGER),
    "refined": ("n_refined_", INTEGER),
    "dimension_tests": ("dimension_tests_", optional(TABLE)),
}
_TRANSFERRED = {
    "standards": ("n_standards_", INTEGER),
    "corrections": ("corrections_", TABLE),
    "figures": ("figures_", TABLE),
    "cautions": ("cautions_", list_of(TEXT, list)),
}
METHODS = {
    "resample": _method("Resample"),
    "derivative": _method("Derivative"),
    "derivative columns": _method("DerivativeColumns"),
    "snv": _method("SNV"),
    "msc": _method("MSC", reference=("reference_", NUMBERS)),
    "emsc": _method("EMSC"),
    "absorbance": _method("Absorbance"),
    "despike": _method("Despike"),
    "register": _method("Register", template=("template_", NUMBERS)),
    "detrend": _method("Detrend"),
    "baseline": _method("Baseline"),
    "normalize": _method("Normalize"),
    "splice": _method("Splice", at=("at_", NUMBERS)),
    "basis": _method("BasisExpansion", mean=("mean_", NUMBERS), functions=("components_", ROWS)),
    "lmdc selection": _method("LMDCSelector", **_PEAKS),
    "recursive lmdc selection": _method("RecursiveLMDCSelector", **_POINTS, **_STEPS),
    "lmdc regression": _method(
        "LMDCRegressor", **_STEPWISE, linearity=("linearity_", optional(_LINEARITY))
    ),
    "lmdc classification": _method("LMDCClassifier", **_STEPWISE),
    "tuned regression": _method("LMDCRegressorCV", **_TUNED),
    "tuned classification": _method("LMDCClassifierCV", **_TUNED),
    "pls regression": _method(
        "PLSRegressorCV",
        pretreatment=("pretreatment_", TEXT),
        **_STEPS,
        **_OUTLIERS,
        measures=("_measures", optional(_PLS)),
    ),
    "identity": _method(
        "IdentityModel",
        pretreatment=("pretreatment_", TEXT),
        bands=("bands_", TABLE),
        figures=("figures_", TABLE),
        confusion=("confusion_", TABLE),
        **_OUTLIERS,
    ),
    "transferred identity": _method("TransferredIdentityModel", **_TRANSFERRED),
    "transferred regression": _method("TransferredRegressor", **_TRANSFERRED),
    "transferred classification": _method("TransferredClassifier", **_TRANSFERRED),
    "additive regression": _method("AdditiveRegressor", **_ADDITIVE),
    "additive classification": _method("AdditiveClassifier", **_ADDITIVE),
    "forward regression": _method("ForwardRegressor", **_FORWARD),
    "forward classification": _method("ForwardClassifier", **_FORWARD),
    "directional regression": _method("DirectionalRegression", **_DIRECTIONS),
    "sir": _method("SlicedInverseRegression", **_DIRECTIONS),
    "save": _method("SlicedAverageVariance", **_DIRECTIONS),
}
PIPELINE, PER_RESPONSE, SKIPPED = "pipeline", "one model per response", "passthrough"
