"""What a validation found, and how it is put in words."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.curves.labels import format_number
from fdsel.maintenance.outcome import SLOPE, Finding, findings_table, readable
from fdsel.study.design import StudyDesign
from fdsel.validation import breakdown


@dataclass(frozen=True)
class Evaluation:
    """The outcome of `evaluate`. Each of `metrics` is also an attribute, such as `.r2`.

    Attributes:
        scheme: How the samples were held out, in words.
        metrics: `rmsec`, `rmse` (also as `rmsecv` or `rmsep`), `bias`, `sep`, `slope`, `r2` and
            `rpd`, with the slope of reference on predicted; or `balanced_accuracy`, `accuracy`,
            `majority_accuracy` and `calibration_accuracy`. Where the model gives them, also the
            `coverage` of its 95% intervals and the `flagged_share` of the held-out rows.
        pls: The held-out figures of tuned PLS on the same folds; empty if it was not run.
        difference: A 95% interval for the model's RMSE or balanced error rate, minus that of PLS.
        predictions: Each held-out prediction, with its row, repeat, fold and reference value;
            where the model gives them, also `lower`, `upper` and `flagged`.
        confusion: For classes, reference (rows) against predicted, per repeat.
        model: The model fitted on all the training rows.
        fold_models: The model of each fold.
        design: The study design of the training rows.
        guess: The guess without spectra that the model was set against, in words.
        baseline: The held-out figures of that guess.
        useful: Whether the model is clearly better than such guesses.
        pls_useful: The same for PLS.
        ahead: Whether the model does better than such guesses at all, if only within chance.
        pls_ahead: The same for PLS.
        recall: For classes, the share of each that is recognised.
        tests: The acceptance criteria; and for a number, where none overrules them, the tests of
            bias and slope that `check` makes. Each has its `value` and the limits `low` and `high`.
        pls_settings: The `pretreatment` and `n_components` that PLS chose in each fold.
        frontier: If it was asked for, a tuned model's held-out error at each number of points.
    """

    scheme: str
    metrics: dict[str, float]
    pls: dict[str, float]
    difference: tuple[float, float] | None
    predictions: pd.DataFrame
    confusion: pd.DataFrame | None
    model: BaseEstimator
    fold_models: list[BaseEstimator]
    design: StudyDesign
    guess: str
    baseline: dict[str, float]
    useful: bool
    pls_useful: bool
    ahead: bool
    pls_ahead: bool
    recall: pd.Series | None
    tests: tuple[Finding, ...] = ()
    pls_settings: pd.DataFrame | None = None
    frontier: pd.DataFrame | None = None

    def __getattr__(self, name: str) -> float:
        try:
            return float(vars(self)["metrics"][name])
        except KeyError:
            raise AttributeError(f"This Evaluation has no {name!r}.") from None

    @property
    def error(self) -> float:
        """The RMSE, or one minus the balanced accuracy."""
        return self.rmse if self.confusion is None else 1 - self.balanced_accuracy

    @property
    def criteria(self) -> pd.DataFrame:
        """A row for each acceptance criterion, with its `status`: "met", "missed" or "undecided".

        The figure's `value` has the interval `lower` to `upper`, and the limits `low` and `high`.
        """
        return findings_table(x for x in self.tests if x.is_criterion)

    @property
    def accepted(self) -> bool | None:
        """Whether every acceptance criterion is met; None if there are none."""
        return bool(table["passed"].all()) if len(table := self.criteria) else None

    def errors_by(self, labels: ArrayLike | None = None) -> pd.DataFrame:
        """`scans`, `rmse` and `bias` in each group; for classes, `scans` and `accuracy`.

        `labels` has one for each row of X, or of the test set. Without, the groups are the quarters
        of the references' range by rank, or the classes.
        """
        return breakdown.errors_by(self.predictions, labels, self.confusion is not None)

    @property
    def detection_limit(self) -> float | None:
        """3.3 times the held-out scatter near zero, over the slope of predicted on reference.

        It is None unless the model is useful, and the references reach down to blanks.
        """
        numeric = self.confusion is None
        return breakdown.detection_limit(self.predictions) if numeric and self.useful else None

    def _against(self, other: dict[str, float]) -> str:
        if self.confusion is None:
            return f"RMSE {format_number(self.rmse, 3)} against {format_number(other['rmse'], 3)}"
        theirs = other["balanced_accuracy"]
        return f"balanced accuracy {self.balanced_accuracy:.1%} against {theirs:.1%}"

    def _beside_guess(self) -> str:
        figures = self._against(self.baseline)
        if self.useful:
            return f"better than {self.guess} ({figures})"
        if self.ahead:
            return f"ahead of {self.guess}, though within chance ({figures})"
        if self.confusion is None:
            figures += f"; R² {self.r2:.2f}"
        return f"no better than {self.guess}, or too little to rely on ({figures})"

    def _beside_pls(self, low: float, high: float) -> str:
        if self.confusion is None:
            behind = self.rmse > self.pls["rmse"] and high > 0
            gap = f"difference: {format_number(low, 3)} to {format_number(high, 3)}"
        else:
            behind = self.balanced_accuracy < self.pls["balanced_accuracy"]
            gap = f"difference in error: {low:.1%} to {high:.1%}"
        if high < 0 and self.useful:
            outcome = "The model beats tuned full-spectrum PLS"
        elif low > 0:
            outcome = "Tuned full-spectrum PLS wins"
        elif behind:
            outcome = "Tuned full-spectrum PLS is ahead, though within chance"
        else:
            outcome = "The model and tuned full-spectrum PLS cannot be told apart"
        return f"{outcome}: {self._against(self.pls)} for PLS (95% interval of the {gap})."

    @property
    def systematic(self) -> str:
        """In words, any bias or slope that is outside its limits, if the model has some skill."""
        failed = [
            f"the {x.test.replace('slope', SLOPE)} is {format_number(self.metrics[x.test], 3)}"
            for x in self.tests
            if not (x.passed or x.is_criterion) and (self.useful or self.r2 > 0)
        ]
        beyond = f"The held-out errors are systematic, beyond chance: {'; '.join(failed)}."
        return beyond if failed else ""

    @property
    def verdict(self) -> str:
        """The comparison with a guess that needs no spectra, and with PLS, in words."""
        opening = f"The model is {self._beside_guess()}."
        if self.difference is None:
            return f"{opening} It was not compared with PLS."
        if self.useful:
            return self._beside_pls(*self.difference)
        if self.pls_ahead or self.ahead:
            return f"{self._beside_pls(*self.difference)} {opening}"
        return f"{opening} The same holds for tuned full-spectrum PLS."

    def summary(self) -> str:
        """The design, the figures and the verdict."""
        columns = {"model": self.metrics, "PLS": self.pls, "guess": self.baseline}
        table = pd.DataFrame({name: figures for name, figures in columns.items() if figures})
        shown = [name for name in self.metrics if name not in ("rmse", "majority_accuracy")]
        lines = [
            f"Validation: {self.scheme}",
            f"Design: {self.design.describe()}",
            table.reindex(shown)
            .rename(index={"slope": SLOPE})
            .rename(index=str.upper)
            .to_string(float_format=format_number, na_rep=""),
            f"The guess is {self.guess}.",
        ]
        if self.confusion is not None:
            counts = self.confusion.join(self.recall).rename_axis(columns="predicted")
            lines.append(counts.to_string(float_format=format_number, na_rep=""))
        if self.accepted is not None:
            lines.append(readable(self.criteria).to_string(index=False))
        return "\n".join(filter(None, [*lines, self.verdict, self.systematic]))

    def __repr__(self) -> str:
        return self.summary()
