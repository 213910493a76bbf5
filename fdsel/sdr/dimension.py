"""From the samples and their design to the directions that the response needs."""

from functools import partial

import numpy as np

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.sdr.dimension import MOST_DIMENSIONS, Dimension, find_dimension
from fdsel.numerics.threads import single_blas
from fdsel.study.shuffles import shuffler
from fdsel.study.significance import GLSTest, distinct_rows

MOST_ROWS = 5000
_LEADING = MOST_DIMENSIONS + 2


def least_components(n: int) -> int:
    """How many principal components to keep at least, out of more than `n` samples can bear.

    What a dropped one says about y would come back as a curved effect of the others.
    """
    return max(2, min(20, n // 6))


def needed_directions(
    samples: CalibrationSet, scores: Array, alpha: float, n_draws: int, rng: np.random.Generator
) -> Dimension:
    """`scores` are the whitened samples along the kernel's eigenvectors."""
    rows = np.arange(len(scores))[distinct_rows(samples.design)]
    rows = rows[np.argsort(scores[rows, 0])][:: 1 + (len(rows) - 1) // MOST_ROWS]
    design, leading = samples.design.take(rows), None
    with single_blas():
        if scores.shape[1] > 1.5 * _LEADING:
            values = standardize(samples.values[rows])
            leading = standardize(values @ principal_axes(values, _LEADING)[0])
        return find_dimension(
            scores[rows],
            leading,
            samples.response.columns()[rows],
            alpha,
            n_draws,
            lambda residuals: shuffler(design, residuals, rng, scores[rows]),
            partial(GLSTest, design),
            rng,
        )
