"""Partial least squares for every number of components at once."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array


@dataclass(frozen=True)
class PLSPath:
    """Orthonormal `scores` = X @ `rotations`, X ~ scores @ loadings.T, Y ~ scores @ slopes."""

    scores: Array
    rotations: Array
    loadings: Array
    slopes: Array


def pls_path(X: Array, Y: Array, depth: int) -> PLSPath:
    """Up to `depth` components of centred X (n, p) and Y (n,) or (n, m). X is never deflated."""
    n, p = X.shape
    residual = Y.reshape(n, -1).copy()
    scores, rotations, loadings = np.zeros((depth, n)), np.zeros((depth, p)), np.zeros((depth, p))
    slopes = np.zeros((depth, residual.shape[1]))
    cross = X.T @ residual
    floor, rank = 1e-13 * np.abs(cross).max(), 0
    while rank < min(depth, n - 1, p) and (size := np.abs(cross).max()) > floor:
        weight = cross / size
        if weight.shape[1] > 1:
            weight = weight @ np.linalg.eigh(weight.T @ weight)[1][:, -1:]
        rotation = weight[:, 0]
        for _ in range(2):  # the second pass restores orthogonality lost to rounding
            rotation = rotation - (loadings[:rank] @ rotation) @ rotations[:rank]
        score = X @ rotation
        if not (length := np.linalg.norm(score)) > 0:
            break
        scores[rank], rotations[rank] = score / length, rotation / length
        loadings[rank], slopes[rank] = scores[rank] @ X, scores[rank] @ residual
        cross -= np.outer(loadings[rank], slopes[rank])
        rank += 1
    return PLSPath(scores[:rank].T, rotations[:rank].T, loadings[:rank].T, slopes[:rank])


def pls_degrees_of_freedom(singular: Array, coordinates: Array, depth: int) -> Array:
    """trace(d fit / d y) for 1..depth components, from X's singular values and y along its axes.

    PLS shapes its components on y, so each costs more than one (Kraemer and Sugiyama 2011).
    """
    rank = len(singular)
    spectrum, step = (singular / singular[0]) ** 2, 1e-6
    y = coordinates / (np.linalg.norm(coordinates) or 1.0) + step * np.eye(rank + 1, rank)
    scores, direction = np.zeros((rank + 1, depth, rank)), y
    for k in range(min(depth, rank)):  # Lanczos, on y and on each nudged copy at once
        direction = direction * spectrum
        for _ in range(2):
            direction = direction - (direction[:, None] @ scores.mT @ scores)[:, 0]
        direction /= np.sqrt((direction**2).sum(axis=1, keepdims=True)) + 1e-300
        scores[:, k] = direction
    fits = np.cumsum(scores * (scores @ y[:, :, None]), axis=1)
    traces = (fits[:-1] - fits[-1]).trace(axis1=0, axis2=2) / step
    return np.clip(traces, np.minimum(np.arange(1, depth + 1), rank), rank)
