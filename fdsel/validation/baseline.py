"""The guesses that need no spectra."""

import numpy as np

from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array, Indices


def plain_guess(response: Response, weights: Array | None = None) -> Array:
    """The mean of each column, or the code of the commonest class."""
    if response.classes is None:
        return np.average(response.columns(), axis=0, weights=weights)
    return np.array([np.bincount(response.values, weights).argmax()])


def nearest_in_time(order: Indices, train: Indices, held: Indices) -> Indices:
    """For each `held` row, the training row that is closest to it in the series."""
    train = train[np.argsort(order[train], kind="stable")]
    midpoints = (order[train][1:] + order[train][:-1]) / 2
    return train[np.searchsorted(midpoints, order[held])]
