"""How far apart two subspaces are."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from fdsel.curves.read import as_floats


def trace_correlation_distance(first: ArrayLike, second: ArrayLike) -> float:
    """1 - trace(P Q) / d for the projections P and Q on two subspaces: 0 if equal, 1 if orthogonal.

    Each subspace is given by directions in rows, as in `components_`. d is the larger dimension.
    It is one less the trace correlation of Hooper (1959), as in Kim and Yoo (2021).

    Examples:
        >>> trace_correlation_distance([[1, 0, 0], [0, 1, 0]], [[2, 0, 0], [0, 0, 5]])
        0.5
    """
    a, b = (np.atleast_2d(as_floats(rows, "A subspace")) for rows in (first, second))
    if a.shape[1] != b.shape[1] or max(len(a), len(b)) > a.shape[1]:
        raise ValueError(
            f"Give each subspace as (directions, features) with the same features; got shapes "
            f"{a.shape} and {b.shape}. Transpose an array whose directions are columns."
        )
    a, b = orth(a.T), orth(b.T)
    return max(0.0, 1 - float(np.sum((a.T @ b) ** 2)) / max(a.shape[1], b.shape[1], 1))
