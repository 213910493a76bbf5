"""The loop of forward selection (Febrero-Bande et al. 2019), whatever the response is."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.covariates import Covariate
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.forward.candidates import CandidateDistances, unusable
from fdsel.forward.catalogue import Catalogue
from fdsel.forward.forms import Form
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.dcov.correlation import pointwise_pvalue
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize, heavy_part
from fdsel.study.significance import counted_samples

_STEP_COLUMNS = [
    "step", "covariate", "kind", "dcor", "pvalue", "partial_pvalue", "form", "basis", "size",
    "term_pvalue", "edf", "deviance_explained", "kept", "reason",
]  # fmt: skip


class Selection(ABC):
    """One run. `chosen` maps the position of each selected covariate to its form, in order."""

    def __init__(
        self,
        covariates: list[Covariate],
        design: StudyDesign | None,
        size: EffectiveSize,
        periods: Mapping[Hashable, float],
        alpha: float,
    ) -> None:
        self.covariates, self.periods, self.alpha = covariates, periods, alpha
        # Distance correlation takes no weights.
        self.heavy: Array | slice
        self.among: StudyDesign | None
        self.heavy, self.among = heavy_part(design) if design else (slice(None), None)
        self.catalogues = [
            Catalogue(c, periods.get(c.column.name), size, self.heavy) for c in covariates
        ]
        self.chosen: dict[int, Form] = {}
        self.path: list[Array] = []
        self.rows: list[dict[str, Any]] = [
            {
                "covariate": c.column.name,
                "kind": "directional" if c.column.name in periods else c.column.kind,
                "kept": False,
            }
            for c in covariates
        ]

    @abstractmethod
    def _residuals(self) -> Array:
        """Of the current model, as (rows, columns)."""

    @abstractmethod
    def _worth_trying(
        self, dcor: Array, pvalues: Array, open_: Mask, scalars: Indices
    ) -> Iterator[int]:
        """The open candidates that may improve the current model, the best first."""

    @abstractmethod
    def _try(self, k: int, forced: bool, rivals: int) -> bool:
        """Add one of so many `rivals` if it improves the model, and say whether it did."""

    @abstractmethod
    def _revisit(self, forced: Sequence[int]) -> None:
        """Judge each covariate again beside the others, whose effects were noise at its entry."""

    def _note_verdict(
        self, k: int, pvalue: float, explained: float, kept: bool, forced: bool
    ) -> None:
        reason = "improves the model" if kept else "adds nothing significant"
        self.rows[k] |= {
            "term_pvalue": pvalue,
            "deviance_explained": explained,
            "kept": kept,
            "reason": "forced in" if forced else reason,
        }

    def _drop(self, k: int) -> None:
        del self.chosen[k]
        self.rows[k] |= {"kept": False, "reason": "made redundant by later covariates"}

    def _usable(self, forced: Sequence[int]) -> Mask:
        """Which candidates may be tried. The others get their reason."""
        usable = np.ones(len(self.covariates), bool)
        for k, reason in unusable(self.covariates).items():
            if k in forced and not reason.startswith("duplicate"):
                name = self.rows[k]["covariate"]
                raise ValueError(f"{name!r} cannot be forced in: {reason}. Take it out of force.")
            self.rows[k]["reason"], usable[k] = reason, k in forced
        return usable

    def _dependence(self, candidates: CandidateDistances, open_: Mask) -> tuple[Array, Array]:
        """Each open candidate's correlation with the residuals, and its Bonferroni p-value."""
        residuals = self._residuals()[self.heavy]
        dcor, n = candidates.dcor(residuals, open_), counted_samples(self.among, len(residuals))
        pvalues = np.minimum(1.0, open_.sum() * pointwise_pvalue(dcor, n))
        self.path.append(dcor)
        for k in np.flatnonzero(open_).tolist():
            self.rows[k] |= {"dcor": dcor[k], "pvalue": pvalues[k]}
        return dcor, pvalues

    def run(self, forced: Sequence[int], most: int | None, n_jobs: int | None) -> None:
        """Add the `forced` covariates, and then others while any improves the model."""
        open_, waiting = self._usable(forced), list(forced)
        screened = [replace(c, values=c.values[self.heavy]) for c in self.covariates]
        candidates = CandidateDistances(screened, self.periods, n_jobs)
        verdict, grown = "independent of the residuals", True
        while grown and open_.any():
            (dcor, pvalues), rivals = self._dependence(candidates, open_), int(open_.sum())
            queue: Iterable[int] = ()
            if waiting:
                queue = [waiting.pop(0)]
            elif len(self.chosen) == most:
                verdict = "max_covariates was reached"
            else:
                queue = self._worth_trying(dcor, pvalues, open_, candidates.scalars)
            grown = False
            for k in queue:
                open_[k] = False
                self.rows[k]["step"] = 1 + sum("step" in row for row in self.rows)
                if grown := self._try(k, k in forced, rivals):
                    break
        for k in np.flatnonzero(open_).tolist():
            self.rows[k]["reason"] = verdict
        self._revisit(forced)

    def term_table(self, edf: Iterable[float], effects: Iterable[float]) -> pd.DataFrame:
        """A row per covariate of the final model. `effects` are their contributions' deviations."""
        rows = [
            (self.rows[k]["covariate"], self.rows[k]["kind"], x.shape, x.basis, x.size, *figures)
            for (k, x), *figures in zip(self.chosen.items(), edf, effects, strict=True)
        ]
        return pd.DataFrame(
            rows, columns=["covariate", "kind", "form", "basis", "size", "edf", "effect"]
        )

    def findings(self, data: CalibrationSet) -> dict[str, object]:
        """Of the search. The steps are those tried, in order, and then the rest by dependence."""
        names = [item.name for item in data.layout.items]
        rows = sorted(self.rows, key=lambda row: (row.get("step", np.inf), -row.get("dcor", -2)))
        blank = dict.fromkeys(_STEP_COLUMNS, np.nan) | {"form": "", "basis": ""}
        return {
            "selected_": [names[k] for k in self.chosen],
            "steps_": pd.DataFrame([blank | row for row in rows]),
            "dcor_path_": pd.DataFrame(np.reshape(self.path, (-1, len(names))), columns=names),
            "design_": data.design.describe(),
        }
