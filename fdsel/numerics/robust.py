"""Statistics that a minority of gross errors cannot move."""

import numpy as np

from fdsel.numerics.arrays import Array

GROSS = 6.0  # standard deviations: a normal error goes so far once in 500 million
NORMAL_MAD = 1.4826  # the standard deviation of a normal law, over its median absolute deviation
TAIL = 6.0  # the degrees of freedom of Student's law that prediction errors are taken to follow


def _median(values: Array, weights: Array | None) -> float:
    """The upper one, where two values share the middle."""
    if weights is None:
        return float(np.partition(values, len(values) // 2)[len(values) // 2])
    order = np.argsort(values)
    reached = np.cumsum(weights[order]) > weights.sum() / 2 * (1 + 1e-9)
    return float(values[order[reached.argmax()]])


def median_and_mad(values: Array, weights: Array | None = None) -> tuple[float, float]:
    """The median, and the median absolute deviation as a normal standard deviation."""
    center = _median(values, weights)
    return center, NORMAL_MAD * _median(np.abs(values - center), weights)


def once_each(values: Array) -> Array:
    """Weights under which equal values count as one, so that no code can become the median."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return 1 / counts[codes]


def robust_likelihood(errors: Array) -> Array:
    """The log likelihood of each row of errors under Student's law, at its best scale."""
    squares = errors**2 + 1e-24
    scale = np.median(squares, axis=-1, keepdims=True)
    for _ in range(4):
        scale = np.mean((TAIL + 1) * squares / (TAIL + squares / scale), axis=-1, keepdims=True)
    return -np.sum(np.log(scale) + (TAIL + 1) * np.log1p(squares / scale / TAIL), axis=-1) / 2
