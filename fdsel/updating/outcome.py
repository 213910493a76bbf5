"""What `update` gives."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from fdsel.curves.labels import format_number

_CHOICE = (
    "The refit is taken unless another action is better by a standard error. The new error allows "
    "for that choice, as each fold takes the action that the others favour."
)


@dataclass(frozen=True, eq=False, repr=False)
class UpdateResult:
    """The result of `update`. Printing it gives the verdict and the tables.

    An error is the RMSE, or for classes the balanced error rate.

    Attributes:
        model: The new model. Its last step has a `lineage_`, which its file keeps.
        action: "refit", "weighted refit" or "bias correction".
        status: "better", "worse" or "undecided": whether the interval of the difference on the new
            samples excludes 0. Of several responses, one "worse" decides, or else one "better".
        verdict: The same in words.
        comparison: A row for each response, on the "new" and on the "old" `samples`: their `count`,
            the held-out `old_error` and `new_error`, and the 95% interval, `lower` to `upper`, of
            the new error minus the old.
        candidates: The held-out error of each action on the new samples, for each response.
        predictions: A row for each scan and response: its `samples`, its `row` in X or X_new, the
            `reference`, and the held-out `old_prediction` and `new_prediction`. No figure counts an
            `outlier`.
        design: Which of the new rows depend on one another, in words.
        cautions: What limits the verdict.
    """

    model: Any
    action: str
    status: str
    verdict: str
    comparison: pd.DataFrame
    candidates: pd.DataFrame
    predictions: pd.DataFrame
    design: str
    cautions: tuple[str, ...]

    def __repr__(self) -> str:
        short = partial(format_number, digits=3)
        blocks = [
            f"{self.verdict}\nNew samples: {self.design}",
            "Held-out errors, with the 95% interval of the new one minus the old:\n"
            + self.comparison.to_string(index=False, float_format=short),
            "Each action's held-out error on the new samples:\n"
            + self.candidates.to_string(float_format=short),
            _CHOICE if len(self.candidates) > 2 else "",
            "\n".join(f"Caution: {line}" for line in self.cautions),
        ]
        return "\n\n".join(filter(None, blocks))
