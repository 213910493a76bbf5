"""The unfitted model that a request asks for."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.multioutput import MultiOutputRegressor

import fdsel
from fdsel.io.reading import SPECTRUM
from fdsel.workflow.filters import filter_options
from fdsel.workflow.request import OptionError, Request

Keywords = dict[str, Any]


def _check_task(request: Request, classify: bool) -> None:
    if request.class_weight is not None and not classify:
        raise OptionError("--class-weight needs classes, but the target is taken as a number.")
    for_numbers = {
        "--family": request.family,
        "--method pls": request.method == "pls",
    }
    for flag, given in for_numbers.items():
        if given and classify:
            raise OptionError(f"{flag} needs numbers, but the target is taken as classes.")


def _class_weight(request: Request) -> Keywords:
    if request.class_weight == "none":
        return {"class_weight": None}
    return request.given("class_weight")


def _point_options(request: Request) -> Keywords:
    most = {"max_points": None} if request.max_points == "all" else request.given("max_points")
    given = request.given("exclude", "min_dcor", "alpha", "model")
    return given | most | {"random_state": request.seed}


def _pins(request: Request) -> Keywords:
    pins = request.given("ranges", "pretreatment", "points", "n_components")
    if isinstance(texts := request.pretreatment, list | tuple) and len(texts) == 1:
        pins["pretreatment"] = texts[0]
    return pins


def _tuned(request: Request, classify: bool) -> BaseEstimator:
    options: Keywords = _point_options(request) | _class_weight(request) | filter_options(request)
    options |= _pins(request)
    # Without a test set the folds run side by side, so `jobs` is theirs.
    n_jobs = request.jobs if request.test or request.jobs == 1 else None
    return (fdsel.LMDCClassifierCV if classify else fdsel.LMDCRegressorCV)(n_jobs=n_jobs, **options)


def _pls(request: Request) -> BaseEstimator:
    pls = fdsel.PLSRegressorCV(**request.given("exclude"), **_pins(request))
    return pls.set_params(max_components=request.components or pls.max_components)


def _forward(request: Request, classify: bool, smooth: list[str]) -> list[BaseEstimator]:
    search = (fdsel.ForwardClassifier if classify else fdsel.ForwardRegressor)(
        periods=dict(request.periods),
        max_covariates=None if request.max_points == "all" else request.max_points,
        n_jobs=request.jobs,
        force=tuple(request.always),
        **request.given("alpha", "family"),
        **_class_weight(request),
    )
    if not smooth:
        return [search]
    orders = (0, 1, 2) if request.derivative is None else (request.derivative,)
    derivatives = fdsel.DerivativeColumns(
        column=None if smooth == [SPECTRUM] else [*smooth], orders=orders
    )
    return [derivatives, search]


def _on_peaks(request: Request, classify: bool) -> list[BaseEstimator]:
    """For lmdc, sdr and `select`."""
    steps: list[BaseEstimator] = []
    options: Keywords = _point_options(request) | {"n_jobs": request.jobs}
    if request.derivative:
        steps.append(fdsel.Derivative(order=request.derivative, **request.given("exclude")))
    if request.method == "lmdc":
        lmdc = fdsel.LMDCClassifier if classify else fdsel.LMDCRegressor
        return [*steps, lmdc(**options, **request.given("points"), **_class_weight(request))]
    steps.append(fdsel.LMDCSelector(**options))
    if request.method == "select":
        return steps
    directions = fdsel.DirectionalRegression(
        n_components=request.components, refine=True, random_state=request.seed
    )
    if classify:
        weights = _class_weight(request).get("class_weight", "auto")
        final = fdsel.AdditiveClassifier(class_weight=weights)
    else:
        final = fdsel.AdditiveRegressor()
    return [*steps, directions, MultiOutputRegressor(final) if len(request.targets) > 1 else final]


def build_model(
    request: Request,
    classify: bool,
    *,
    filler: BaseEstimator | None = None,
    smooth: Sequence[str] = (SPECTRUM,),
) -> BaseEstimator:
    """`smooth` names the curves that are long enough for derivatives."""
    _check_task(request, classify)
    steps = [] if filler is None else [filler]
    if request.method == "cv":
        steps.append(_tuned(request, classify))
    elif request.method == "pls":
        steps.append(_pls(request))
    elif request.method == "forward":
        steps += _forward(request, classify, list(smooth))
    else:
        steps += _on_peaks(request, classify)
    if request.keep_all:
        getattr(steps[-1], "estimator", steps[-1]).set_params(robust=False)
    return fdsel.make_pipeline(*steps) if len(steps) > 1 else steps[0]
