"""What a PLS model says of each channel."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.regression.pls import PLSPath


@dataclass(frozen=True)
class PLSMeasures:
    """A value for each of the channels at `positions`; and the error with 1, 2, ... components."""

    positions: Indices
    vip: Array
    selectivity_ratio: Array
    loadings: Array  # (components, channels)
    rmsecv: Array


def variable_importance(path: PLSPath) -> Array:
    """VIP (Wold et al. 1993): the squared weights, by what each component explains of y."""
    weights = np.linalg.qr(path.rotations)[0]  # they span the same nested spaces, orthonormally
    explained = np.sum(path.slopes**2, axis=1)
    return np.sqrt(len(weights) * weights**2 @ explained / (explained.sum() or 1.0))


def selectivity_ratio(path: PLSPath, X: Array) -> Array:
    """The variance of centred X that the fitted values explain, over the rest (Rajalahti 2009)."""
    fitted = path.scores @ path.slopes[:, 0]
    loading = fitted @ X / (fitted @ fitted or 1.0)
    rest = np.sum((X - np.outer(fitted, loading)) ** 2, axis=0)
    return loading**2 * (fitted @ fitted) / np.maximum(rest, 1e-30)
