"""Forward selection by distance correlation with the residuals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth, entry_pvalue
from fdsel.curves.covariates import Covariate
from fdsel.forward.candidates import Candidates, unusable
from fdsel.forward.catalogue import Catalogue, Form
from fdsel.numerics.dcov.correlation import pointwise_pvalue
from fdsel.study.significance import counted_samples

_SMOOTH_MARGIN = 2.0  # of BIC: a smooth that has shrunk to a line ties with it, and must lose
_STEP_COLUMNS = [
    "step", "covariate", "kind", "dcor", "pvalue", "form", "basis", "size",
    "term_pvalue", "edf", "deviance_explained", "kept", "reason",
]  # fmt: skip


@dataclass(frozen=True)
class _Proposal:
    form: Form
    growth: Growth
    pvalue: float


def _propose(growth: Growth, catalogue: Catalogue, rivals: int = 1) -> _Proposal | None:
    """The form of least BIC, and the evidence that any form helps; None if none has room."""
    forms, tried = catalogue.forms(growth)
    fits = [(f, growth.plus([f.built])) for f in forms if f.built.columns.shape[1] <= growth.room]
    if not fits:
        return None
    price = np.log(len(growth.y)) * len(growth.model.fit.coefficients)

    def cost(fit: tuple[Form, Growth]) -> float:
        return (
            fit[1].model.bic + price * fit[0].extra_df + _SMOOTH_MARGIN * (fit[0].shape == "smooth")
        )

    pvalue = min(
        entry_pvalue(growth, g, extra_df=f.extra_test_df, tried=tried, rivals=rivals)
        for f, g in fits
    )
    return _Proposal(*min(fits, key=cost), pvalue)


class Search:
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
        self.catalogues = [Catalogue(c, periods.get(c.column.name)) for c in covariates]
        self.chosen: dict[int, Form] = {}
        self.path: list[np.ndarray] = []
        self.rows: list[dict[str, Any]] = [
            {
                "covariate": c.column.name,
                "kind": "directional" if c.column.name in periods else c.column.kind,
                "kept": False,
            }
            for c in covariates
        ]

    def _note_form(self, k: int, proposal: _Proposal) -> None:
        form, edf = proposal.form, proposal.growth.model.term_edf(-1)
        self.rows[k] |= {"form": form.shape, "basis": form.basis, "size": form.size, "edf": edf}

    def _try(self, k: int, forced: bool, rivals: int) -> bool:
        row = self.rows[k]
        row["step"] = 1 + sum("step" in other for other in self.rows)
        if (proposal := _propose(self.growth, self.catalogues[k], rivals)) is None:
            if forced:
                raise ValueError(f"There are too few samples to force {row['covariate']!r} in.")
            row["reason"] = "no room for more coefficients"
            return False
        self._note_form(k, proposal)
        kept = forced or proposal.pvalue < self.alpha
        reason = "improves the model" if kept else "adds nothing significant"
        row |= {
            "term_pvalue": proposal.pvalue,
            "deviance_explained": 1
            - proposal.growth.model.fit.deviance / self.null.model.fit.deviance,
            "kept": kept,
            "reason": "forced in" if forced else reason,
        }
        if kept:
            self.chosen[k], self.growth = proposal.form, proposal.growth
        return kept

    def _revisit(self, forced: Sequence[int]) -> None:
        """Judge each covariate again beside the others, whose effects were noise at its entry."""
        for k in list(self.chosen)[:-1]:
            others = self.null.plus(form.built for j, form in self.chosen.items() if j != k)
            if (proposal := _propose(others, self.catalogues[k])) is None:
                continue
            if proposal.pvalue < self.alpha or k in forced:
                self.chosen[k] = proposal.form
                self._note_form(k, proposal)
            else:
                del self.chosen[k]
                self.rows[k] |= {"kept": False, "reason": "made redundant by later covariates"}
        self.growth = self.null.plus((form.built for form in self.chosen.values()), final=True)

    def run(self, forced: Sequence[int], most: int | None, n_jobs: int | None) -> None:
        """Select."""
        n, open_ = (
            counted_samples(self.null.study, len(self.null.y)),
            np.ones(len(self.covariates), bool),
        )
        for k, reason in unusable(self.covariates).items():
            if k in forced and not reason.startswith("duplicate"):
                name = self.rows[k]["covariate"]
                raise ValueError(f"{name!r} cannot be forced in: {reason}. Take it out of force.")
            self.rows[k]["reason"], open_[k] = reason, k in forced
        candidates, waiting = Candidates(self.covariates, self.periods, n_jobs), list(forced)
        changed, verdict = True, "independent of the residuals"
        while open_.any():
            if changed:
                dcor = candidates.dcor(self.growth.residuals(), open_)
                rivals = int(open_.sum())
                pvalues = np.minimum(1.0, rivals * pointwise_pvalue(dcor, n))
                self.path.append(dcor)
                for k in np.flatnonzero(open_).tolist():
                    self.rows[k] |= {"dcor": dcor[k], "pvalue": pvalues[k]}
            best = int(np.where(open_, dcor.round(12), -np.inf).argmax())
            if not waiting and len(self.chosen) == most:
                verdict = "max_covariates was reached"
                break
            if not waiting and (pvalues[best] > self.alpha or self.growth.exact):
                break
            best = waiting.pop(0) if waiting else best
            open_[best] = False
            changed = self._try(best, best in forced, rivals)
        for k in np.flatnonzero(open_).tolist():
            self.rows[k]["reason"] = verdict
        self._revisit(forced)

    def steps(self) -> pd.DataFrame:
        """A row per candidate: those tried, in order, and then the rest by their dependence."""
        rows = sorted(self.rows, key=lambda row: (row.get("step", np.inf), -row.get("dcor", -2)))
        blank = dict.fromkeys(_STEP_COLUMNS, np.nan) | {"form": "", "basis": ""}
        return pd.DataFrame([blank | row for row in rows])
