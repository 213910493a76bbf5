"""What the user asked for, and the model that does it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.multioutput import MultiOutputRegressor

import fdsel

_PEAKS = ("lmdc", "sdr", "select")
_FLAGS = {"covariates": "covariate", "periods": "period"}
# The methods that each option applies to.
_APPLIES = {
    "derivative": (*_PEAKS, "forward"),
    "exclude": (*_PEAKS, "cv"),
    "min_dcor": _PEAKS,
    "alpha": (*_PEAKS, "forward"),
    "model": ("cv", "lmdc"),
    "filter_instrument": ("cv",),
    "covariates": ("forward",),
    "periods": ("forward",),
    "components": ("sdr",),
}


class OptionError(ValueError):
    """Options that do not go together."""


@dataclass(frozen=True)
class Request:
    """The options of `fit` and `select`."""

    reading: dict[str, Any]
    data: Path
    targets: Sequence[str]
    method: str
    task: str | None
    groups: str | None
    derivative: int | None
    max_points: int | None
    exclude: Sequence[tuple[float, float]]
    min_dcor: float | None
    alpha: float | None
    seed: int
    jobs: int | None
    out: Path | None
    test: Path | None = None
    model: str | None = None
    filter_instrument: bool | None = None
    covariates: Sequence[str] = ()
    periods: Sequence[tuple[str, float]] = ()
    components: int | None = None
    folds: int = 5
    repeats: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, methods in _APPLIES.items():
            if getattr(self, name) not in (None, ()) and self.method not in methods:
                flag = _FLAGS.get(name, name.replace("_", "-"))
                usable = " or ".join(method for method in methods if method != "select")
                raise OptionError(f"--{flag} needs --method {usable}.")
        if len(self.targets) > 1 and self.method not in ("sdr", "select"):
            raise OptionError("Several targets need --method sdr. Or fit them one at a time.")
        named = [*self.targets, *self.predictors]
        if twice := [name for name in named if named.count(name) > 1]:
            raise OptionError(f"{twice[0]!r} is named twice among the targets and covariates.")

    @property
    def predictors(self) -> list[str]:
        """The other columns that the model may use."""
        return list(dict.fromkeys([*self.covariates, *dict(self.periods)]))

    def _given(self, *names: str) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in names if getattr(self, name) not in (None, ())
        }

    def build(self, classify: bool) -> BaseEstimator:
        """The unfitted model."""
        if self.method == "forward":
            orders = (0, 1, 2) if self.derivative is None else (self.derivative,)
            forward = fdsel.ForwardClassifier if classify else fdsel.ForwardRegressor
            search = forward(
                periods=dict(self.periods),
                max_covariates=self.max_points,
                n_jobs=self.jobs,
                **self._given("alpha"),
            )
            return fdsel.make_pipeline(fdsel.DerivativeColumns(orders=orders), search)
        options = self._given(
            "max_points", "exclude", "min_dcor", "alpha", "model", "filter_instrument"
        )
        options["random_state"] = self.seed
        if self.method == "cv":  # the folds run side by side, so `jobs` is theirs
            tuned = fdsel.LMDCClassifierCV if classify else fdsel.LMDCRegressorCV
            return tuned(n_jobs=self.jobs if self.test or self.jobs == 1 else None, **options)
        steps: list[BaseEstimator] = []
        if self.derivative:
            steps.append(fdsel.Derivative(order=self.derivative, **self._given("exclude")))
        if self.method == "lmdc":
            plain = fdsel.LMDCClassifier if classify else fdsel.LMDCRegressor
            steps.append(plain(n_jobs=self.jobs, **options))
        else:
            steps.append(fdsel.LMDCSelector(n_jobs=self.jobs, **options))
        if self.method == "sdr":
            final = fdsel.AdditiveClassifier() if classify else fdsel.AdditiveRegressor()
            several = len(self.targets) > 1
            steps.append(
                fdsel.DirectionalRegression(
                    n_components=self.components, refine=True, random_state=self.seed
                )
            )
            steps.append(MultiOutputRegressor(final) if several else final)
        return fdsel.make_pipeline(*steps) if len(steps) > 1 else steps[0]
