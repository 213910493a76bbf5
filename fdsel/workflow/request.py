"""What the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from fdsel.io.sources import Files, paths_of
from fdsel.workflow.inputs import ReadKeywords

_PEAKS = ("lmdc", "sdr", "select")
BY_TARGET = ("max_error", "max_bias", "lab_error")
_FLAGS = {"covariates": "covariate", "periods": "period", "ranges": "range"}
# The methods that each option applies to.
_APPLIES = {
    "derivative": (*_PEAKS, "forward"),
    "exclude": (*_PEAKS, "cv", "pls", "identity"),
    "ranges": ("cv", "pls", "identity"),
    "pretreatment": ("cv", "pls"),
    "points": ("cv", "lmdc"),
    "n_components": ("pls",),
    "max_points": (*_PEAKS, "cv", "forward", "identity"),
    "min_dcor": _PEAKS,
    "alpha": (*_PEAKS, "forward", "identity"),
    "model": ("cv", "lmdc"),
    "filter_instrument": ("cv",),
    "covariates": ("forward",),
    "all_covariates": ("forward",),
    "periods": ("forward",),
    "always": ("forward",),
    "family": ("forward",),
    "genuine": ("identity",),
    "foreign": ("identity",),
    "components": ("sdr", "pls"),
}


def applies(name: str, method: str) -> bool:
    """Whether the method has a use for that option."""
    return method in _APPLIES.get(name, (method,))


class OptionError(ValueError):
    """Options that do not go together."""


@dataclass(frozen=True)
class Request:
    """The options of `fit` and `select`. The method "auto" waits for the count of curves."""

    reading: ReadKeywords
    data: Files
    targets: Sequence[str]
    method: str
    task: str | None = None
    drop: Sequence[str] = ()
    adjust: Sequence[str] = ()
    groups: str | None = None
    time: str | None = None
    weights: str | None = None
    replicates: bool = True
    series: bool | None = None
    derivative: int | None = None
    max_points: int | Literal["all"] | None = None
    exclude: Sequence[tuple[float, float]] = ()
    ranges: Sequence[tuple[float, float]] = ()
    pretreatment: Sequence[str] | Mapping[str, str] = ()  # to choose from; or one for each target
    points: Sequence[float] | Mapping[str, Sequence[float]] | None = None
    n_components: int | Mapping[str, int] | None = None
    min_dcor: float | None = None
    alpha: float | None = None
    seed: int = 0
    jobs: int | None = None
    out: Path | None = None
    force: bool = False
    test: Files | None = None
    testing: Mapping[str, str] = field(default_factory=dict)  # its own sheet, signal and target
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
    genuine: Sequence[str] = ()
    foreign: Files | None = None
    folds: int = 5
    repeats: int | None = None
    scheduler: str | None = None
    leave_out: Sequence[str] = ()
    by: str | None = None
    max_error: Sequence[float] = ()  # one for all targets, or one for each
    max_bias: Sequence[float] = ()
    lab_error: Sequence[float] = ()
    max_error_ratio: float | None = None
    slope_range: tuple[float, float] | None = None
    min_recall: float | None = None
    like: Path | None = None
    freeze: bool | None = None
    options: Mapping[str, Any] = field(
        default_factory=dict
    )  # all these by flag, for the method file

    def __post_init__(self) -> None:
        if not self.targets and self.method != "identity":
            raise OptionError("Missing option '--target'.")
        for name, methods in _APPLIES.items():
            if self.given(name) and self.method not in (*methods, "auto"):
                flag = _FLAGS.get(name, name.replace("_", "-"))
                usable = " or ".join(method for method in methods if method != "select")
                raise OptionError(f"--{flag} needs --method {usable}.")
        describing = list(self.given("bandwidth", "include", "noise", "catalogue"))
        if describing and not self.filter_instrument:
            raise OptionError(f"--{describing[0]} needs --filter-instrument.")
        whole = self.max_points == "all" and self.method == "cv"
        if whole and (self.filter_instrument or self.model):
            limited = "filter-instrument" if self.filter_instrument else "model"
            raise OptionError(
                f"--max-points all keeps an ensemble on the whole spectrum, so --{limited} cannot "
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
            self.by,
            self.reading.get("names"),
        ]
        if both := [name for name in self.drop if name in used]:
            raise OptionError(f"--drop leaves out {both[0]!r}, which another option needs.")
        if self.time is not None and self.series is False:
            raise OptionError("--time names an order, but --no-series denies one. Give only one.")
        for name, limits in self.given(*BY_TARGET).items():
            if len(limits) not in (1, len(self.targets)):
                raise OptionError(
                    f"Give --{name.replace('_', '-')} once, or once for each --target."
                )

    @property
    def criteria(self) -> dict[str, Any]:
        """The acceptance criteria, as `evaluate` takes them."""
        return self.given("max_error_ratio", "slope_range", "min_recall") | {
            name: dict(zip(self.targets, limits, strict=True)) if len(limits) > 1 else limits[0]
            for name, limits in self.given(*BY_TARGET).items()
        }

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the options that were set."""
        return {name: value for name in names if (value := getattr(self, name)) not in (None, ())}

    @property
    def inputs(self) -> list[Path | None]:
        """The files that are read."""
        others = [self.reading.get("reference"), *paths_of(self.test), self.catalogue]
        return [*paths_of(self.data), *paths_of(self.foreign), *others]

    def settled(self, curves: int) -> "Request":
        """For "auto", forward selection if there are several curves and the options suit it."""
        if self.method != "auto":
            return self
        if curves <= 1:
            return replace(self, method="cv")
        try:
            return replace(self, method="forward")
        except OptionError:
            if not self.predictors:
                return replace(self, method="cv")
            raise

    @property
    def allows_gaps(self) -> bool:
        """Whether each target may have rows of its own."""
        return self.method in ("cv", "pls")

    @property
    def predictors(self) -> list[str]:
        """The other columns that the model may use."""
        return list(dict.fromkeys([*self.covariates, *dict(self.periods)]))
