"""The walk of Ordóñez et al. (2018): in rank order, keep each point that improves the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.additive.entry import design_floor, entry_pvalue
from fdsel.additive.growth import Growth
from fdsel.additive.terms import Built, linear_term, smooth_term
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.gam.term_tests import tail_probability
from fdsel.study.significance import needs_floor

MOST_COEFFICIENTS = 600  # bounds the cubic cost of a fit
_AHEAD = 256  # lines that are tested at once
_USELESS = "adds nothing significant"


def term_builder(smooth: bool, n_basis: int) -> Callable[[Array], Built]:
    """Makes the term of one point."""
    return (lambda x: smooth_term(x, n_basis)) if smooth else linear_term


def _useless_lines(growth: Growth, points: Array, alpha: float) -> Array:
    """(points, 2): the t-test's p-value and the GCV of each row of `points` as one more line.

    NaN where the line may enter or is nearly aliased, so that only a fit can tell.
    """
    found, factor, model = np.full((len(points), 2), np.nan), growth.factor, growth.model
    if factor is None or growth.exact or growth.room < 1 or len(factor.basis) >= MOST_COEFFICIENTS:
        return found
    if growth.worth.weights is not None:  # each line then has a sandwich of its own
        return found
    lines, n, df = standardize(points.T), len(growth.y), model.residual_df - 1
    lines -= factor.basis.T @ (factor.basis @ lines)
    sizes, rss = np.einsum("ij,ij->j", lines, lines), factor.residual @ factor.residual
    drops = (factor.residual @ lines) ** 2 / np.maximum(sizes, 1e-300)
    left = np.maximum(rss - drops, 1e-9 * rss)
    pvalues = tail_probability(df * drops / left, 1, df)
    clear = (sizes > 1e-5 * n) & (pvalues > 1.001 * alpha)
    found[clear, 0] = pvalues[clear]
    found[clear, 1] = n * (left[clear] / rss) * model.deviance / df**2
    return found


def walk_points(
    null: Growth, points: Array, build: Callable[[Array], Built], alpha: float | None
) -> tuple[Growth, pd.DataFrame]:
    """The model, and a row per column of `points`. Without `alpha`, all that fit are kept."""
    growth, rows = replace(null, study=None), []
    candidates = np.ascontiguousarray(points.T)
    ahead: list[list[float]] = []
    for k, x in enumerate(candidates):
        if alpha is not None and build is linear_term:
            ahead = ahead or _useless_lines(growth, candidates[k : k + _AHEAD], alpha).tolist()
            pvalue, gcv = ahead.pop(0)
            if not np.isnan(pvalue):
                rows.append((pvalue, 1.0, gcv, False, _USELESS))
                continue
        built = build(x)
        width, size = built.columns.shape[1], growth.model.fit.coefficients.size
        if width > growth.room or size >= MOST_COEFFICIENTS:
            rows.append((np.nan, np.nan, np.nan, False, "no room for more coefficients"))
            continue
        trial = growth.plus([built])
        pvalue = entry_pvalue(growth, trial)
        kept = alpha is None or pvalue < alpha
        reason = "improves the model" if kept else _USELESS
        model = trial.model
        rows.append(
            (pvalue, model.term_edf(-1), model.gcv, kept, reason if alpha else "stepwise is off")
        )
        if kept:
            growth, ahead = trial, []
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
        floors = np.array([design_floor(growth, k) for k in range(len(rows))])
        passed = floors.max() < alpha
        judged = np.arange(len(rows)) if passed else np.array([floors.argmax()])
        pvalues = steps.loc[rows[judged], "term_pvalue"]
        steps.loc[rows[judged], "term_pvalue"] = np.maximum(pvalues, floors[judged])
        if passed:
            break
        steps.loc[rows[judged], ["kept", "reason"]] = False, "explained by batches or order"
        growth = null.plus(part for k, part in enumerate(growth.model.parts) if k != judged[0])
    return growth


def all_kept(count: int) -> pd.DataFrame:
    """The steps of a model that is handed every significant point."""
    figures = pd.DataFrame(np.nan, range(count), ["term_pvalue", "edf", "gcv"])
    return figures.assign(kept=True, reason="significant peak")
