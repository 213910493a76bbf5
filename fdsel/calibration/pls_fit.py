"""Full-spectrum PLS, with its pretreatment and number of components cross-validated."""

import numpy as np
import pandas as pd

from fdsel.calibration.constants import TUNING_FREEDOM
from fdsel.calibration.pretreatment import ALL_THE_SAME, Pretreated
from fdsel.calibration.tuned_pls import TunedPLS, Tuning
from fdsel.curves.response import Response
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.conformal import HeldOut
from fdsel.fitting.fit import Fit
from fdsel.numerics.arrays import unit_spread, varies
from fdsel.numerics.regression.functions import LinearModel
from fdsel.numerics.regression.pls import pls_path
from fdsel.numerics.regression.pls_measures import (
    PLSMeasures,
    selectivity_ratio,
    variable_importance,
)
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.layout import Features
from fdsel.prediction.transform import Transform


def _trials(search: TunedPLS, tuning: Tuning, unit: float) -> pd.DataFrame:
    depths = search.depths(tuning.losses)
    table = pd.DataFrame(
        {
            "pretreatment": [str(pretreatment) for pretreatment in search.pretreatments],
            "n_components": depths,
            "score": unit * np.sqrt(tuning.losses[np.arange(len(depths)), depths - 1]),
            "kept": [pretreatment is tuning.pretreatment for pretreatment in search.pretreatments],
        }
    )
    return table.sort_values(["kept", "score"], ascending=[False, True], ignore_index=True)


def fit_pls(data: CalibrationSet, search: TunedPLS) -> Fit:
    """The best model of the `search`, for one response. Its features are the scores."""
    values, design = data.values, data.design
    if not varies(values)[data.allowed].any():
        raise ValueError(ALL_THE_SAME)
    scale = Transform.standardising(data.response.values)
    z = scale.forward(data.response.values)
    tuning = search.tune(values, Response(z), design)
    pretreatment = tuning.pretreatment.at()  # only the search thins the channels
    X = Pretreated(values)(pretreatment)
    if (search.fixed or 0) > (most := min(len(X) - 1, X.shape[1])):
        raise ValueError(
            f"n_components is {search.fixed}, but {len(X)} rows of {X.shape[1]} channels have at "
            f"most {most}. Lower it."
        )
    center, level = (np.average(x, axis=0, weights=design.weights) for x in (X, z))
    spread, roots = unit_spread(X)[1], np.sqrt(design.row_weights)
    centered = roots[:, None] * (X - center) / spread
    path = pls_path(centered, roots * (z - level), tuning.depth)
    root, count = np.sqrt(len(z)), len(path.slopes)  # the scores get unit variance
    weights = path.rotations * (root / spread)
    features = Features(0, pretreatment.summed(weights, -center @ weights))
    line = LinearModel(np.zeros(count), path.slopes / root, np.array([level]))
    rows, predicted, _ = tuning.held_out
    errors = (predicted - z[rows]) * (1 + TUNING_FREEDOM / design.n_samples)
    losses = tuning.losses[search.pretreatments.index(tuning.pretreatment)]
    findings = {
        "_measures": PLSMeasures(
            pretreatment.positions,
            variable_importance(path),
            selectivity_ratio(path, centered),
            path.loadings.T * (spread / root),
            scale.unit * np.sqrt(losses),
        ),
        "pretreatment_": str(tuning.pretreatment),
        "steps_": _trials(search, tuning, scale.unit),
    }
    head = NumberHead(line, count, scale, name=data.names[0])
    return Fit(data, (features,), head, HeldOut(rows, scale.inverse(z[rows] + errors)), findings)
