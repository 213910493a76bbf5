"""The error against the number of points: as the tuning saw it, or on held-out samples.

The scores that guide a search are no held-out error, since their targets come from an ensemble that
has seen every reference. So each fold of a validation has an ensemble and a search of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration.path import PathStep
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign

TUNING, VALIDATION = "tuning", "validation"
_COLUMNS = ("points", "channels", "error", "standard_error", "pls", "pls_standard_error")


def _error(
    truth: Response, predicted: Array, units: Indices, weights: Array
) -> tuple[float, float]:
    """The RMSE, or one minus the balanced accuracy; and its standard error.

    That is the cluster-robust one (Liang and Zeger 1986), over the design's independent units.
    """
    if truth.classes is None:
        peak = float(np.abs(predicted - truth.values).max()) or 1.0
        losses = ((predicted - truth.values) / peak) ** 2
    else:
        losses = predicted != truth.values
        weights = weights / np.bincount(truth.values, weights)[truth.values]
    mean = float(np.average(losses, weights=weights))
    units = np.unique(units, return_inverse=True)[1] if np.ptp(units) else np.arange(len(units))
    shares = np.bincount(units, weights * (losses - mean)) / weights.sum()
    spread = float(np.sqrt(np.sum(shares**2) * len(shares) / max(1, len(shares) - 1)))
    if truth.classes is not None:
        return mean, spread
    return peak * mean**0.5, peak * spread / (2 * mean**0.5 or 1.0)  # by the delta method


class Marks(NamedTuple):
    """What one fold's models of each size predict for its `held` rows, and what PLS does.

    Classes are codes.
    """

    held: Array
    predicted: dict[int, Array]
    channels: dict[int, int]
    pls: Array


def tabulate(
    folds: Sequence[Marks], response: Response, design: StudyDesign, k: int
) -> pd.DataFrame:
    """Of column k: a row for each size that every fold reached, with their median `channels`."""
    held = np.concatenate([fold.held for fold in folds])
    known, truth = response.take(held).each()[k]
    units, weights = design.held_together[held[known]], design.row_weights[held[known]]

    def error(predicted: list[Array]) -> tuple[float, float]:
        return _error(truth, np.concatenate(predicted)[known], units, weights)

    baseline_pls = error([fold.pls for fold in folds])
    table = [
        (
            size,
            int(np.median([fold.channels[size] for fold in folds])),
            *error([fold.predicted[size] for fold in folds]),
            *baseline_pls,
        )
        for size in sorted(set.intersection(*(set(fold.predicted) for fold in folds)))
    ]
    return pd.DataFrame(table, columns=_COLUMNS).assign(basis=VALIDATION)


def tuning_frontier(path: Sequence[PathStep], unit: float) -> pd.DataFrame:
    """The errors that guided the choice of the size, times the `unit` of Y."""
    table = pd.DataFrame(path, columns=list(PathStep._fields)).astype(
        {"points": int, "channels": int}
    )
    return table.assign(error=unit * np.sqrt(table["error"].astype(float)), basis=TUNING)
