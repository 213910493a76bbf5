"""Walking the points in rank order, and keeping those that improve the model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdsel.additive.growth import Growth, entry_pvalue
from fdsel.additive.terms import Built, linear_term, smooth_term
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array
from fdsel.study.significance import needs_floor

MOST_COEFFICIENTS = 600  # bounds the cubic cost of a fit


def term_builder(smooth: bool, n_basis: int) -> Callable[[Array], Built]:
    """Makes the term of one point."""
    return (lambda x: smooth_term(x, n_basis)) if smooth else linear_term


def walk_points(
    null: Growth, points: Array, build: Callable[[Array], Built], alpha: float | None
) -> tuple[Growth, pd.DataFrame]:
    """The model, and a row per column of `points`. Without `alpha`, all that fit are kept."""
    growth, rows = replace(null, study=None), []
    for x in np.ascontiguousarray(points.T):
        built = build(x)
        width, size = built.columns.shape[1], growth.model.fit.coefficients.size
        if width > growth.room or size >= MOST_COEFFICIENTS:
            rows.append((np.nan, np.nan, np.nan, False, "no room for more coefficients"))
            continue
        trial = growth.plus([built])
        pvalue = entry_pvalue(growth, trial)
        kept = alpha is None or pvalue < alpha
        reason = "improves the model" if kept else "adds nothing significant"
        model = trial.model
        rows.append(
            (pvalue, model.term_edf(-1), model.gcv, kept, reason if alpha else "stepwise is off")
        )
        growth = trial if kept else growth
    steps = pd.DataFrame(rows, columns=["term_pvalue", "edf", "gcv", "kept", "reason"])
    steps, growth = steps.astype({"kept": bool}), replace(growth, study=null.study)
    if alpha is not None and needs_floor(null.study):
        growth = _prune(null, growth, steps, alpha)
    return growth.plus([], final=True), steps


def _prune(null: Growth, growth: Growth, steps: pd.DataFrame, alpha: float) -> Growth:
    """Drop the points that fail the study design's test, weakest first, and note it in `steps`.

    They are judged together, after the walk. Until the model is complete, whatever it lacks looks
    like an effect of batch or time, and would keep every point out.
    """
    while len(rows := steps.index[steps["kept"]]):
        floors = np.array([growth.design_floor(k) for k in range(len(rows))])
        passed = floors.max() < alpha
        judged = np.arange(len(rows)) if passed else np.array([floors.argmax()])
        pvalues = steps.loc[rows[judged], "term_pvalue"]
        steps.loc[rows[judged], "term_pvalue"] = np.maximum(pvalues, floors[judged])
        if passed:
            break
        steps.loc[rows[judged], ["kept", "reason"]] = False, "explained by batches or order"
        growth = null.plus(part for k, part in enumerate(growth.model.parts) if k != judged[0])
    return growth


def refit(
    like: Growth,
    points: Array,
    response: Response,
    build: Callable[[Array], Built],
    weights: Array | None,
) -> Growth:
    """The same kind of model on other rows."""
    null = Growth.null(response, like.model.family, reml=like.reml, weights=weights)
    return null.plus(map(build, np.ascontiguousarray(points.T)), final=True)


def all_kept(count: int) -> pd.DataFrame:
    """The steps of a model that is handed every significant point."""
    figures: dict[str, Any] = dict.fromkeys(["term_pvalue", "edf", "gcv"], np.full(count, np.nan))
    return pd.DataFrame(figures | {"kept": np.ones(count, bool), "reason": "significant peak"})
