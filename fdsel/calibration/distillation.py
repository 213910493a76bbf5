"""The fewest points, and the simplest model on them, that reproduce the committee."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdsel.calibration.final_models import FAMILIES, fit_family
from fdsel.calibration.lessons import Lessons
from fdsel.calibration.pretreatment import View
from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.recursion import exchange, lmdc_path
from fdsel.numerics.threads import thread_map

_SLACK = 0.01  # a simpler model wins unless it adds this share to the squared error


@dataclass(frozen=True)
class Trial:
    """A view, a number of points and a family, with its cross-validated misses."""

    view: View
    count: int
    family: str
    misses: Array

    @property
    def error(self) -> float:
        """The mean squared miss."""
        return float(np.mean(self.misses**2))

    def held_out(self, lessons: Lessons) -> Array:
        """Its cross-validated predictions for the real spectra."""
        return (lessons.targets - self.misses)[: len(lessons.rows)]


def _path(view: View, X: Array, Y: Array, most: int) -> list[int]:
    return lmdc_path(X, Y, min(most, len(X) // 2), view.stretches)


def _simplest(trials: list[Trial], noise: float) -> Trial:
    least = min(trial.error for trial in trials)
    good = [
        trial for trial in trials if trial.error + noise <= (least + noise) * (1 + _SLACK) + 1e-14
    ]
    return min(good, key=lambda trial: (FAMILIES.index(trial.family), trial.count, trial.error))


def cross_validate(
    views: list[View], lessons: Lessons, most: int, families: tuple[str, ...], n_jobs: int | None
) -> list[Trial]:
    """Try each view and size with a line; where that falls short, try the curved families.

    The points are chosen anew inside every fold.
    """
    Y, splits = lessons.targets, lessons.splits()
    seen = {view: view.apply(lessons.values) for view in views}
    jobs = [(view, fold) for view in views for fold in range(len(splits))]

    def select(job: tuple[View, int]) -> list[int]:
        return _path(job[0], seen[job[0]][~splits[job[1]]], Y[~splits[job[1]]], most)

    paths = dict(zip(jobs, thread_map(select, jobs, n_jobs), strict=True))

    def attempt(job: tuple[View, int, str]) -> Trial:
        view, count, family = job
        misses = np.empty(Y.shape)
        for fold, out in enumerate(splits):
            points = seen[view][:, paths[view, fold][:count]]
            misses[out] = Y[out] - fit_family(family, points[~out], Y[~out]).predict(points[out])
        return Trial(view, count, family, misses)

    longest = {view: max(len(paths[view, fold]) for fold in range(len(splits))) for view in views}
    sizes = {
        view: [k for k in range(longest[view] + 1) if k <= 12 or k % 3 == 0 or k == longest[view]]
        for view in views
    }
    trials = thread_map(attempt, [(v, k, "lm") for v in views for k in sizes[v]], n_jobs)
    line = _simplest(trials, lessons.noise)
    curved = [family for family in families if family != "lm"]
    if "lm" not in families or line.error > 5 * _SLACK * lessons.noise + 1e-14:
        finalists = dict.fromkeys([views[0], line.view])
        extra = [
            (view, count, family)
            for view in finalists
            for count in sorted(
                {min(line.count, longest[view]), longest[view] // 2, longest[view]} - {0}
            )
            for family in curved
        ]
        trials += thread_map(attempt, extra, n_jobs)
    return [trial for trial in trials if trial.family in families or not trial.count]


def linear_unless_beaten(
    trials: list[Trial], lessons: Lessons, mistakes: Callable[[Array, Array], float]
) -> list[Trial]:
    """Only the lines, unless a curved model makes clearly fewer `mistakes(rows, held_out)`.

    Curves often match class indicators more closely without classifying any better.
    """
    if not (lines := [trial for trial in trials if trial.family == "lm" and trial.count]):
        return trials
    best = (_simplest(among, lessons.noise) for among in (lines, trials))
    line, curved = (mistakes(lessons.rows, trial.held_out(lessons)) for trial in best)
    return (
        trials
        if curved < line - np.sqrt(line + curved)
        else [t for t in trials if t.family == "lm"]
    )


def choose(trials: list[Trial], lessons: Lessons) -> tuple[Trial, list[int]]:
    """The winning trial, and its columns chosen on all the lessons."""
    best = _simplest(trials, lessons.noise)
    X = best.view.apply(lessons.values)
    columns = _path(best.view, X, lessons.targets, best.count)
    return best, exchange(X, lessons.targets, columns, 3) if best.family == "lm" else columns


def trial_table(trials: list[Trial], best: Trial, noise: float, unit: float) -> pd.DataFrame:
    """Every trial with its expected error in the response's units, best first."""
    rows = []
    for trial in sorted(trials, key=lambda trial: (trial is not best, trial.error)):
        loss = "larger error" if trial.error > best.error else "no real gain for its complexity"
        rows.append(
            {
                "pretreatment": str(trial.view.pretreatment),
                "n_points": trial.count,
                "model": trial.family,
                "score": unit * np.sqrt(noise + trial.error),
                "kept": trial is best,
                "reason": "simplest of the best" if trial is best else loss,
            }
        )
    return pd.DataFrame(rows)
