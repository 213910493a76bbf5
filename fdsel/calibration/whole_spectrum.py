"""The ensemble itself as the model, for an instrument that measures the whole spectrum."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fdsel.calibration.base_models import BaseModel, Function
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.pretreatment import Pretreated
from fdsel.calibration.students import (
    Course,
    FilterStudent,
    Outcome,
    PathModel,
    PathStep,
    PointStudent,
)
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, Part, SumOfModels
from fdsel.numerics.regression.inducing_points import move_inducing_points
from fdsel.numerics.regression.subsets import least_squares_path
from fdsel.prediction.steps import LinearMap, Step, apply_steps

ENSEMBLE = "committee"
_MOST_INDUCING = 400
_WATCHED = 20  # features
Chain = tuple[Step, ...]


def _chains(base: BaseModel) -> list[Chain]:
    """The steps to each pretreatment's share of the few sums that it reads."""
    (weights, offsets, _), chains = base.reduced, list[Chain]()
    for pretreatment, own in zip(base.pretreatments, weights, strict=True):
        columns = np.arange(len(pretreatment.positions))[base.columns].tolist()
        chains.append(
            (*pretreatment.readout(columns), LinearMap.of(own, 0.0 if chains else offsets))
        )
    return chains


def _shareable(model: Function, weight: float, sums: Array, shares: int) -> Function:
    """The weighted model on the shares of the `sums`, with inducing points that are no samples."""
    if isinstance(model, GaussianProcess):
        model = move_inducing_points(
            model, sums, min(_MOST_INDUCING, 3 * len(model.inducing_points))
        )
    adding = np.tile(np.eye(sums.shape[1]), (shares, 1))
    line = model.line if isinstance(model, GaussianProcess) else model
    line = LinearModel(np.zeros(len(adding)), weight * adding @ line.slopes, weight * line.level)
    if isinstance(model, LinearModel):
        return line
    return GaussianProcess(
        line, adding @ model.projection, model.inducing_points, weight * model.weights
    )


def _flatten(ensemble: Ensemble, seen: Pretreated) -> tuple[list[Chain], list[Part]]:
    chains, parts, width = list[Chain](), [], 0
    for base, weight in zip(ensemble.base_models, ensemble.weights, strict=True):
        own, sums = _chains(base), base.sums(seen)
        columns = width + np.arange(len(own) * sums.shape[1])
        for share, model in base.models:
            parts.append(Part(columns, _shareable(model, weight * share, sums, len(own))))
        chains, width = chains + own, width + len(columns)
    return chains, parts


def _telling(ensemble: Ensemble) -> Array:
    """Which features show an odd sample.

    Not the lines of the processes: they agree on the calibration set far better than beyond it.
    """
    found = []
    for base in ensemble.base_models:
        _, offsets, model = base.reduced
        lines = len(model.line.level) if isinstance(model, GaussianProcess) else 0
        found += [np.arange(len(offsets)) >= lines] * len(base.pretreatments)
    return np.concatenate(found)


def _features(chains: list[Chain], values: Array) -> Array:
    return np.hstack([apply_steps(chain, values) for chain in chains])


class WholeStudent:
    """Keeps the ensemble, in a form that holds no sample."""

    def __init__(self, course: Course) -> None:
        self.course, self.ensemble = course, course.ensemble
        self.allowed = course.pretreatments[0].allowed

    def _errors(self) -> Array:
        task, values, units, distillation, *_ = self.course
        predicted = self.ensemble.predict(values[distillation.rows])
        if distillation.denoised:
            return distillation.without_optimism(task.Y, predicted)
        # Most rows were new to the ensemble. The others get its held-out errors.
        codes, errors = units.codes[distillation.rows], task.Y[distillation.rows] - predicted
        known = np.unique(units.codes[units.seen])
        fitted = np.isin(codes, known)
        errors[fitted] = self.ensemble.held_out[np.searchsorted(known, codes[fitted])]
        return errors

    def _table(self) -> pd.DataFrame:
        rows = [
            {
                "pretreatment": "; ".join(str(pretreatment) for pretreatment in base.pretreatments),
                "n_points": sum(
                    len(pretreatment.positions[base.columns]) for pretreatment in base.pretreatments
                ),
                "model": "gp" if isinstance(base.fit.model, GaussianProcess) else "lm",
                "score": self.course.task.unit * np.sqrt(np.mean(base.fit.cv**2)),
                "kept": True,
                "reason": f"{weight:.0%} of the vote",
            }
            for base, weight in zip(self.ensemble.base_models, self.ensemble.weights, strict=True)
        ]
        return pd.DataFrame(rows).sort_values("score", ignore_index=True)

    def final(self) -> Outcome:
        """The base models, on the few sums that they read."""
        distillation, pretreatments = self.course.distillation, self.course.pretreatments
        errors, first = self._errors(), self.ensemble.base_models[0]
        if len(self.ensemble.base_models) == 1 and first.columns == []:
            return Outcome(
                self.allowed[:0],
                "none",
                pretreatments[0].readout([]),
                "lm",
                first.fit.model,
                errors,
                self._table(),
            )
        chains, parts = _flatten(self.ensemble, distillation.seen)
        features = _features(chains, distillation.values)
        guides = np.hstack([distillation.trend, distillation.bends])
        telling = standardize(features) * _telling(self.ensemble)
        watched = least_squares_path(telling, guides, _WATCHED)[0]
        weights = self.ensemble.pretreatment_weights()
        return Outcome(
            self.allowed,
            "; ".join(str(pretreatment) for pretreatment in weights),
            chains[0],
            ENSEMBLE,
            SumOfModels(tuple(parts)),
            errors,
            self._table(),
            next(iter(weights)),
            further=tuple(chains[1:]),
            watched=watched,
        )

    def path(self) -> list[PathStep]:
        """It has one size."""
        return [PathStep(len(self.allowed), len(self.allowed), float(np.mean(self._errors() ** 2)))]

    def path_models(self) -> Iterator[PathModel]:
        """It has one size."""
        yield PathModel(len(self.allowed), len(self.allowed), np.asarray, self.ensemble)


Student = PointStudent | FilterStudent | WholeStudent
