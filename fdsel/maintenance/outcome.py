"""What a check finds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
SLOPE = "slope of reference on predicted"


class Finding(NamedTuple):
    """A figure of the response or the spectra that it is `of`, and the limits of a sound batch."""

    of: str
    test: str
    value: float
    low: float = -np.inf
    high: float = np.inf

    @property
    def passed(self) -> bool:
        """Whether the figure lies within its limits."""
        return bool(self.low <= self.value <= self.high)


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    """The result of `check`. Printing it gives the verdict, the tests and the remedy.

    Attributes:
        status: "holds", "fails", or "inconclusive" for a batch or a model too weak to tell.
        verdict: The same in a sentence.
        remedy: What to do next.
        tests: A row per test: what it is `of`, its `value`, the limits `low` and `high`, and
            whether it `passed` and `decides`.
        figures: A row per response with references: `samples`, `bias`, `slope`, `sep`, `rmse`,
            `expected` error and `coverage`; for classes, `samples` and `accuracy`.
        chart: A row per scan and response, in the order of time: `sample`, `time`, `response`,
            `reference`, `prediction`, `flagged`, the `distance` from the calibration set as a
            multiple of its limit, and the `deviation`, which is the error over the expected one.
            `alarm` names the control chart's rule that the scan breaks, if any.
        design: Which rows were taken for one sample, in words.
        basis: The validated error that the limits come from, in words.
        cautions: What limits the verdict.
    """

    status: str
    verdict: str
    remedy: str
    tests: pd.DataFrame
    figures: pd.DataFrame
    chart: pd.DataFrame
    design: str
    basis: str
    cautions: tuple[str, ...]

    @property
    def holds(self) -> bool:
        """Whether the status is "holds"."""
        return self.status == HOLDS

    def _figure(self, name: str) -> float | pd.Series:
        if name not in self.figures:
            raise AttributeError(f"There is no {name} without numeric reference values.")
        return self.figures[name] if len(self.figures) > 1 else float(self.figures[name].iloc[0])

    @property
    def bias(self) -> float | pd.Series:
        """The mean of prediction minus reference; one for each of several responses."""
        return self._figure("bias")

    @property
    def slope(self) -> float | pd.Series:
        """Of the references on the predictions."""
        return self._figure("slope")

    @property
    def sep(self) -> float | pd.Series:
        """The standard deviation of the errors."""
        return self._figure("sep")

    @property
    def rmse(self) -> float | pd.Series:
        """Their root mean square."""
        return self._figure("rmse")

    @property
    def coverage(self) -> float | pd.Series:
        """The share of references inside the 95% intervals."""
        return self._figure("coverage")

    def readable(self) -> pd.DataFrame:
        """The tests as text, for people."""
        tests = self.tests

        def limits(low: float, high: float) -> str:
            least, most = format_number(low, 3), format_number(high, 3)
            if np.isinf(low) or np.isinf(high):
                return f"at most {most}" if np.isinf(low) else f"at least {least}"
            return f"{least} to {most}"

        return tests[["of"]].assign(
            test=tests["test"].replace("slope", SLOPE),
            value=[format_number(x, 3) for x in tests["value"]],
            limits=list(map(limits, tests["low"], tests["high"])),
            result=np.where(tests["passed"], "ok", np.where(tests["decides"], "FAILS", "warning")),
        )

    def __repr__(self) -> str:
        parts = [
            f"{self.verdict}\nDesign: {self.design}. {self.basis}".strip(),
            "" if self.tests.empty else self.readable().to_string(index=False),
            "\n".join([*(f"Caution: {line}" for line in self.cautions), self.remedy]),
        ]
        return "\n\n".join(filter(None, parts))
