"""One-dimensional thin plate regression splines (Wood 2003).

The curved part is sum_j delta_j (x - knot_j)^3 over the knots below x, with delta orthogonal to
lines and inside the leading eigenspace of |knot_i - knot_j|^3. Running sums make every step O(n).
"""

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.jit import kernel

MAX_KNOTS = 500


@kernel
def _lanczos(knots: Array, vectors: Array, images: Array) -> int:
    """Fill an orthonormal Krylov basis of |knot_i - knot_j|^3, and its image; give its size."""
    steps, m = vectors.shape
    for i in range(m):
        vectors[0, i] = 1.0 + knots[i] + (i * 0.6180339887) % 1.0  # neither odd nor even
    for s in range(steps):
        before = after = 0.0
        for i in range(m):
            before += vectors[s, i] ** 2
        for _ in range(2):
            for t in range(s):
                overlap = 0.0
                for i in range(m):
                    overlap += vectors[s, i] * vectors[t, i]
                for i in range(m):
                    vectors[s, i] -= overlap * vectors[t, i]
        for i in range(m):
            after += vectors[s, i] ** 2
        if after <= 1e-28 * before:
            return s
        for i in range(m):
            vectors[s, i] /= np.sqrt(after)
            images[s, i] = 0.0
        for side in range(2):
            s0 = s1 = s2 = s3 = 0.0
            for k in range(m):
                i = m - 1 - k if side else k
                x, v = (-knots[i] if side else knots[i]), vectors[s, i]
                images[s, i] += ((s0 * x - 3 * s1) * x + 3 * s2) * x - s3
                s0, s1, s2, s3 = s0 + v, s1 + v * x, s2 + v * x * x, s3 + v * x * x * x
        for i in range(m if s + 1 < steps else 0):
            vectors[s + 1, i] = images[s, i]
    return steps


def choose_knots(x: Array) -> Array:
    """The distinct values of standardised x, thinned evenly past `MAX_KNOTS`."""
    ordered = np.sort(x)
    distinct = ordered[np.r_[True, ordered[1:] - ordered[:-1] > 1e-9]]
    return (
        distinct if len(distinct) <= MAX_KNOTS else distinct[spread_rows(len(distinct), MAX_KNOTS)]
    )


def curved_functions(knots: Array, rank: int) -> Array:
    """delta, (knots, at most rank - 2), for functions that are orthonormal in their roughness."""
    vectors, images = np.empty((2, min(len(knots), 2 * rank + 4), len(knots)))
    size = _lanczos(knots, vectors, images)
    projected = vectors[:size] @ images[:size].T
    values, rotation, _ = lapack.dsyev(projected)
    top = np.argsort(-np.abs(values))[:rank]
    axes = rotation[:, top].T @ vectors[:size]
    free = np.linalg.svd(np.array([axes.sum(axis=1), axes @ knots]))[2][2:]
    roughness, turn, _ = lapack.dsyev((free * values[top]) @ free.T)
    keep = roughness > 1e-14 * np.abs(values).max()
    return axes.T @ (free.T @ (turn[:, keep] / np.sqrt(roughness[keep])))
