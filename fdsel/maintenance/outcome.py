"""What a check finds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
MET, MISSED, UNDECIDED = "met", "missed", "undecided"
SLOPE = "slope of reference on predicted"


class Finding(NamedTuple):
    """A figure of the response or the spectra that it is `of`, and its limits `low` and `high`.

    Limits that come from the model's validation allow for chance. The user's acceptance criteria do
    not, so there the figure has a confidence interval, from `lower` to `upper`.
    """

    of: str
    test: str
    value: float
    low: float = -np.inf
    high: float = np.inf
    lower: float | None = None
    upper: float | None = None

    @property
    def is_criterion(self) -> bool:
        """Whether the limits are the user's."""
        return self.lower is not None

    @property
    def status(self) -> str:
        """Whether the limits are "met" or "missed"; "undecided" if the interval spans one."""
        if self.lower is None or self.upper is None:
            return MET if self.low <= self.value <= self.high else MISSED
        if self.upper < self.low or self.lower > self.high:
            return MISSED
        return MET if self.low <= self.lower and self.upper <= self.high else UNDECIDED

    @property
    def passed(self) -> bool:
        """Whether the limits are met."""
        return self.status == MET


def findings_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """A row for each, with its fields, its `status`, and whether it `passed`."""
    rows = [(*x, x.status, x.passed) for x in findings]
    table = pd.DataFrame(rows, columns=[*Finding._fields, "status", "passed"])
    return table.astype({"lower": float, "upper": float, "passed": bool})


def _span(low: float, high: float) -> str:
    least, most = format_number(low, 3), format_number(high, 3)
    if np.isinf(low) and np.isinf(high):
        return "unbounded"
    if np.isinf(low) or np.isinf(high):
        return f"at most {most}" if np.isinf(low) else f"at least {least}"
    return "" if np.isnan(low) else f"{least} to {most}"


def readable(tests: pd.DataFrame) -> pd.DataFrame:
    """A `findings_table` as text, for people."""
    columns = {
        "test": tests["test"].replace("slope", SLOPE),
        "value": ["none" if np.isnan(x) else format_number(x, 3) for x in tests["value"]],
        "95% interval": list(map(_span, tests["lower"], tests["upper"])),
        "limits": list(map(_span, tests["low"], tests["high"])),
        "result": tests["status"],
    }
    if tests["lower"].isna().all():
        del columns["95% interval"]
    return tests[["of"]].assign(**columns)


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    """The result of `check`. Printing it gives the verdict, the tests and the remedy.

    Attributes:
        status: "holds", "fails", or "inconclusive" for a batch or a model too weak to tell.
        verdict: The same in a sentence.
        remedy: What to do next.
        tests: A row per test: what it is `of`, its `value`, the limits `low` and `high`, its
            `status`, and whether it `passed` and `decides`. An acceptance criterion also has the
            figure's confidence interval, `lower` and `upper`, and may be "undecided".
        figures: A row per response with references: `samples`, `bias`, `slope`, `sep`, `rmse`,
            `expected` error and `coverage`; for classes, `samples` and `accuracy`; for an identity
            model, `samples` and the share `accepted`.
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
        words = np.where(tests["passed"], "ok", np.where(tests["decides"], "FAILS", "warning"))
        return readable(tests.assign(status=tests["status"].where(tests["lower"].notna(), words)))

    def __repr__(self) -> str:
        parts = [
            f"{self.verdict}\nDesign: {self.design}. {self.basis}".strip(),
            "" if self.tests.empty else self.readable().to_string(index=False),
            "\n".join([*(f"Caution: {line}" for line in self.cautions), self.remedy]),
        ]
        return "\n\n".join(filter(None, parts))
