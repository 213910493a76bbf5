"""What the user asked for, and the model that does it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from sklearn.base import BaseEstimator
from sklearn.multioutput import MultiOutputRegressor

import fdsel
from fdsel.io.reading import SPECTRUM
from fdsel.io.sources import Files, paths_of
from fdsel.workflow.filters import filter_options
from fdsel.workflow.inputs import Reading

_PEAKS = ("lmdc", "sdr", "select")
_FLAGS = {"covariates": "covariate", "periods": "period"}
# The methods that each option applies to.
_APPLIES = {
    "derivative": (*_PEAKS, "forward"),
    "exclude": (*_PEAKS, "cv", "pls"),
    "max_points": (*_PEAKS, "cv", "forward"),
    "min_dcor": _PEAKS,
    "alpha": (*_PEAKS, "forward"),
    "model": ("cv", "lmdc"),
    "filter_instrument": ("cv",),
    "keep_all": ("cv",),
    "covariates": ("forward",),
    "all_covariates": ("forward",),
    "periods": ("forward",),
    "always": ("forward",),
    "family": ("forward",),
    "components": ("sdr", "pls"),
}


class OptionError(ValueError):
    """Options that do not go together."""


@dataclass(frozen=True)
class Request:
    """The options of `fit` and `select`. The method "auto" waits for the count of curves."""

    reading: Reading
    data: Files
    targets: Sequence[str]
    method: str
    task: str | None = None
    drop: Sequence[str] = ()
    groups: str | None = None
    time: str | None = None
    weights: str | None = None
    replicates: bool = True
    series: bool | None = None
    derivative: int | None = None
    max_points: int | Literal["all"] | None = None
    exclude: Sequence[tuple[float, float]] = ()
    min_dcor: float | None = None
    alpha: float | None = None
    seed: int = 0
    jobs: int | None = None
    out: Path | None = None
    force: bool = False
    test: Files | None = None
    model: str | None = None
    filter_instrument: bool | None = None
    bandwidth: Sequence[float] = ()
    include: Sequence[str] = ()
    noise: float | None = None
    catalogue: Path | None = None
    keep_all: bool | None = None
    class_weight: str | None = None
    covariates: Sequence[str] = ()
    all_covariates: bool | None = None
    periods: Sequence[tuple[str, float]] = ()
    always: Sequence[str] = ()
    family: str | None = None
    fill: bool = False
    components: int | None = None
    folds: int = 5
    repeats: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, methods in _APPLIES.items():
            if getattr(self, name) not in (None, ()) and self.method not in (*methods, "auto"):
                flag = _FLAGS.get(name, name.replace("_", "-"))
                usable = " or ".join(method for method in methods if method != "select")
                raise OptionError(f"--{flag} needs --method {usable}.")
        describing = list(self._given("bandwidth", "include", "noise", "catalogue"))
        if describing and not self.filter_instrument:
            raise OptionError(f"--{describing[0]} needs --filter-instrument.")
        limited = "filter-instrument" if self.filter_instrument else self.model and "model"
        if self.max_points == "all" and self.method == "cv" and limited:
            raise OptionError(
                f"--max-points all keeps a committee on the whole spectrum, so --{limited} cannot "
                "apply. Give only one."
            )
        if self.bandwidth and self.catalogue:
            raise OptionError("--bandwidth and --catalogue both name the filters. Give only one.")
        if len(self.targets) > 1 and self.method in ("lmdc", "forward"):
            raise OptionError(
                "Several targets need --method cv, pls or sdr. Or fit them one by one."
            )
        named = [*self.targets, *self.predictors]
        if twice := [name for name in named if named.count(name) > 1]:
            raise OptionError(f"{twice[0]!r} is named twice among the targets and covariates.")
        if both := [name for name in self.targets if name in self.always]:
            raise OptionError(f"--always names {both[0]!r}, which is the target.")
        used = [
            *named,
            *self.always,
            self.groups,
            self.time,
            self.weights,
            self.reading.get("names"),
        ]
        if both := [name for name in self.drop if name in used]:
            raise OptionError(f"--drop leaves out {both[0]!r}, which another option needs.")
        if self.time is not None and self.series is False:
            raise OptionError("--time names an order, but --no-series denies one. Give only one.")

    @property
    def inputs(self) -> list[Path | None]:
        """The files that are read."""
        others = [self.reading.get("reference"), *paths_of(self.test), self.catalogue]
        return [*paths_of(self.data), *others]

    def settled(self, curves: int) -> "Request":
        """For "auto", forward selection if there are several curves and the options suit it."""
        if self.method != "auto":
            return self
        if curves > 1:
            with suppress(OptionError):
                return replace(self, method="forward")
        return replace(self, method="cv")

    @property
    def allows_gaps(self) -> bool:
        """Whether each target may have rows of its own."""
        return self.method in ("cv", "pls")

    @property
    def predictors(self) -> list[str]:
        """The other columns that the model may use."""
        return list(dict.fromkeys([*self.covariates, *dict(self.periods)]))

    def _given(self, *names: str) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in names if getattr(self, name) not in (None, ())
        }

    def _task_options(self, classify: bool) -> dict[str, Any]:
        """The keywords that only a classifier, or only a regressor, takes."""
        if self.class_weight is not None and not classify:
            raise OptionError("--class-weight needs classes, but the target is taken as a number.")
        if self.keep_all and classify:
            raise OptionError("--keep-all needs numbers, but the target is taken as classes.")
        if self.family and classify:
            raise OptionError("--family needs numbers, but the target is taken as classes.")
        if self.class_weight is not None:
            return {"class_weight": None if self.class_weight == "none" else self.class_weight}
        return {"robust": False} if self.keep_all else {}

    def build(
        self,
        classify: bool,
        *,
        filler: BaseEstimator | None = None,
        smooth: Sequence[str] = (SPECTRUM,),
    ) -> BaseEstimator:
        """The unfitted model. `smooth` names the curves that are long enough for derivatives."""
        if filler is not None and self.noise:  # validation could not add it to the readings
            raise ValueError(
                "--noise needs complete spectra. Leave out those with holes, --drop the channels, "
                "or design without it."
            )
        steps = [*([] if filler is None else [filler]), *self._steps(classify, list(smooth))]
        return fdsel.make_pipeline(*steps) if len(steps) > 1 else steps[0]

    def _steps(self, classify: bool, smooth: list[str]) -> list[BaseEstimator]:
        for_task = self._task_options(classify)
        most = None if self.max_points == "all" else self.max_points
        if self.method == "pls":
            if classify:
                raise OptionError("--method pls needs numbers, but the target is taken as classes.")
            pls = fdsel.PLSRegressorCV(**self._given("exclude"))
            return [pls.set_params(max_components=self.components or pls.max_components)]
        if self.method == "forward":
            orders = (0, 1, 2) if self.derivative is None else (self.derivative,)
            forward = fdsel.ForwardClassifier if classify else fdsel.ForwardRegressor
            search = forward(
                periods=dict(self.periods),
                max_covariates=most,
                n_jobs=self.jobs,
                force=tuple(self.always),
                **self._given("alpha", "family"),
                **for_task,
            )
            columns = fdsel.DerivativeColumns(
                column=None if smooth == [SPECTRUM] else [*smooth], orders=orders
            )
            return [columns, search] if smooth else [search]
        options = self._given("exclude", "min_dcor", "alpha", "model", "filter_instrument")
        if self.max_points is not None:
            options["max_points"] = most
        options["random_state"] = self.seed
        if self.method == "cv":  # the folds run side by side, so `jobs` is theirs
            tuned = fdsel.LMDCClassifierCV if classify else fdsel.LMDCRegressorCV
            n_jobs = self.jobs if self.test or self.jobs == 1 else None
            options |= filter_options(self.bandwidth, self.include, self.catalogue)
            options |= self._given("noise")
            return [tuned(n_jobs=n_jobs, **options, **for_task)]
        steps: list[BaseEstimator] = []
        if self.derivative:
            steps.append(fdsel.Derivative(order=self.derivative, **self._given("exclude")))
        if self.method == "lmdc":
            plain = fdsel.LMDCClassifier if classify else fdsel.LMDCRegressor
            steps.append(plain(n_jobs=self.jobs, **options, **for_task))
        else:
            steps.append(fdsel.LMDCSelector(n_jobs=self.jobs, **options))
        if self.method == "sdr":
            weights = for_task.get("class_weight", "auto")
            final = (
                fdsel.AdditiveClassifier(class_weight=weights)
                if classify
                else fdsel.AdditiveRegressor()
            )
            several = len(self.targets) > 1
            steps.append(
                fdsel.DirectionalRegression(
                    n_components=self.components, refine=True, random_state=self.seed
                )
            )
            steps.append(MultiOutputRegressor(final) if several else final)
        return steps
