"""Everything that a report tells of."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.calibration.whole_spectrum import ENSEMBLE
from fdsel.curves.types import CurvesLike, Data
from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import outliers_of
from fdsel.estimator.responses import stacked
from fdsel.outliers.rule import Outliers
from fdsel.validation.covariate_stability import CovariateStability, count_covariates
from fdsel.validation.outcome import Evaluation
from fdsel.validation.recurrence import Recurrence, recurrence
from fdsel.validation.steps import point_step


@dataclass(frozen=True)
class Run:
    """One calibration. `X` is what the model takes; rows everywhere are labelled by sample.

    `held_out` has a row for each scan that was validated. `checks` holds the final model's flags
    for every row of the test set, or else of the calibration set. `left_out` gives, for each
    reason, the names of the rows that were read but not used. `by_column` holds a second
    validation, by a column of labels that may or may not mark batches. `groups` labels the
    calibration rows, and `held_out` then has a column "group" if its rows have labels too.

    With a test set, `calibration_checks` are the flags of the calibration set, and `refits` are
    models of its folds. `frozen` says that the choices came from a method file.
    """

    method: str
    source: str
    spectra: pd.DataFrame
    X: Data
    y: pd.DataFrame
    results: dict[str, Evaluation]
    held_out: pd.DataFrame
    checks: pd.DataFrame
    notes: list[str]
    settings: dict[str, str]
    left_out: dict[str, list[object]] = field(default_factory=dict)
    by_column: dict[str, dict[str, Evaluation]] = field(default_factory=dict)
    groups: pd.Series | None = None
    calibration_checks: pd.DataFrame | None = None
    refits: list[BaseEstimator] = field(default_factory=list)
    frozen: bool = False
    method_file: str = ""  # its text

    @property
    def first(self) -> Evaluation:
        """The evaluation of the first response."""
        return next(iter(self.results.values()))

    @property
    def tested(self) -> bool:
        """Whether it was validated on a test set, and not on folds."""
        return len(self.first.fold_models) < 2

    @property
    def model(self) -> BaseEstimator:
        """The model fitted on every calibration sample."""
        return self.first.model

    @property
    def chooser(self) -> BaseEstimator:
        """The step that chose the points or the covariates."""
        return point_step(self.model) or [*leaves(self.model)][-1]

    @property
    def derivatives(self) -> list[int]:
        """The order of each derivative that a step of its own takes."""
        return [step.order for step in leaves(self.model) if hasattr(step, "order")]

    def _part(self, name: str) -> "Run":
        def parts(*models: BaseEstimator) -> list[BaseEstimator]:
            return [[*leaves(model)][-1].estimators_[name] for model in models]

        result, known = self.results[name], self.y[name].notna().to_numpy()
        final, *folds = parts(result.model, *result.fold_models)
        return replace(
            self,
            spectra=self.spectra[known],
            y=self.y.loc[known, [name]],
            results={name: replace(result, model=final, fold_models=folds)},
            groups=None if self.groups is None else self.groups[known],
            refits=parts(*self.refits),
        )

    @cached_property
    def parts(self) -> list["Run"]:
        """Itself; or a run for each response, where each has a model of its own."""
        if hasattr(self.chooser, "estimators_"):
            return [self._part(name) for name in self.results]
        return [self]

    @property
    def each(self) -> list[tuple[str, Evaluation, "Run"]]:
        """Every response, with its evaluation and the part that predicts it."""
        return [(*item, part) for part in self.parts for item in part.results.items()]

    @cached_property
    def set_aside(self) -> dict[str, Outliers]:
        """For each response that has any, the rows that the fit left out."""
        pairs = zip(self.results, outliers_of(self.model), strict=True)
        return {target: outliers for target, outliers in pairs if len(outliers.rows)}

    @property
    def whole_spectrum(self) -> bool:
        """Whether the model reads every point, and so chose none."""
        return self.method == "pls" or ENSEMBLE in getattr(self.chooser, "model_type_", "")

    @property
    def fixed(self) -> bool:
        """Whether the points were given or the choices frozen, so that no fold made them again."""
        return self.frozen or getattr(self.chooser, "points", None) is not None

    @property
    def selects(self) -> bool:
        """Whether the fit chose points or covariates, so that a refit may choose others."""
        picks = self.method == "forward" or hasattr(self.chooser, "points_")
        return picks and not (self.whole_spectrum or self.fixed)

    @property
    def _fold_models(self) -> list[BaseEstimator]:
        return [] if not self.selects else self.refits if self.tested else self.first.fold_models

    @cached_property
    def stability(self) -> Recurrence | None:
        """How often the folds chose each band; None without folds or points."""
        if not self._fold_models or not hasattr(self.chooser, "points_"):
            return None
        selections = [point_step(model).points_ for model in self._fold_models]
        return recurrence(self.chooser.layout_.axis, selections)

    @cached_property
    def covariate_stability(self) -> CovariateStability | None:
        """How often the folds chose each covariate; None without folds or forward selection."""
        if self.method != "forward" or not self._fold_models:
            return None
        return count_covariates(self.chooser, [[*leaves(x)][-1] for x in self._fold_models])

    @property
    def steps(self) -> pd.DataFrame:
        """What was tried."""
        return self.chooser.peaks_ if self.method == "sdr" else self.chooser.steps_

    @property
    def frontier(self) -> pd.DataFrame | None:
        """A tuned model's error against its size: held out, or without folds from its tuning."""
        tables = {name: x.frontier for name, x in self.results.items() if x.frontier is not None}
        table = getattr(self.chooser, "frontier_", None)
        if tables:
            table = stacked(tables) if len(tables) > 1 else self.first.frontier
        return None if table is None or table.empty or not self.selects else table

    @property
    def bands(self) -> pd.DataFrame | None:
        """Those of a filter instrument."""
        return getattr(self.chooser, "bands_", None)

    @property
    def chosen(self) -> str:
        """What the model picks along the axis: a "point" or a "band"."""
        return "point" if self.bands is None else "band"

    @property
    def inputs(self) -> dict[Hashable, CurvesLike]:
        """The curves and the other covariates, by name."""
        return self.X if isinstance(self.X, dict) else {"spectrum": self.X}

    @property
    def curves(self) -> dict[Hashable, CurvesLike]:
        """The curves among them."""
        return {name: x for name, x in self.inputs.items() if np.ndim(x) == 2}

    @property
    def channels(self) -> int | None:
        """How many raw channels a prediction needs, where the model reads a spectrum."""
        channels = getattr(self.model, "channels_", None)
        return None if channels is None else len(channels)

    @cached_property
    def points(self) -> pd.DataFrame:
        """What was chosen."""
        step = self.chooser
        if len(self.parts) > 1 and self.bands is None:
            return stacked({x.y.columns[0]: x.points for x in self.parts})
        if self.method == "pls":
            slopes = step.regression_vector_
            return pd.DataFrame({"point": step.layout_.axis, "slope": slopes.to_numpy()})
        if self.method == "forward":
            return step.steps_[step.steps_["kept"]].drop(columns=["step", "kept", "reason"])
        table = pd.DataFrame({"point": step.points_, "dcor": step.dcor_[step.positions_]})
        if self.bands is not None:
            table = table.join(self.bands.drop(columns="center"))
        if hasattr(step, "peaks_"):
            table = table.merge(step.peaks_.drop(columns="dcor"), on="point")
        if self.method == "sdr":
            loadings = self.model[-2].loadings_
            table[list(loadings)] = loadings.to_numpy()[table["point"].argsort().argsort()]
        if self.stability is not None:
            table["frequency"] = self.stability.share[step.positions_]
        return table
