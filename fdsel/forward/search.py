"""Forward selection for a number or for classes: the screens, and the fit of each form."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth
from fdsel.additive.noise import design_effect
from fdsel.curves.covariates import Covariate
from fdsel.forward.bands import CurveEvidence, curve_evidence
from fdsel.forward.proposal import Proposal, propose
from fdsel.forward.screen import ScoreTest
from fdsel.forward.selection import Selection
from fdsel.numerics.arrays import Array, Indices, Mask, blocks, standardize

_PARTIAL_SHARE = 0.4  # of alpha; the first screen is conservative, and spends about the rest


class ForwardSearch(Selection):
    """One run, for a number or for classes."""

    def __init__(
        self,
        covariates: list[Covariate],
        null: Growth,
        periods: Mapping[Hashable, float],
        alpha: float,
    ) -> None:
        super().__init__(covariates, null.study, null.effective, periods, alpha)
        self.null = self.growth = null

    def _residuals(self) -> Array:
        return self.growth.residuals()

    def _note_form(self, k: int, proposal: Proposal) -> None:
        form, edf = proposal.form, proposal.growth.model.term_edf(-1)
        self.rows[k] |= {"form": form.shape, "basis": form.basis, "size": form.size, "edf": edf}

    def _try(self, k: int, forced: bool, rivals: int) -> bool:
        row = self.rows[k]
        if (proposal := propose(self.growth, self.catalogues[k], self.alpha, rivals)) is None:
            if forced:
                raise ValueError(f"There are too few samples to force {row['covariate']!r} in.")
            row["reason"] = "no room for more coefficients"
            return False
        self._note_form(k, proposal)
        kept = forced or proposal.pvalue < self.alpha
        self._note_verdict(k, proposal.pvalue, self.explained(proposal.growth), kept, forced)
        if kept:
            self.chosen[k], self.growth = proposal.form, proposal.growth
        return kept

    def _revisit(self, forced: Sequence[int]) -> None:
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
                self._drop(k)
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

    def _worth_trying(
        self, dcor: Array, pvalues: Array, open_: Array, scalars: Array
    ) -> Iterator[int]:
        """The candidates that pass either screen beside the current model, the best first."""
        left = open_ & (not self.growth.exact)
        for k in np.argsort(-np.where(open_, dcor.round(12), -np.inf), kind="stable").tolist():
            if not left[k] or pvalues[k] > self.alpha:
                break
            left[k] = False
            yield k
        if self.chosen and left.any():
            partial = self._partial_pvalues(left, scalars)
            passed = np.flatnonzero(partial <= _PARTIAL_SHARE * self.alpha)
            yield from passed[np.argsort(partial[passed], kind="stable")].tolist()

    def terms(self) -> pd.DataFrame:
        """The `term_table` of the final model."""
        model, columns = self.growth.model, self.growth.columns[1:]
        parts = (
            x @ model.fit.coefficients[:, span].T
            for x, span in zip(columns, model.spans, strict=True)
        )
        effects = (model.unit * float(np.sqrt(x[self.heavy].var(axis=0).mean())) for x in parts)
        return self.term_table(map(model.term_edf, range(len(self.chosen))), effects)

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
