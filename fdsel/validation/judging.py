"""From held-out predictions to an `Evaluation`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.numerics.arrays import ROUNDING, Array, Indices, root_mean_square
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize
from fdsel.validation.holdout import ValidationPlan
from fdsel.validation.metrics import (
    class_figures,
    class_recall,
    paired_interval,
    regression_figures,
)
from fdsel.validation.outcome import Evaluation
from fdsel.validation.steps import point_step

BETTER, AHEAD, NO_BETTER = range(3)  # than a guess: clearly, within chance, or not
_LEAST_SKILL = 0.1  # R2, or the share of the way from chance to a perfect balanced accuracy
_CLEAR_SKILL = 0.5
_MARGIN = 0.25  # of an interval's width, between either end and zero
_EXACT = 1e-6  # of the response's spread: an error this small is the arithmetic's


@dataclass(frozen=True)
class _Judge:
    """Scores predictions of the held-out `reference` values."""

    reference: Array
    rows: Indices
    plan: ValidationPlan
    classify: bool
    weights: Array | None

    def figures(self, predicted: Array) -> dict[str, float]:
        if self.classify:
            return class_figures(self.reference, predicted, self.weights)
        first = np.unique(self.rows, return_index=True)[1]
        count = EffectiveSize.of(
            None if self.weights is None else self.weights[first], len(first)
        ).count
        figures = regression_figures(self.reference, predicted, count, self.weights)
        return {"rmsep" if self.plan.is_test else "rmsecv": figures["rmse"]} | figures

    def difference(self, ours: Array, theirs: Array) -> tuple[float, float]:
        y, units = self.reference, self.plan.units[self.rows]
        low, high = paired_interval(y, ours, theirs, units, self.classify, self.weights)
        floor = 1e-12
        if not self.classify:
            floor = (
                _EXACT * root_mean_square(y - np.average(y, weights=self.weights), self.weights)
                + ROUNDING * np.abs(y).max()
            )
        return (low if abs(low) > floor else 0.0), (high if abs(high) > floor else 0.0)

    def has_skill(self, predicted: Array) -> bool:
        figures = self.figures(predicted)
        if not self.classify:
            return figures["r2"] >= _LEAST_SKILL
        chance = 1 / max(2, len(pd.unique(self.reference)))
        return figures["balanced_accuracy"] >= chance + _LEAST_SKILL * (1 - chance)

    def _error(self, predicted: Array) -> float:
        figures = self.figures(predicted)
        return 1 - figures["balanced_accuracy"] if self.classify else figures["rmse"]

    def against(self, predicted: Array, guesses: dict[str, Array]) -> tuple[int, str]:
        """How `predicted` stands against the guesses, and the one that decides that."""
        if not self.has_skill(predicted):
            return NO_BETTER, next(iter(guesses))
        for name, guess in guesses.items():
            if self._error(guess) <= self._error(predicted):
                return NO_BETTER, name
        for name, guess in guesses.items():
            if not self.difference(predicted, guess)[1] < 0:
                return AHEAD, name
        return BETTER, next(iter(guesses))


def _confusion(table: pd.DataFrame) -> pd.DataFrame:
    once = table.get("weight", 1) / table.groupby("row")["row"].transform("size")
    counts = pd.crosstab(table["reference"], table["prediction"], once, aggfunc="sum").fillna(0)
    labels = counts.index.union(counts.columns)
    return counts.reindex(
        labels.rename("reference"), columns=labels.rename("predicted"), fill_value=0
    )


def _check_figures(table: pd.DataFrame) -> dict[str, float]:
    figures = {}
    if "lower" in table and "upper" in table:
        covered = table["reference"].between(table["lower"], table["upper"])
        figures["coverage"] = float(np.average(covered, weights=table.get("weight")))
    if "flagged" in table:
        figures["flagged_share"] = float(np.average(table["flagged"], weights=table.get("weight")))
    return figures


def judge(
    plan: ValidationPlan,
    design: StudyDesign,
    table: pd.DataFrame,
    guesses: dict[str, Array],
    calibration: tuple[Array, Array],
    models: list[BaseEstimator],
    classify: bool,
    column: int,
) -> Evaluation:
    """The figures of one response. `calibration` is (y, fitted); the last model saw every row."""
    reference, ours = table["reference"].to_numpy(), table["prediction"].to_numpy()
    weights = table["weight"].to_numpy() if "weight" in table else None
    scorer = _Judge(reference, table["row"].to_numpy(), plan, classify, weights)
    y, fitted = calibration
    plainest, metrics = next(iter(guesses)), scorer.figures(ours)
    if classify:
        metrics["majority_accuracy"] = scorer.figures(guesses[plainest])["accuracy"]
        metrics["calibration_accuracy"] = float(np.average(fitted == y, weights=design.weights))
    else:
        metrics = {"rmsec": root_mean_square(fitted - y, design.weights)} | metrics
    chooser = point_step(models[-1])
    if hasattr(chooser, "estimators_"):
        chooser = list(chooser.estimators_.values())[column]
    empty = chooser is not None and not len(chooser.points_)
    standing, guess = (NO_BETTER, plainest) if empty else scorer.against(ours, guesses)
    theirs = table["pls"].to_numpy() if "pls" in table else None
    pls_standing = NO_BETTER if theirs is None else scorer.against(theirs, guesses)[0]
    return Evaluation(
        scheme=plan.scheme + ("" if weights is None else ", with each row counted by its weight"),
        metrics=metrics | _check_figures(table),
        pls={} if theirs is None else scorer.figures(theirs),
        difference=None if theirs is None else scorer.difference(ours, theirs),
        predictions=table,
        confusion=_confusion(table) if classify else None,
        model=models[-1],
        fold_models=models[:-1] or models,
        design=design,
        guess=guess,
        baseline=scorer.figures(guesses[guess]),
        useful=standing == BETTER,
        pls_useful=pls_standing == BETTER,
        ahead=standing != NO_BETTER,
        pls_ahead=pls_standing != NO_BETTER,
        recall=class_recall(reference, ours, weights) if classify else None,
    )


def is_settled(result: Evaluation) -> bool:
    """Whether other folds of the same samples could hardly change the verdict.

    They move the comparison with PLS by much less than the width of its interval.
    """
    if result.confusion is None:
        strong = result.r2 > _CLEAR_SKILL
    else:
        strong = result.balanced_accuracy > (1 + _CLEAR_SKILL) / 2
    if not (result.useful and strong) or result.difference is None:
        return result.useful and strong
    low, high = result.difference
    return min(abs(low), abs(high)) >= _MARGIN * (high - low)
