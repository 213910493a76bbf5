"""The two ways to learn from the ensemble: pretreated points, or the bands of an instrument."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration import point_search
from fdsel.calibration.distillation import DistillationSet, Units
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.design import Design, Designer, sizes_between
from fdsel.calibration.filters.optics import with_noise
from fdsel.calibration.filters.shared import SharedBands
from fdsel.calibration.filters.tolerances import band_table
from fdsel.calibration.final_models import fit_family
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.curves.cubes import map_rows
from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.steps import LinearMap, Step, apply_steps, needed_columns
from fdsel.prediction.transform import Transform


@dataclass(frozen=True)
class Task:
    """The response as Y, which is centred and has about unit variance.

    `decide(rows, own, new)` turns `new` scores into numbers or class codes, given the model's
    `own` scores for some rows. Large errors in Y weigh less if there is a `error_sizes`, the usual
    size of each row's error. For classes, `mistakes` counts the errors of held-out predictions,
    and `log_loss` is minus their log likelihood.
    """

    Y: Array
    decide: Callable[[Array, Array, Array], Array]
    scale: Transform = field(default_factory=Transform)
    error_sizes: Array | None = None
    mistakes: Callable[[Array, Array], float] | None = None
    log_loss: Callable[[Array, Array], float] | None = None

    @property
    def unit(self) -> float:
        """About how much of the response one unit of Y is."""
        return float(np.ptp(self.scale.inverse(np.array([-0.5, 0.5]))))


class Course(NamedTuple):
    """The calibration spectra, their distillation set, and the ensemble."""

    task: Task
    values: Array
    units: Units
    distillation: DistillationSet
    pretreatments: list[Pretreatment]
    ensemble: Ensemble


class Outcome(NamedTuple):
    """The chosen model. `steps` give its points from spectra, or from the readings of `optics`.

    A model of the whole spectrum has `further` features, of which the screen checks the `watched`.
    """

    positions: Array
    description: str
    steps: tuple[Step, ...]
    family: str
    predictor: Predictor
    errors: Array  # held out, less what they owe to the rows' own references
    trials: pd.DataFrame
    pretreatment: Pretreatment | None = None
    optics: LinearMap | None = None
    bands: pd.DataFrame | None = None
    further: tuple[tuple[Step, ...], ...] = ()
    watched: list[int] | None = None


class PathStep(NamedTuple):
    """The mean squared error of Y that the tuning expects of so many points and raw channels."""

    points: int
    channels: int
    error: float


class PathModel(NamedTuple):
    """A model on at most `size` points, which `measure` takes from spectra."""

    size: int
    channels: int
    measure: Callable[[Array], Array]
    predictor: Predictor


class PointStudent:
    """Chooses the pretreatment, the points and the family."""

    def __init__(self, course: Course, model: str, most: int, n_jobs: int | None) -> None:
        self.course, self.most, distillation = course, most, course.distillation
        families = ("lm", "gp") if model == "auto" else (model,)
        self.trials = shortlist = point_search.cross_validate(
            course.pretreatments, distillation, most, families, n_jobs
        )
        if (log_loss := course.task.log_loss) and model == "auto":
            shortlist = point_search.linear_unless_beaten(
                shortlist, distillation, course.task.Y, log_loss
            )
        self.best, self.columns = point_search.choose(shortlist, distillation, n_jobs)

    def _fit(self, steps: tuple[Step, ...], *, final: bool) -> Predictor:
        _, values, _, distillation, *_ = self.course
        if distillation.denoised:
            points, targets = apply_steps(steps, distillation.values), distillation.targets
        else:
            points = map_rows(partial(apply_steps, steps), values)
            targets = distillation.references
        real = len(distillation.rows) if distillation.denoised else len(points)
        return fit_family(self.best.family, points, targets, hidden=real if final else 0)

    def final(self) -> Outcome:
        """The simplest of the best."""
        task, distillation, best = self.course.task, self.course.distillation, self.best
        steps = best.pretreatment.readout(self.columns)
        errors = distillation.without_optimism(task.Y, best.held_out(distillation))
        return Outcome(
            best.pretreatment.positions[self.columns],
            str(best.pretreatment.settings),
            steps,
            best.family,
            self._fit(steps, final=True),
            errors,
            point_search.trial_table(self.trials, best, distillation.noise, task.unit),
            best.pretreatment,
        )

    def path(self) -> list[PathStep]:
        """The best of the trials within each size."""
        noise, steps = self.course.distillation.noise, []
        for size in sorted({trial.count for trial in self.trials} - {0}):
            best = min((x for x in self.trials if 0 < x.count <= size), key=lambda x: x.error)
            channels = round(best.channels * len(best.pretreatment.allowed))
            steps.append(PathStep(size, channels, noise + best.error))
        return steps

    def path_models(self) -> Iterator[PathModel]:
        """The chosen family at each size, on the pretreatment that does best within that size."""
        size_of_axis = self.course.values.shape[1]
        for size in sizes_between(1, min(self.most, size_of_axis)):
            within = [trial for trial in self.trials if 0 < trial.count <= size] or [self.best]
            best = min(within, key=lambda trial: trial.error)
            trial = replace(best, count=size, family=self.best.family)
            steps = trial.pretreatment.readout(
                point_search.choose([trial], self.course.distillation, thorough=False)[1]
            )
            channels = int(needed_columns(steps, size_of_axis).sum())
            yield PathModel(
                size, channels, partial(apply_steps, steps), self._fit(steps, final=False)
            )


def _designer(course: Course, model: str, most: int, candidates: Candidates) -> Designer:
    rows = course.distillation.rows
    study = course.units.design.take(rows)
    return Designer(candidates, course.distillation, course.task.Y[rows], study, model, most)


class FilterStudent:
    """Chooses the bands and the family."""

    def __init__(self, course: Course, model: str, most: int, candidates: Candidates) -> None:
        self.course, self.candidates = course, candidates
        self.designer = _designer(course, model, most, candidates)
        self.scores = self.designer.scores()
        self.size = self.designer.fewest(self.scores)
        self.family, self.held_out = self.designer.family(self.size, course.task.mistakes)

    def final(self) -> Outcome:
        """The fewest bands that do as well as any."""
        task, distillation = self.course.task, self.course.distillation
        design = self.designer.design(self.size, self.family, final=True)
        errors = distillation.without_optimism(task.Y, self.held_out)
        bands = band_table(design, float(np.mean(errors**2)), task.unit)
        description = "band means" if bands["width"].any() else "none"
        return Outcome(
            np.abs(self.candidates.bench.axis[:, None] - bands["center"].to_numpy()).argmin(axis=0),
            description,
            (),
            self.family,
            design.predictor,
            errors,
            self.designer.table(self.scores, design, description, task.unit),
            optics=design.weights,
            bands=bands,
        )

    def _measure(self, weights: LinearMap, values: Array) -> Array:
        return with_noise(weights.apply(values), self.candidates.noise)

    def path(self) -> list[PathStep]:
        """The best bands of each size that the search met."""
        search, steps = self.designer.whole.search, []
        for size, score in zip(self.designer.sizes, self.scores.tolist(), strict=True):
            filters = (search.candidates.filters[k] for k in search.optima(size)[0])
            steps.append(
                PathStep(
                    size,
                    self._channels(LinearMap(tuple(map(self.candidates.bench.run, filters)))),
                    score,
                )
            )
        return steps

    def _channels(self, weights: LinearMap) -> int:
        return int(needed_columns((weights,), len(self.candidates.bench.axis)).sum())

    def _designs(self) -> Iterator[Design]:
        return (self.designer.design(size, self.family) for size in self.designer.sizes)

    def path_models(self) -> Iterator[PathModel]:
        """A design of each size."""
        for design in self._designs():
            size, weights = len(design.bands), design.weights
            measure = partial(self._measure, weights)
            yield PathModel(size, self._channels(weights), measure, design.predictor)


class SharingStudent(FilterStudent):
    """Chooses only the family, since other responses use the same bands."""

    def __init__(self, course: Course, model: str, shared: SharedBands) -> None:
        super().__init__(course, model, shared.size, shared.candidates(shared.size))
        self.shared = shared

    def final(self) -> Outcome:
        """Only the bands that the user fixed are called so."""
        found = super().final()
        if found.bands is not None:
            found.bands["fixed"] = found.bands["center"].isin([x.center for x in self.shared.fixed])
        return found

    def _designs(self) -> Iterator[Design]:
        for size in self.shared.sizes:
            designer = _designer(
                self.course, self.designer.model, size, self.shared.candidates(size)
            )
            yield designer.design(size, self.family)
