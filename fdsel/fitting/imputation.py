"""Learning what stands in for a missing number or label."""

import numpy as np

from fdsel.curves.covariates import Covariate
from fdsel.numerics.arrays import center_and_scale
from fdsel.numerics.holes.gaussian_model import DRAWS
from fdsel.prediction.filling import FactorImputation, ScalarImputation


def fill_covariate(covariate: Covariate) -> tuple[Covariate, ScalarImputation | FactorImputation]:
    """A scalar or factor from `read_covariate(holes=True)`, filled; and its input's `filling`.

    A scalar gets its median, and a factor its commonest level.
    """
    missing, values = covariate.missing, covariate.values
    if missing.all():
        raise ValueError(f"Column {covariate.column.name!r} has no values. Leave it out.")
    if covariate.column.kind == "scalar":
        center, scale = center_and_scale(seen := values[~missing])
        middle = float(np.median(seen))
        spread = float(np.hypot(scale, center - middle)) if np.ptp(seen) else 0.0
        filled = np.where(missing, middle, values)
        return Covariate(covariate.column, filled), ScalarImputation(middle, spread)
    labels, counts = np.unique(values[~missing].astype(str), return_counts=True)
    # A rarer level would never be drawn, and could be the name of a sample.
    kept = np.argsort(-counts, kind="stable")[: max(1, np.sum(counts * DRAWS > counts.sum()))]
    filling = FactorImputation(labels[kept].astype(object), counts[kept] / counts.sum())
    filled = np.where(missing, filling.labels[0], values).astype(str)
    return Covariate(covariate.column, filled), filling
