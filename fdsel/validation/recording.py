"""What a validation tells the final model, and how it tests the held-out errors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.estimator.flattening import flattened
from fdsel.estimator.pipeline import change_heads, outliers_of
from fdsel.fitting.conformal import validate
from fdsel.maintenance.acceptance import class_criteria, number_criteria, overruling
from fdsel.maintenance.accuracy import Scans, line_tests
from fdsel.maintenance.expected import expected_error
from fdsel.maintenance.outcome import Finding
from fdsel.numerics.arrays import root_mean_square
from fdsel.prediction.criteria import Criteria
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.validated import Validated
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import heavy_part
from fdsel.validation.holdout import ValidationPlan
from fdsel.validation.outcome import Evaluation

_ALPHA = 0.05  # as `check` has by default


def _counted(result: Evaluation, plan: ValidationPlan, k: int) -> pd.DataFrame:
    """The held-out predictions, but for the rows that the final model set aside."""
    table = result.predictions
    if plan.is_test or flattened(result.model) is None:
        return table
    return table[~table["row"].isin(outliers_of(result.model)[k].rows)]


def _nested_error(recipe: Recipe, k: int, table: pd.DataFrame, design: StudyDesign) -> Validated:
    interval = None if recipe.classes is not None else recipe.screen.intervals[k]
    y, predicted, rows = (table[name].to_numpy() for name in ("reference", "prediction", "row"))
    return replace(validate(interval, y, predicted, design.take(rows)), source="evaluate")


def record(
    results: list[Evaluation], plan: ValidationPlan, own_folds: bool, criteria: list[Criteria]
) -> None:
    """Store in the final model its criteria, whether it is useful, and its error in the folds.

    A test set, or the caller's splits, may hold out something other than new samples of this kind.
    """
    if (whole := flattened(model := results[0].model)) is None:
        return
    heads = []
    for k, (head, result) in enumerate(zip(whole.recipe.heads, results, strict=True)):
        known = head.validated
        if own_folds and known.error is not None:
            known = _nested_error(whole.recipe, k, _counted(result, plan, k), plan.design)
        heads.append(
            replace(head, validated=replace(known, useful=result.useful, criteria=criteria[k]))
        )
    change_heads(model, heads)


def _line_findings(name: str, result: Evaluation, plan: ValidationPlan, k: int) -> list[Finding]:
    """`check`'s tests of bias and slope, on the first held-out prediction of each row."""
    table = _counted(result, plan, k).query("repeat == 0")
    if result.confusion is not None or len(table) < 3:
        return []
    rows, design = heavy_part(plan.design.take(table["row"].to_numpy()))
    if plan.is_test:  # as in `check`, a drift through the new samples excuses nothing
        design = StudyDesign(design.samples)
    y, predicted = (table[name].to_numpy(float)[rows] for name in ("reference", "prediction"))
    whole = flattened(result.model)
    if whole is not None and (known := whole.recipe.heads[k].validated).error is not None:
        expected = expected_error(whole.recipe, k, predicted)
    else:
        known = Validated(root_mean_square(predicted - y) or 1.0, max(2, design.n_samples))
        expected = np.full(len(y), known.error)
    return line_tests(name, Scans(y, predicted, expected, np.ones(len(y)), design), known, _ALPHA)


def findings(
    name: str, result: Evaluation, plan: ValidationPlan, k: int, criteria: Criteria
) -> list[Finding]:
    """The criteria, on the very predictions that give the figures of merit; and the other tests."""
    table = result.predictions
    design = plan.design.for_tests().take(table["row"].to_numpy())
    pairs = table["reference"].to_numpy(), table["prediction"].to_numpy()
    if result.confusion is not None:
        labels = {x: x for x in (*result.model.classes_, *result.confusion.index)}
        return [*class_criteria(name, *pairs, design, criteria, labels)]
    stated = number_criteria(name, *pairs, design, criteria)
    return overruling([*stated], _line_findings(name, result, plan, k))
