"""The tuned model on a few points of pretreated spectra."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fdsel.calibration import point_search
from fdsel.calibration.choices import for_response
from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.filters.design import sizes_between
from fdsel.calibration.final_models import fit_family
from fdsel.calibration.findings import tuned_findings
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.path import PathModel, PathStep
from fdsel.calibration.point_search import Trial
from fdsel.curves.cubes import map_rows
from fdsel.curves.ranges import nearest_points
from fdsel.fitting.fit import Fit
from fdsel.numerics.regression.functions import Predictor
from fdsel.numerics.regression.likelihood import START
from fdsel.numerics.regression.ridge import fit_linear
from fdsel.prediction.layout import Features
from fdsel.prediction.steps import Step, apply_steps, needed_columns


def _final_model(distillation: DistillationSet, steps: tuple[Step, ...], family: str) -> Predictor:
    """The `family` on the points that the `steps` give.

    It also learns from any rows beyond the distillation set, and holds no sample.
    """
    points, targets = apply_steps(steps, distillation.values), distillation.targets
    guides, values = distillation.directions, distillation.data.values
    if len(others := np.setdiff1d(np.arange(len(values)), distillation.rows)):
        more = map_rows(partial(apply_steps, steps), values)[others]
        guides = np.vstack([fit_linear(points, guides).predict(more), guides])
        targets = np.vstack([map_rows(distillation.ensemble.predict, values)[others], targets])
        points = np.vstack([more, points])
    return fit_family(family, points, targets, hidden=len(values), guides=guides)


def _best_within(trials: list[Trial], size: int) -> Trial | None:
    return min((x for x in trials if 0 < x.count <= size), key=lambda x: x.error, default=None)


def _path_steps(trials: list[Trial], noise: float) -> list[PathStep]:
    return [
        PathStep(size, round(best.channels * len(best.pretreatment.allowed)), noise + best.error)
        for size in sorted({trial.count for trial in trials})
        if (best := _best_within(trials, size))
    ]


def _path_models(
    distillation: DistillationSet, trials: list[Trial], chosen: Trial, most: int
) -> Iterator[PathModel]:
    """The chosen family at each size, on the pretreatment that does best within that size."""
    width, rows, logs = len(distillation.data.axis), np.arange(len(distillation.values)), START
    for size in sizes_between(1, min(most, width)):
        trial = replace(_best_within(trials, size) or chosen, count=size, family=chosen.family)
        columns = point_search.choose([trial], distillation, thorough=False)[1]
        steps = trial.pretreatment.readout(columns)
        points = apply_steps(steps, distillation.values)
        model, logs = point_search.trial_model(distillation, chosen.family, points, rows, logs)
        channels = int(needed_columns((*distillation.data.leading, *steps), width).sum())
        yield PathModel(size, channels, partial(apply_steps, steps), model)


def select_points(distillation: DistillationSet, most: int, options: TunedOptions) -> Fit:
    """Choose the pretreatment, no more than `most` points, and the family of the model on them."""
    target = distillation.target
    families = ("lm", "gp") if options.model == "auto" else (options.model,)
    data, n_jobs = distillation.data, options.n_jobs
    if (given := for_response(options.points, "points", data)) is None:
        trials = point_search.cross_validate(distillation, most, families, n_jobs)
    else:
        positions = nearest_points(data.axis, data.allowed, given)
        trials = point_search.at_given_points(distillation, positions, families, n_jobs)
    if given is None:
        best, columns = point_search.choose(trials, distillation, n_jobs)
    else:
        best = point_search.cheapest(trials, distillation.least_noise)
        columns, most = best.points[0], best.count
    steps = best.pretreatment.readout(columns)
    model = _final_model(distillation, steps, best.family)
    errors = distillation.without_optimism(best.held_out(distillation))
    head, held_out = distillation.head(model, len(columns), errors)
    path = _path_steps(trials, distillation.noise), _path_models(distillation, trials, best, most)
    whole = next(
        x for x in distillation.ensemble.candidates if x.settings == best.pretreatment.settings
    )
    findings = tuned_findings(distillation, whole, *path, options) | {
        "positions_": best.pretreatment.positions[columns],
        "pretreatment_": str(best.pretreatment),
        "model_type_": best.family,
        "steps_": point_search.trial_table(trials, best, distillation.noise, target.unit),
        "bands_": None,
    }
    return Fit(target.data, (Features(0, steps),), head, held_out, findings)
