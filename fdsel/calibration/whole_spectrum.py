"""The ensemble itself as the model, for an instrument that measures the whole spectrum."""

import numpy as np
import pandas as pd

from fdsel.calibration.base_models import BaseModel, Function
from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.ensemble import Ensemble
from fdsel.calibration.findings import tuned_findings
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.path import PathModel, PathStep
from fdsel.calibration.pretreatment import Pretreated
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import Mask, standardize
from fdsel.numerics.regression.functions import GaussianProcess, LinearModel, Part, SumOfModels
from fdsel.numerics.regression.inducing_points import move_inducing_points
from fdsel.numerics.regression.subsets import least_squares_path
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.steps import Step, apply_steps

ENSEMBLE = "committee"
_MOST_INDUCING = 400
_WATCHED = 20  # features
Chain = tuple[Step, ...]


def _chains(base: BaseModel) -> list[Chain]:
    """The steps to each pretreatment's share of the few sums that it reads."""
    (weights, offsets, _), chains = base.reduced, list[Chain]()
    for pretreatment, block in zip(base.pretreatments, weights, strict=True):
        columns = np.arange(len(pretreatment.positions))[base.columns].tolist()
        chains.append(
            (*pretreatment.readout(columns), LinearMap.of(block, 0.0 if chains else offsets))
        )
    return chains


def _on_shares(model: Function, weight: float, width: int, shares: int) -> Function:
    """The weighted model of `width` sums, on their shares."""
    adding = np.tile(np.eye(width), (shares, 1))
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
        chained, sums = _chains(base), base.sums(seen)
        columns = width + np.arange(len(chained) * sums.shape[1])
        for share, model in base.models:
            if base.holds_samples and isinstance(model, GaussianProcess):
                model = move_inducing_points(model, sums, _MOST_INDUCING)
            function = _on_shares(model, weight * share, sums.shape[1], len(chained))
            parts.append(Part(columns, function))
        chains, width = chains + chained, width + len(columns)
    return chains, parts


def _telling(ensemble: Ensemble) -> Mask:
    """Which features show an odd sample.

    Not the lines of the processes: they agree on the calibration set far better than beyond it.
    """
    ranges = []
    for base in ensemble.base_models:
        _, offsets, model = base.reduced
        lines = len(model.line.level) if isinstance(model, GaussianProcess) else 0
        ranges += [np.arange(len(offsets)) >= lines] * len(base.pretreatments)
    return np.concatenate(ranges)


def _table(ensemble: Ensemble, unit: float) -> pd.DataFrame:
    rows = [
        {
            "pretreatment": "; ".join(map(str, base.pretreatments)),
            "n_points": sum(len(x.positions[base.columns]) for x in base.pretreatments),
            "model": "gp" if isinstance(base.fit.model, GaussianProcess) else "lm",
            "score": unit * np.sqrt(np.mean(base.fit.cv**2)),
            "kept": True,
            "reason": f"{weight:.0%} of the weight",
        }
        for base, weight in zip(ensemble.base_models, ensemble.weights, strict=True)
    ]
    return pd.DataFrame(rows).sort_values("score", ignore_index=True)


def keep_ensemble(distillation: DistillationSet, options: TunedOptions) -> Fit:
    """The base models, on the few sums that they read, in a form that holds no sample."""
    ensemble, data, target = distillation.ensemble, distillation.data, distillation.target
    rows = distillation.rows
    errors = distillation.without_optimism(ensemble.predict(data.values[rows]))
    positions, weights = np.flatnonzero(data.allowed), ensemble.pretreatment_weights()
    size, first = len(positions), ensemble.base_models[0]
    path = (
        [PathStep(size, size, float(np.mean(errors**2)))],
        [PathModel(size, size, np.asarray, ensemble)],
    )
    findings = {"steps_": _table(ensemble, target.unit), "bands_": None}
    if ensemble.is_mean:
        findings |= tuned_findings(distillation, None, *path, options)
        findings |= {"positions_": positions[:0], "pretreatment_": "none", "model_type_": "lm"}
        nothing = (Features(0, ensemble.candidates[0].readout([])),)
        head, held_out = target.head(first.fit.model, 0, rows, errors)
        return Fit(data, nothing, head, held_out, findings)
    findings |= tuned_findings(distillation, next(iter(weights)), *path, options) | {
        "positions_": positions,
        "pretreatment_": "; ".join(map(str, weights)),
        "model_type_": ENSEMBLE,
    }
    chains, parts = _flatten(ensemble, distillation.seen)
    table = np.hstack([apply_steps(chain, distillation.values) for chain in chains])
    guides = distillation.directions
    watched = least_squares_path(standardize(table) * _telling(ensemble), guides, _WATCHED)[0]
    head, held_out = target.head(SumOfModels(tuple(parts)), table.shape[1], rows, errors)
    features = tuple(Features(0, chain) for chain in chains)
    return Fit(data, features, head, held_out, findings, joint=watched or None)
