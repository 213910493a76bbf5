"""The walk of Ordóñez et al. (2018): in rank order, keep each point that improves the model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.additive.entry import entry_pvalue, gls_pvalue
from fdsel.additive.growth import Growth
from fdsel.additive.terms import Built, linear_term, smooth_term
from fdsel.lmdc.lookahead import line_tests, score_tests
from fdsel.numerics.arrays import Array
from fdsel.study.significance import needs_gls_test

MOST_COEFFICIENTS = 600  # bounds the cubic cost of a fit
_LINES_AHEAD, _SCORES_AHEAD = 256, 64  # points that are tested at once
_ALWAYS_FITTED = 256  # the strongest points, for which no score test stands in
_SCORE_MARGIN = 6  # times alpha, since a score test only approximates that of a fit


@dataclass(frozen=True)
class TermBuilder:
    """Makes the term of one point: a line, or a smooth of up to `width` columns."""

    width: int

    def __call__(self, x: Array) -> Built:
        return linear_term(x) if self.width == 1 else smooth_term(x, self.width + 1)


def term_builder(smooth: bool, n_basis: int) -> TermBuilder:
    """For lines, or for smooths of `n_basis` functions with the constant."""
    return TermBuilder(n_basis - 1 if smooth else 1)


class _Step(NamedTuple):
    term_pvalue: float = np.nan
    edf: float = np.nan
    gcv: float = np.nan
    kept: bool = False
    reason: str = "adds nothing significant"


_NO_ROOM = _Step(reason="no room for more coefficients")


def _has_room(growth: Growth, width: int) -> bool:
    return width <= growth.room and growth.model.fit.coefficients.size < MOST_COEFFICIENTS


def _foreseen(
    growth: Growth, points: Array, first: int, width: int, alpha: float | None, rough: bool
) -> list[_Step | None]:
    """The steps of some rows of `points`, from the `first` on; None where only a fit can tell."""
    if not _has_room(growth, 1):
        return [_NO_ROOM] * (len(points) - first)
    if alpha is None or growth.exact or not _has_room(growth, width):
        return [None]
    gaussian = growth.model.family == "gaussian"
    if gaussian and width == 1 and growth.effective.weights is None:
        tests = zip(*line_tests(growth, points[first : first + _LINES_AHEAD]), strict=True)
        return [_Step(p, 1.0, gcv) if p > 1.001 * alpha else None for p, gcv in tests]
    # A Gaussian smooth may enter because it moves GCV to another minimum, which no score shows.
    if first < _ALWAYS_FITTED or (gaussian and width > 1 and not rough):
        return [None]
    pvalues = score_tests(growth, points[first : first + _SCORES_AHEAD], width)
    return [_Step(p) if p > _SCORE_MARGIN * alpha else None for p in pvalues]


def _fitted(growth: Growth, term: Built, alpha: float | None) -> tuple[Growth, _Step]:
    """The model to go on with, and what became of the term."""
    if not _has_room(growth, term.columns.shape[1]):
        return growth, _NO_ROOM
    trial = growth.plus([term])
    step = _Step(entry_pvalue(growth, trial), trial.model.term_edf(-1), trial.model.gcv)
    if alpha is None:
        return trial, step._replace(kept=True, reason="stepwise is off")
    if step.term_pvalue < alpha:
        return trial, step._replace(kept=True, reason="improves the model")
    return growth, step


def walk_points(
    null: Growth, points: Array, build: TermBuilder, alpha: float | None, *, rough: bool = False
) -> tuple[Growth, pd.DataFrame]:
    """The model, and a row per column of `points`. Without `alpha`, all that fit are kept.

    Among hundreds of points, a `rough` walk is quicker, and may pass over a marginal smooth.
    """
    growth, candidates = replace(null, study=None), np.ascontiguousarray(points.T)
    rows: list[_Step] = []
    while len(rows) < len(candidates):
        for step in _foreseen(growth, candidates, len(rows), build.width, alpha, rough):
            if step is None:
                growth, step = _fitted(growth, build(candidates[len(rows)]), alpha)
            rows.append(step)
            if step.kept:  # the rest were foreseen beside another model
                break
    steps, growth = _table(rows), replace(growth, study=null.study)
    if alpha is not None and needs_gls_test(null.study):
        growth = _prune(null, growth, steps, alpha)
    return growth.plus([], final=True), steps


def _prune(null: Growth, growth: Growth, steps: pd.DataFrame, alpha: float) -> Growth:
    """Drop the points that fail the study design's test, weakest first, and note it in `steps`.

    They are judged together, after the walk. Until the model is complete, whatever it lacks looks
    like an effect of batch or time, and would keep every point out.
    """
    rows = steps.index[steps["kept"]].tolist()
    while rows:
        floors = pd.Series([gls_pvalue(growth, k) for k in range(len(rows))], rows)
        if floors.max() < alpha:
            steps.loc[rows, "term_pvalue"] = np.maximum(steps.loc[rows, "term_pvalue"], floors)
            break
        for row in floors[floors >= alpha].sort_values(ascending=False, kind="stable").index:
            # It may pass, now that a weaker one is gone.
            if (floor := gls_pvalue(growth, at := rows.index(row))) >= alpha:
                steps.loc[row, "term_pvalue"] = max(steps.loc[row, "term_pvalue"], floor)
                steps.loc[row, ["kept", "reason"]] = False, "explained by batches or order"
                growth = null.plus(part for k, part in enumerate(growth.model.parts) if k != at)
                rows.remove(row)
    return growth


def _table(steps: list[_Step]) -> pd.DataFrame:
    return pd.DataFrame(steps, columns=list(_Step._fields)).astype({"kept": bool})


def all_kept(count: int, given: bool) -> pd.DataFrame:
    """The steps of a model that is handed every significant point, or every `given` one."""
    return _table([_Step(kept=True, reason="given" if given else "significant peak")] * count)
