"""How often forward selection chooses each covariate."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class CovariateStability:
    """The outcome of `stability` for a forward model.

    Attributes:
        covariates: A row per candidate, most often chosen first: the `covariate`; its `frequency`,
            the share of resamples that chose it; whether the model fitted on all rows `selected`
            it; and the `form` in which it entered most often.
        selections: The covariates of each resample, in order of entry.
    """

    covariates: pd.DataFrame
    selections: list[list[Hashable]]

    @property
    def frequency(self) -> pd.Series:
        """The share of resamples that chose each candidate, by name."""
        return self.covariates.set_index("covariate")["frequency"]

    def __repr__(self) -> str:
        seen = self.covariates.query("selected or frequency > 0")
        lines = [f"Chosen in {len(self.selections)} resamples:"]
        if len(seen):
            lines.append(seen.to_string(index=False, float_format="{:.2f}".format))
        if never := len(self.covariates) - len(seen):
            lines.append(f"{never} candidate(s) were never chosen.")
        return "\n".join(lines)


def count_covariates(whole: BaseEstimator, refits: Sequence[BaseEstimator]) -> CovariateStability:
    """How often the candidates of the forward model `whole` are chosen by its `refits`."""
    forms: dict[Hashable, Counter[str]] = {name: Counter() for name in whole.steps_["covariate"]}
    for refit in refits:
        for row in refit.steps_[refit.steps_["kept"]].itertuples():
            form = f"{row.form}, at points" if row.basis == "points" else row.form
            forms.setdefault(row.covariate, Counter())[form] += 1
    rows = [
        (
            name,
            seen.total() / len(refits),
            name in whole.selected_,
            max(seen, key=seen.__getitem__, default=""),
        )
        for name, seen in forms.items()
    ]
    table = pd.DataFrame(rows, columns=["covariate", "frequency", "selected", "form"])
    table = table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)
    return CovariateStability(table, [list(refit.selected_) for refit in refits])
