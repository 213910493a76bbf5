"""Leading principal axes."""

import numpy as np

from fdsel.numerics.arrays import Array, fix_signs

_OVERSAMPLING = 10
_SMALLEST = 3e-7  # relative singular value; a Gram matrix cannot resolve less


def _leading(gram: Array, count: int) -> tuple[Array, Array]:
    squares, vectors = np.linalg.eigh(gram)
    rank = min(count, int((squares > _SMALLEST**2 * squares[-1]).sum()))
    return vectors[:, ::-1][:, :rank], np.sqrt(squares[::-1][:rank])


def principal_axes(centered: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` axes (p, k) and their singular values; fewer if the rank is lower.

    When few of many are wanted, they come from seeded subspace iteration in O(n p count)
    (Halko, Martinsson and Tropp 2011).
    """
    n, p = centered.shape
    width = count + _OVERSAMPLING
    if min(n, p) > max(6 * width, 256):
        basis = np.random.default_rng(0).standard_normal((p, width))
        for _ in range(3):
            basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
        scores = centered @ basis
        turn, singular = _leading(scores.T @ scores, count)
        axes = basis @ turn
    elif n >= p:
        axes, singular = _leading(centered.T @ centered, count)
    else:
        left, singular = _leading(centered @ centered.T, count)
        axes = centered.T @ left / singular
    return fix_signs(axes), singular
