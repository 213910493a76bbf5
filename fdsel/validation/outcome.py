"""What a validation found."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fdsel.numerics.arrays import Array
from fdsel.validation.metrics import paired_interval, regression_figures


@dataclass(frozen=True)
class Evaluation:
    """The outcome of `evaluate`. Each of `metrics` is also an attribute, such as `.r2`.

    Attributes:
        scheme: How the samples were held out, in words.
        metrics: `rmsec`, `rmse` (also as `rmsecv` or `rmsep`), `bias`, `sep`, `slope`, `r2` and
            `rpd`; or `accuracy` and `calibration_accuracy`.
        pls: The held-out figures of tuned PLS on the same folds; empty if it was not run.
        difference: A 95% interval for the model's RMSE or error rate, minus that of PLS.
        predictions: Each held-out prediction, with its row, repeat, fold and reference value.
        confusion: For classes, reference (rows) against predicted, per repeat.
        model: The model fitted on all the training rows.
        fold_models: The model of each fold.
    """

    scheme: str
    metrics: dict[str, float]
    pls: dict[str, float]
    difference: tuple[float, float] | None
    predictions: pd.DataFrame
    confusion: pd.DataFrame | None
    model: Any
    fold_models: list[Any]

    def __getattr__(self, name: str) -> float:
        try:
            return float(vars(self)["metrics"][name])
        except KeyError:
            raise AttributeError(f"This Evaluation has no {name!r}.") from None

    @property
    def verdict(self) -> str:
        """The comparison with PLS, in words."""
        if self.difference is None:
            return "It was not compared with PLS."
        low, high = self.difference
        if self.confusion is None:
            both = f"RMSE {self.rmse:.3g} against {self.pls['rmse']:.3g} for PLS"
            behind, gap = self.rmse > self.pls["rmse"], f"{low:.2g} to {high:.2g}"
        else:
            both = f"{1 - self.accuracy:.1%} wrong against {1 - self.pls['accuracy']:.1%} for PLS"
            behind, gap = self.accuracy < self.pls["accuracy"], f"{low:.1%} to {high:.1%}"
        if high < 0:
            outcome = "The model beats tuned full-spectrum PLS"
        elif low > 0:
            outcome = "Tuned full-spectrum PLS wins"
        elif behind:
            outcome = "Tuned full-spectrum PLS is ahead, though within chance"
        else:
            outcome = "The model and tuned full-spectrum PLS cannot be told apart"
        return f"{outcome}: {both} (95% interval of the difference: {gap})."

    def summary(self) -> str:
        """The figures and the verdict."""
        table = pd.DataFrame({"model": self.metrics} | ({"PLS": self.pls} if self.pls else {}))
        table = table.reindex([name for name in self.metrics if name != "rmse"]).rename(
            index=str.upper
        )
        lines = [
            f"Validation: {self.scheme}",
            table.to_string(float_format="{:.4g}".format, na_rep=""),
        ]
        if self.confusion is not None:
            lines.append(self.confusion.to_string(float_format="{:.4g}".format))
        return "\n".join(lines + [self.verdict] * bool(self.pls))

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True)
class HeldOut:
    """How samples were held out. `folds` is (repeats, samples)."""

    scheme: str
    error_name: str
    folds: Array
    units: Array


def _figures(y: Array, predicted: Array, classify: bool, name: str) -> dict[str, float]:
    if classify:
        return {"accuracy": float(np.mean(predicted == y))}
    figures = regression_figures(y, predicted)
    return {name: figures["rmse"]} | figures


def _confusion(table: pd.DataFrame, repeats: int) -> pd.DataFrame:
    counts = pd.crosstab(table["reference"], table["prediction"]) / repeats
    labels = counts.index.union(counts.columns)
    return counts.reindex(
        labels.rename("reference"), columns=labels.rename("predicted"), fill_value=0
    )


def judge(
    plan: HeldOut,
    reference: Array,
    ours: Array,
    theirs: Array | None,
    calibration: tuple[Array, Array],
    models: list[Any],
    classify: bool,
) -> Evaluation:
    """The figures of one response. `calibration` is (y, fitted); the last model saw every row."""
    y, fitted = calibration
    if classify:
        own_fit = {"calibration_accuracy": float(np.mean(fitted == y))}
    else:
        own_fit = {"rmsec": float(np.sqrt(np.mean((fitted - y) ** 2)))}
    repeat, row = np.indices(plan.folds.shape).reshape(2, -1)
    table = pd.DataFrame({"row": row, "repeat": repeat, "fold": plan.folds.ravel()})
    table["reference"], table["prediction"] = reference[row], ours.ravel()
    pls, difference = {}, None
    if theirs is not None:
        table["pls"], pls = theirs.ravel(), _figures(reference, theirs, classify, plan.error_name)
        own, rival = (x != reference if classify else (x - reference) ** 2 for x in (ours, theirs))
        difference = paired_interval(own.mean(axis=0), rival.mean(axis=0), plan.units, not classify)
    table = table.infer_objects()
    confusion = _confusion(table, len(plan.folds)) if classify else None
    metrics = own_fit | _figures(reference, ours, classify, plan.error_name)
    return Evaluation(
        plan.scheme, metrics, pls, difference, table, confusion, models[-1], models[:-1] or models
    )
