"""Forward selection by distance correlation with the residuals (Febrero-Bande et al. 2019)."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth
from fdsel.additive.noise import design_effect
from fdsel.curves.covariates import Covariate
from fdsel.forward.bands import CurveEvidence, curve_evidence
from fdsel.forward.candidates import CandidateDistances, unusable
from fdsel.forward.catalogue import Catalogue
from fdsel.forward.forms import Form
from fdsel.forward.proposal import Proposal, propose
from fdsel.forward.screen import ScoreTest
from fdsel.numerics.arrays import Array, Indices, Mask, blocks, standardize
from fdsel.numerics.dcov.correlation import pointwise_pvalue
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import heavy_part
from fdsel.study.significance import counted_samples

_PARTIAL_SHARE = 0.4  # of alpha; the first screen is conservative, and spends about the rest
_STEP_COLUMNS = [
    "step", "covariate", "kind", "dcor", "pvalue", "partial_pvalue", "form", "basis", "size",
    "term_pvalue", "edf", "deviance_explained", "kept", "reason",
]  # fmt: skip


class ForwardSearch:
    """One run. `chosen` maps the position of each selected covariate to its form, in order."""

    def __init__(
        self,
        covariates: list[Covariate],
        null: Growth,
        periods: Mapping[Hashable, float],
        alpha: float,
    ) -> None:
        self.covariates, self.periods, self.alpha = covariates, periods, alpha
        self.null = self.growth = null
        # Distance correlation takes no weights.
        self.heavy: Array | slice
        self.among: StudyDesign | None
        self.heavy, self.among = heavy_part(null.study) if null.study else (slice(None), None)
        self.catalogues = [
            Catalogue(c, periods.get(c.column.name), null.effective, self.heavy) for c in covariates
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

    def _note_form(self, k: int, proposal: Proposal) -> None:
        form, edf = proposal.form, proposal.growth.model.term_edf(-1)
        self.rows[k] |= {"form": form.shape, "basis": form.basis, "size": form.size, "edf": edf}

    def _try(self, k: int, forced: bool, rivals: int) -> bool:
        row = self.rows[k]
        row["step"] = 1 + sum("step" in other for other in self.rows)
        if (proposal := propose(self.growth, self.catalogues[k], self.alpha, rivals)) is None:
            if forced:
                raise ValueError(f"There are too few samples to force {row['covariate']!r} in.")
            row["reason"] = "no room for more coefficients"
            return False
        self._note_form(k, proposal)
        kept = forced or proposal.pvalue < self.alpha
        reason = "improves the model" if kept else "adds nothing significant"
        row |= {
            "term_pvalue": proposal.pvalue,
            "deviance_explained": self.explained(proposal.growth),
            "kept": kept,
            "reason": "forced in" if forced else reason,
        }
        if kept:
            self.chosen[k], self.growth = proposal.form, proposal.growth
        return kept

    def _revisit(self, forced: Sequence[int]) -> None:
        """Judge each covariate again beside the others, whose effects were noise at its entry."""
        self.null = replace(self.null, inflation=design_effect(self.growth))
        entered = list(self.chosen)
        for k in entered if self.null.inflation > 1 else entered[:-1]:
            others = self.null.plus(form.built for j, form in self.chosen.items() if j != k)
            if (proposal := propose(others, self.catalogues[k], self.alpha)) is None:
                continue
            if proposal.pvalue < self.alpha or k in forced or k == entered[-1]:
                self.chosen[k] = proposal.form
                self._note_form(k, proposal)
            else:
                del self.chosen[k]
                self.rows[k] |= {"kept": False, "reason": "made redundant by later covariates"}
        self.growth = self.null.plus((form.built for form in self.chosen.values()), final=True)

    def _partial_pvalues(self, open_: Mask, scalars: Indices) -> Array:
        """The test of each open candidate as lines beside the model, corrected for their number.

        Distance correlation misses a covariate of which the model already holds the larger part,
        such as a second derivative beside its spectrum: the residuals follow only the remainder.
        """
        screen, pvalues = ScoreTest(self.growth), np.full(len(open_), np.inf)
        scalars = scalars[open_[scalars]]
        for block in blocks(len(scalars), 200):
            columns = np.column_stack([self.covariates[k].values for k in scalars[block]])
            pvalues[scalars[block]] = screen.pvalue_of_each(standardize(columns))
        for k in np.flatnonzero(open_).tolist():
            if np.isinf(pvalues[k]):
                pvalues[k] = self.catalogues[k].partial_pvalue(screen)
            self.rows[k]["partial_pvalue"] = min(1.0, open_.sum() * pvalues[k])
        return pvalues * open_.sum()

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
        residuals = self.growth.residuals()[self.heavy]
        dcor, n = candidates.dcor(residuals, open_), counted_samples(self.among, len(residuals))
        pvalues = np.minimum(1.0, open_.sum() * pointwise_pvalue(dcor, n))
        self.path.append(dcor)
        for k in np.flatnonzero(open_).tolist():
            self.rows[k] |= {"dcor": dcor[k], "pvalue": pvalues[k]}
        return dcor, pvalues

    def _worth_trying(
        self, dcor: Array, pvalues: Array, open_: Array, scalars: Array
    ) -> Iterator[int]:
        """The candidates that pass either screen beside the current model, the best first."""
        left = open_.copy()
        for k in np.argsort(-np.where(open_, dcor.round(12), -np.inf), kind="stable").tolist():
            if not left[k] or pvalues[k] > self.alpha:
                break
            left[k] = False
            yield k
        if self.chosen and left.any():
            partial = self._partial_pvalues(left, scalars)
            passed = np.flatnonzero(partial <= _PARTIAL_SHARE * self.alpha)
            yield from passed[np.argsort(partial[passed], kind="stable")].tolist()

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
            elif not self.growth.exact:
                queue = self._worth_trying(dcor, pvalues, open_, candidates.scalars)
            grown = False
            for k in queue:
                open_[k] = False
                if grown := self._try(k, k in forced, rivals):
                    break
        for k in np.flatnonzero(open_).tolist():
            self.rows[k]["reason"] = verdict
        self._revisit(forced)

    def terms(self) -> pd.DataFrame:
        """A row per covariate of the final model. `effect` is the deviation of its contribution."""
        growth, model = self.growth, self.growth.model
        rows = []
        for index, (k, form) in enumerate(self.chosen.items()):
            part = growth.columns[index + 1] @ model.fit.coefficients[:, model.spans[index]].T
            effect = model.unit * float(np.sqrt(part[self.heavy].var(axis=0).mean()))
            row = (self.rows[k]["covariate"], self.rows[k]["kind"], form.shape, form.basis)
            rows.append((*row, form.size, model.term_edf(index), effect))
        return pd.DataFrame(
            rows, columns=["covariate", "kind", "form", "basis", "size", "edf", "effect"]
        )

    def evidence(self) -> dict[int, CurveEvidence]:
        """For each curve that has a coefficient function, by its place in the model."""
        return {
            index: curve_evidence(self.growth, index, self.catalogues[k].components)
            for index, (k, form) in enumerate(self.chosen.items())
            if self.covariates[k].column.kind == "curve"
            and form.shape == "linear"
            and form.basis != "points"
            and len(self.growth.model.fit.coefficients) == 1
        }

    def explained(self, growth: Growth) -> float:
        """The share of the null model's deviance that `growth` explains."""
        return 1 - growth.model.fit.deviance / (self.null.model.fit.deviance or 1.0)

    def steps(self) -> pd.DataFrame:
        """A row per candidate: those tried, in order, and then the rest by their dependence."""
        rows = sorted(self.rows, key=lambda row: (row.get("step", np.inf), -row.get("dcor", -2)))
        blank = dict.fromkeys(_STEP_COLUMNS, np.nan) | {"form": "", "basis": ""}
        return pd.DataFrame([blank | row for row in rows])
