"""The fewest points, and the simplest model on them, that reproduce the ensemble."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fdsel.calibration.constants import (
    CLOSE_ENOUGH,
    CURVATURE_WEIGHT,
    CURVE_PRICE,
    HOPELESS,
    POINT_PRICE,
    SPECTRUM_PRICE,
)
from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.final_models import fit_family, process_on
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.numerics.arrays import Array, Indices, mask_of, spread_rows, standardize
from fdsel.numerics.regression.exchange import exchange
from fdsel.numerics.regression.functions import Predictor
from fdsel.numerics.regression.likelihood import START
from fdsel.numerics.regression.ridge import fit_linear
from fdsel.numerics.regression.subsets import least_squares_path, nested_predictions
from fdsel.numerics.threads import thread_map

_FINALISTS = 3
_EXCHANGES = 3  # rounds
_SCREENING_ROWS, _TRIAL_ROWS, _JUDGING_ROWS, _TUNING_ROWS = 300, 400, 400, 120
_CURVED_SIZES = (1, 2, 3, 5, 8, 12, 16, 20, 25, 30, 45, 60)
_FIRST_SIZE = 20


@dataclass(frozen=True)
class Trial:
    """A pretreatment, a number of points and a family, with its cross-validated misses.

    `points` are the columns that each fold chose.
    """

    pretreatment: Pretreatment
    count: int
    family: str
    misses: Array
    points: list[list[int]]

    @cached_property
    def error(self) -> float:
        """The mean squared miss."""
        return float(np.mean(self.misses**2))

    @cached_property
    def channels(self) -> float:
        """The share of the raw channels that the points need."""
        return float(np.mean([self.pretreatment.share(columns) for columns in self.points]))

    def cost(self, noise: float) -> float:
        """The log of the squared error to expect, plus the prices of what it uses."""
        points = self.count / self.misses.shape[1]
        prices = POINT_PRICE * points + SPECTRUM_PRICE * self.channels
        prices += CURVE_PRICE * (self.family != "lm")
        return round(float(np.log(noise + self.error + 1e-14)) + prices, 6)

    def held_out(self, distillation: DistillationSet) -> Array:
        """Its cross-validated predictions for the real spectra."""
        return (distillation.targets - self.misses)[: len(distillation.rows)]


def _guides(distillation: DistillationSet, family: str, weight: float = CURVATURE_WEIGHT) -> Array:
    """What the points must be able to rebuild by least squares."""
    if family == "lm":
        return distillation.targets
    return np.hstack([distillation.trend, weight * distillation.bends])


def _path(A: Array, guides: Array, most: int, rows: Indices) -> tuple[list[int], Array]:
    return least_squares_path(A, guides, min(most, len(rows) // 2), rows)


def cheapest(trials: list[Trial], noise: float) -> Trial:
    return min(trials, key=lambda trial: trial.cost(noise))


def trial_model(
    distillation: DistillationSet, family: str, points: Array, rows: Indices, start: Array
) -> tuple[Predictor, Array]:
    """A quick model on these `rows` of the `points`; and its logs, if it is a Gaussian process."""
    Y = distillation.targets
    if family != "gp" or not points.shape[1]:
        return fit_family(family, points[rows], Y[rows]), start
    rows = rows[spread_rows(len(rows), max(_TRIAL_ROWS, min(len(distillation.rows), 800)))]
    guides = distillation.directions[rows]
    process = process_on(points[rows], Y[rows], _TUNING_ROWS, start, guides=guides)
    return process.model(), process.logs


def attempt(
    distillation: DistillationSet,
    pretreatment: Pretreatment,
    family: str,
    chosen: list[list[int]],
    logs: list[Array],
    n_jobs: int | None,
) -> Trial:
    """Each fold on its `chosen` columns. Its process starts from its `logs`, and replaces them."""
    Y, splits = distillation.targets, distillation.splits()

    def miss(fold: int) -> Array:
        points, out = distillation.seen(pretreatment)[:, chosen[fold]], splits[fold]
        train = np.flatnonzero(~out)
        model, logs[fold] = trial_model(distillation, family, points, train, logs[fold])
        return Y[out] - model.predict(points[out])

    misses, by_fold = np.empty(Y.shape), thread_map(miss, range(len(chosen)), n_jobs)
    for out, errors in zip(splits, by_fold, strict=True):
        misses[out] = errors
    return Trial(pretreatment, max(map(len, chosen)), family, misses, chosen)


class _Contest:
    """One family's trials on the most promising pretreatments. Each fold chooses its own points.

    `samples` holds each pretreatment of a few spectra, which show the promising ones.
    """

    def __init__(
        self,
        samples: dict[Pretreatment, Array],
        distillation: DistillationSet,
        most: int,
        family: str,
        n_jobs: int | None,
    ) -> None:
        self.distillation, self.family, self.n_jobs = distillation, family, n_jobs
        guides, self.splits = _guides(distillation, family), distillation.splits()
        pretreatments, some = list(samples), guides[spread_rows(len(guides), _SCREENING_ROWS)]

        def left(pretreatment: Pretreatment) -> float:
            shares = _path(
                samples[pretreatment], some, min(most, _FIRST_SIZE), np.arange(len(some))
            )[1]
            return round(shares.min(initial=1), 12)

        ranked = [
            pretreatments[k]
            for k in np.argsort(thread_map(left, pretreatments, n_jobs), kind="stable")
        ]
        frugal = [pretreatment for pretreatment in ranked if not pretreatment.settings.snv]
        finalists = list(dict.fromkeys(ranked[:_FINALISTS] + frugal[:1]))

        def select(pretreatment: Pretreatment) -> list[list[int]]:
            A = distillation.seen.standard(pretreatment)
            return [_path(A, guides, most, np.flatnonzero(~out))[0] for out in self.splits]

        self.paths = dict(zip(finalists, thread_map(select, finalists, n_jobs), strict=True))
        self.longest = {
            pretreatment: max(map(len, paths)) for pretreatment, paths in self.paths.items()
        }
        self.logs = [START] * len(self.splits)  # each fold's last process is its next one's start

    def attempt(self, pretreatment: Pretreatment, count: int) -> Trial:
        chosen = [path[:count] for path in self.paths[pretreatment]]
        return attempt(self.distillation, pretreatment, self.family, chosen, self.logs, self.n_jobs)

    def lines(self) -> list[Trial]:
        """A line at every size."""
        Y, trials = self.distillation.targets, []
        for pretreatment, longest in self.longest.items():
            sizes = [k for k in range(longest + 1) if k <= 12 or k % 2 == 0 or k == longest]
            misses, paths = np.empty((len(sizes), *Y.shape)), self.paths[pretreatment]
            for out, path in zip(self.splits, paths, strict=True):
                points = self.distillation.seen.standard(pretreatment)[:, path]
                nested = nested_predictions(points[~out], Y[~out], points[out])
                misses[:, out] = Y[out] - nested[np.minimum(sizes, len(path))]
            for size, of_size in zip(sizes, misses, strict=True):
                trials.append(
                    Trial(pretreatment, size, "lm", of_size, [path[:size] for path in paths])
                )
        return trials

    def walk(self) -> list[Trial]:
        """Each pretreatment at one size; then the best at other sizes, while that pays."""
        noise = self.distillation.least_noise
        trials = [self.attempt(v, min(k, _FIRST_SIZE)) for v, k in self.longest.items() if k]
        if not trials:
            return []
        start = cheapest(trials, noise)
        sizes = sorted(
            {min(size, self.longest[start.pretreatment]) for size in (*_CURVED_SIZES, 10**9)}
        )
        place = sizes.index(start.count)
        for way in (sizes[:place][::-1], sizes[place + 1 :]):
            for size in way:
                trials.append(self.attempt(start.pretreatment, size))
                if trials[-1].cost(noise) > cheapest(trials, noise).cost(noise) + HOPELESS:
                    break
        return trials


def cross_validate(
    distillation: DistillationSet,
    most: int,
    families: tuple[str, ...],
    n_jobs: int | None,
) -> list[Trial]:
    """Try each size with a line; where that falls short, try the curved one of the `families`."""
    pretreatments = distillation.ensemble.candidates
    some = spread_rows(len(distillation.values), _SCREENING_ROWS)
    paths = thread_map(
        lambda pretreatment: standardize(distillation.seen(pretreatment)[some]),
        pretreatments,
        n_jobs,
    )
    samples = dict(zip(pretreatments, paths, strict=True))
    trials = _Contest(samples, distillation, most, "lm", n_jobs).lines()
    line = cheapest(trials, distillation.least_noise)
    enough = "lm" in families and line.error <= CLOSE_ENOUGH * distillation.least_noise + 1e-14
    if families[-1] != "lm" and not enough:
        trials += _Contest(samples, distillation, most, families[-1], n_jobs).walk()
    return [trial for trial in trials if trial.family in families or not trial.count]


def at_given_points(
    distillation: DistillationSet, positions: Indices, families: tuple[str, ...], n_jobs: int | None
) -> list[Trial]:
    """Each pretreatment and family on the channels at these `positions`, in their order."""
    wanted, folds = mask_of(positions, len(distillation.data.axis)), len(distillation.splits())
    chosen, logs = [np.argsort(np.argsort(positions)).tolist()] * folds, [START] * folds
    trials = [
        attempt(distillation, pretreatment, family, chosen, logs, n_jobs)
        for pretreatment in (whole.at(wanted) for whole in distillation.ensemble.candidates)
        for family in families
        if len(pretreatment.positions) == len(positions)
    ]
    if not trials:
        raise ValueError(
            "One of the points lies in a stretch of the axis that is shorter than the "
            "pretreatment's window. Narrow the window, or drop the point."
        )
    return trials


def choose(
    trials: list[Trial],
    distillation: DistillationSet,
    n_jobs: int | None = 1,
    *,
    thorough: bool = True,
) -> tuple[Trial, list[int]]:
    """The winning trial, and its columns chosen on the whole distillation set.

    Exchange ends in a local optimum, so if `thorough`, it also starts from each fold's points.
    Least squares only hints at what a Gaussian process can do, so the process itself picks one.
    """
    best = cheapest(trials, distillation.least_noise)
    A, curved = distillation.seen.standard(best.pretreatment), best.family == "gp"

    def draw_up(plan: tuple[float, list[int]]) -> list[int]:
        guides = _guides(distillation, best.family, plan[0] * CURVATURE_WEIGHT)
        start = plan[1] or _path(A, guides, best.count, np.arange(len(A)))[0]
        return exchange(A, guides, start, _EXCHANGES)

    plans: list[tuple[float, list[int]]] = [(1, [])]
    if not (thorough and best.count):
        return best, draw_up(plans[0])
    plans += [(1, start) for start in best.points if start]
    plans += [(0.5, []), (2, [])] if curved else []
    candidates = {
        frozenset(columns): columns for columns in thread_map(draw_up, plans, n_jobs)[::-1]
    }
    sets = [columns for columns in candidates.values() if columns][::-1]
    if len(sets) < 2:
        return best, next(iter(sets), [])
    if not curved:
        guides = _guides(distillation, best.family)
        misses = (guides - fit_linear(A[:, x], guides).predict(A[:, x]) for x in sets)
        return best, sets[int(np.argmin([np.mean(x**2).round(12) for x in misses]))]
    rows = spread_rows(len(A), _JUDGING_ROWS)
    Y, directions = distillation.targets[rows], distillation.directions[rows]
    logs = process_on(A[:, sets[0]][rows], Y, _TUNING_ROWS, guides=directions).logs

    def score(columns: list[int]) -> float:
        return round(
            process_on(A[:, columns][rows], Y, _TUNING_ROWS, logs, guides=directions).score(), 1
        )

    return best, sets[int(np.argmin(thread_map(score, sets, n_jobs)))]


def trial_table(trials: list[Trial], best: Trial, noise: float, unit: float) -> pd.DataFrame:
    """Every trial with its expected error in the response's units, best first."""
    rows = []
    for trial in sorted(trials, key=lambda trial: (trial is not best, trial.error)):
        loss = "larger error" if trial.error > best.error else "no real gain for its complexity"
        rows.append(
            {
                "pretreatment": str(trial.pretreatment.settings),
                "n_points": trial.count,
                "model": trial.family,
                "score": unit * np.sqrt(noise + trial.error),
                "kept": trial is best,
                "reason": "simplest of the best" if trial is best else loss,
            }
        )
    return pd.DataFrame(rows)
