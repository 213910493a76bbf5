"""Refining directions by outer products of local-linear gradients (Xia, Tong, Li and Zhu 2002).

Gradients see only the mean of the response. So a refined direction is used only if it stands well
above what noise alone would give, and the others stay those of the inverse-regression kernel.
"""

import numpy as np
from scipy.spatial.distance import cdist

from fdsel.numerics.arrays import Array, blocks, standardize

ANCHORS = 400
_MOST_ROWS = 20_000
_ROUNDS = 5
_NOISE_DRAWS = 8
_ABOVE_NOISE = 4.0


class _LocalFits:
    """Weighted linear fits in all of Z, around anchors that are near in `reduced`."""

    def __init__(self, Z: Array, reduced: Array, anchors: int) -> None:
        n, p = Z.shape
        squared = cdist(reduced[:anchors], reduced, "sqeuclidean")
        self.nearest = squared.argmin(axis=0)
        neighbours = min(n - 1, int(max(1.5 * p + 5, 0.8 * n ** (4 / (4 + reduced.shape[1])))))
        reach = np.partition(squared, neighbours, axis=1)[:, neighbours, None] + 1e-12
        self.weights = np.exp(-1.5 * squared / reach)
        self.weights[squared == 0] *= 1e-6  # an anchor is held out of its own fit
        self.weights /= self.weights.sum(axis=1, keepdims=True)
        self.Z, self.centers = Z, self.weights @ Z
        self.inverse = np.linalg.inv(self._covariances(Z) + 1e-3 * np.eye(p))

    def _covariances(self, Y: Array) -> Array:
        p, m = self.Z.shape[1], Y.shape[1]
        total = np.zeros((len(self.weights), p * m))
        for rows in blocks(len(Y), 2_000_000 // (p * m)):
            total += self.weights[:, rows] @ (self.Z[rows, :, None] * Y[rows, None]).reshape(
                -1, p * m
            )
        return total.reshape(-1, p, m) - self.centers[:, :, None] * (self.weights @ Y)[:, None]

    def gradients(self, Y: Array) -> Array:
        """(anchors, p, responses)."""
        return self.inverse @ self._covariances(Y)

    def residuals(self, Y: Array, gradients: Array) -> Array:
        """Of each row, from the fit at its nearest anchor."""
        step = self.Z - self.centers[self.nearest]
        fitted = (self.weights @ Y)[self.nearest] + np.einsum(
            "np,npm->nm", step, gradients[self.nearest]
        )
        return Y - fitted


def _outer(gradients: Array) -> Array:
    return np.tensordot(gradients, gradients, axes=([0, 2], [0, 2]))


def _leading(matrix: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def refine_directions(
    Z: Array, Y: Array, kernel: Array, count: int, rng: np.random.Generator, anchors: int = ANCHORS
) -> tuple[Array, int]:
    """`count` orthonormal directions in whitened Z, and how many of them come from gradients."""
    start = directions = _leading(kernel, count)[1]
    rows = np.argsort(Z @ start[:, 0])[rng.permutation(len(Z))[:_MOST_ROWS]]
    Z, Y, real = Z[rows], standardize(Y[rows]), 0
    for _ in range(_ROUNDS):
        fits = _LocalFits(Z, Z @ directions, anchors)
        gradients = fits.gradients(Y)
        residuals = fits.residuals(Y, gradients)
        precision = 1 / (np.abs(residuals).mean(axis=0) + 1e-9)  # exact responses count for more
        values, vectors = _leading(_outer(gradients * precision), count)
        signs = rng.choice([-1.0, 1.0], (len(Z), _NOISE_DRAWS, 1))
        noise = fits.gradients((signs * (residuals * precision)[:, None]).reshape(len(Z), -1))
        draws = np.split(noise, _NOISE_DRAWS, axis=2)
        real = 0
        while real < count:
            beyond = np.eye(len(kernel)) - vectors[:, :real] @ vectors[:, :real].T
            level = np.median([_leading(_outer(beyond @ draw), 1)[0] for draw in draws])
            if values[real] < _ABOVE_NOISE * level:
                break
            real += 1
        if not real:
            return start, 0
        rest = np.linalg.qr(vectors[:, :real], mode="complete")[0][:, real:]
        directions = np.hstack(
            [vectors[:, :real], rest @ _leading(rest.T @ kernel @ rest, count - real)[1]]
        )
    return directions, real
