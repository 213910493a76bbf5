"""The tuned model on the readings of a filter instrument, which is designed for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.filters.catalogue import Candidates
from fdsel.calibration.filters.design import Designer
from fdsel.calibration.filters.optics import with_noise
from fdsel.calibration.filters.shared import SharedBands
from fdsel.calibration.filters.tolerances import band_table
from fdsel.calibration.findings import tuned_findings
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.path import PathModel, PathStep
from fdsel.curves.cubes import map_rows
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import Array
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.steps import needed_columns


def _read(weights: LinearMap, noise: float, values: Array) -> Array:
    return with_noise(map_rows(weights.apply, values), noise)


def as_measured(data: CalibrationSet, layout: Inputs, noise: float | None) -> CalibrationSet:
    """The set as a model with this `layout` gets it: as spectra, or as noisy filter readings."""
    if (optics := layout.items[0].optics) is None:
        return data
    return replace(data, layout=layout, inputs=(_read(optics.weights, noise or 0.0, data.values),))


def _designer(
    distillation: DistillationSet, filters: Candidates, model: str, most: int
) -> Designer:
    rows, target = distillation.rows, distillation.target
    return Designer(
        filters, distillation, target.Y[rows], target.data.design.take(rows), model, most
    )


def _channels(weights: LinearMap, filters: Candidates) -> int:
    return int(needed_columns((weights,), len(filters.bench.axis)).sum())


def _path_steps(designer: Designer, scores: Array) -> list[PathStep]:
    """The best bands of each size that the search met."""
    search, stock, steps = designer.whole.search, designer.candidates, []
    for size, score in zip(designer.sizes, scores.tolist(), strict=True):
        runs = (stock.bench.run(search.candidates.filters[k]) for k in search.optima(size)[0])
        steps.append(PathStep(size, _channels(LinearMap(tuple(runs)), stock), score))
    return steps


def _path_models(designers: Iterable[tuple[Designer, int]], family: str) -> Iterator[PathModel]:
    for designer, size in designers:
        design, stock = designer.design(size, family), designer.candidates
        measure = partial(_read, design.weights, stock.noise)
        yield PathModel(
            len(design.bands), _channels(design.weights, stock), measure, design.predictor
        )


def _fit(
    designer: Designer,
    path: Iterable[tuple[Designer, int]],
    fixed: Sequence[float] | None,
    options: TunedOptions,
) -> Fit:
    """The fewest bands that do as well as any. `path` has a designer for each size.

    `fixed` are the centres that the user gave, where the designer takes all its bands as fixed.
    """
    distillation, scores = designer.distillation, designer.scores()
    data, unit, size = distillation.data, distillation.target.unit, designer.fewest(scores)
    family, predicted = designer.family(size)
    design = designer.design(size, family, final=True)
    errors = distillation.without_optimism(predicted)
    bands = band_table(design, float(np.mean(errors**2)), unit)
    if fixed is not None:
        bands["fixed"] = bands["center"].isin(fixed)
    centers = bands["center"].to_numpy(copy=True)
    description = "band means" if bands["width"].any() else "none"
    steps, models = _path_steps(designer, scores), _path_models(path, family)
    findings = tuned_findings(distillation, None, steps, models, options) | {
        "positions_": np.abs(data.axis[:, None] - centers).argmin(axis=0),
        "pretreatment_": description,
        "model_type_": family,
        "steps_": designer.table(scores, design, description, unit),
        "bands_": bands,
    }
    layout = Inputs((Input.of_readings(centers, data.curve_layout, design.weights),))
    head, held_out = distillation.head(design.predictor, len(centers), errors)
    return Fit(as_measured(data, layout, options.noise), (Features(0),), head, held_out, findings)


def select_bands(
    distillation: DistillationSet, filters: Candidates, most: int, options: TunedOptions
) -> Fit:
    """Choose no more than `most` of the `filters`, and the family of the model on them."""
    designer = _designer(distillation, filters, options.model, most)
    return _fit(designer, ((designer, size) for size in designer.sizes), None, options)


def select_shared_bands(
    distilled: Sequence[DistillationSet], filters: Candidates, options: TunedOptions
) -> list[Fit]:
    """Choose one set of bands for several responses. Each then chooses only its family."""
    shared = SharedBands(filters, distilled, options.model, options.max_points or 1)
    fixed = [band.center for band in shared.fixed]

    def fit(distillation: DistillationSet) -> Fit:
        def designer(size: int) -> Designer:
            return _designer(distillation, shared.candidates(size), options.model, size)

        path = ((designer(size), size) for size in shared.sizes)
        return _fit(designer(shared.size), path, fixed, options)

    return [fit(distillation) for distillation in distilled]
