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


def pls_path(X: Array, Y: Array, depth: int, roots: Array | None = None) -> PLSPath:
    """Up to `depth` components of centred X (n, p) and Y (n,) or (n, m). X is never deflated.

    It is algorithm 1 of Dayal and MacGregor (1997). With `roots`, (folds, 1, n), the result is a
    stack with a path for each fold: on X about its mean under the weights roots², times the roots.
    Y must then be such a stack already. A fold that runs out of components gets zeros.
    """
    (n, p), stack = X.shape, () if roots is None else (len(roots),)
    Y = Y.reshape(*stack, n, -1)
    shares = None if roots is None else roots**2 / np.sum(roots**2, axis=-1, keepdims=True)

    # No fold gets a copy of X, so one matrix product serves them all.
    def down(rows: Array) -> Array:
        weighted = rows if roots is None else rows * roots
        return (weighted.reshape(-1, n) @ X).reshape(*rows.shape[:-1], p)

    def across(rows: Array) -> Array:
        sums = (rows.reshape(-1, p) @ X.T).reshape(*rows.shape[:-1], n)
        return sums if shares is None else (sums - sums @ shares.mT) * roots

    scores, rotations, loadings, slopes = (
        np.zeros((*stack, depth, size)) for size in (n, p, p, Y.shape[-1])
    )
    cross, rank = down(Y.mT), 0
    floor = 1e-13 * np.abs(cross).max(axis=(-2, -1), keepdims=True)
    while rank < min(depth, n - 1, p):
        size = np.abs(cross).max(axis=(-2, -1), keepdims=True)
        rotation = cross / np.where(size > floor, size, np.inf)
        if Y.shape[-1] > 1:
            rotation = np.linalg.eigh(rotation @ rotation.mT)[1][..., -1:].mT @ rotation
        for _ in range(2):  # the second pass restores orthogonality lost to rounding
            rotation = rotation - rotation @ loadings[..., :rank, :].mT @ rotations[..., :rank, :]
        score = across(rotation)
        if not (length := np.sqrt(score @ score.mT)).any():
            break
        length, component = np.where(length > 0, length, np.inf), np.s_[..., rank : rank + 1, :]
        scores[component], rotations[component] = score / length, rotation / length
        loadings[component], slopes[component] = down(scores[component]), scores[component] @ Y
        cross -= slopes[component].mT * loadings[component]
        rank += 1
    kept = np.s_[..., :rank, :]
    return PLSPath(scores[kept].mT, rotations[kept].mT, loadings[kept].mT, slopes[kept])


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
