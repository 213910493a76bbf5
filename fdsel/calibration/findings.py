"""What every tuned fit reports beside its model."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fdsel.calibration.distillation import DistillationSet
from fdsel.calibration.frontier import tuning_frontier
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.path import Path, PathModel, PathStep
from fdsel.calibration.pretreatment import Pretreatment
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable


def tuned_findings(
    distillation: DistillationSet,
    pretreatment: Pretreatment | None,
    steps: Sequence[PathStep],
    models: Iterable[PathModel],
    options: TunedOptions,
) -> dict[str, object]:
    """The pretreatments' weights, the frontier, and the distance correlation after `pretreatment`.

    The `models` of the path are only drawn from if the options ask to store them.
    """
    ensemble, target, rows = distillation.ensemble, distillation.target, distillation.rows
    weights, pretreatment = ensemble.pretreatment_weights(), pretreatment or ensemble.candidates[0]
    shares = [(str(candidate), weights.get(candidate, 0.0)) for candidate in ensemble.candidates]
    shares.sort(key=lambda share: -share[1])
    treated, axis = distillation.seen(pretreatment)[: len(rows)], target.data.axis
    curve = dcor_columns(treated, vector_variable(target.Y[rows]), options.n_jobs)
    findings: dict[str, object] = {
        "pretreatments_": pd.DataFrame(shares, columns=["pretreatment", "weight"]),
        "dcor_": np.interp(axis, axis[pretreatment.positions], curve).round(5),
        "frontier_": tuning_frontier(steps, target.unit),
    }
    if options.store_path:
        findings["path_"] = Path(list(models), target, rows)
    return findings
