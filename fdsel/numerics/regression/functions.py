"""Fitted functions of a matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fdsel.numerics.arrays import Array, Indices, namespace, row_blocks

_CACHED = 2**16  # values


class Predictor(Protocol):
    """Anything that maps rows to (n, outputs)."""

    def predict(self, X: Array) -> Array:
        """The fitted function at the rows of X."""


@dataclass(frozen=True)
class LinearModel:
    """(X - center) @ slopes + level."""

    center: Array
    slopes: Array
    level: Array

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        xp = namespace(X)
        return (X - xp.asarray(self.center)) @ xp.asarray(self.slopes) + xp.asarray(self.level)


def distances(a: Array, b: Array) -> Array:
    """Between each row of a and each of b."""
    squared = a @ (-2 * b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def matern(d: Array) -> Array:
    """The Matern 5/2 kernel, at distances scaled by sqrt(5) over the length scale."""
    result = d * (1 / 3)
    result += 1
    result *= d
    result += 1
    result *= namespace(d).exp(-d)
    return result


def kernel_rows(a: Array, b: Array) -> Iterator[tuple[slice, Array]]:
    """The Matern kernel between a and b, in pieces that stay in the processor's cache."""
    xp = namespace(a)
    sizes = xp.vecdot(a, a)[:, None]
    left = xp.concat([a, sizes, xp.ones_like(sizes)], axis=1)
    right = xp.asarray(np.vstack([-2 * b.T, np.ones(len(b)), np.vecdot(b, b)]))
    for rows in row_blocks(a, _CACHED // max(1, len(b))):
        yield rows, matern(xp.sqrt(xp.abs(left[rows, :] @ right)))


def kernel_matrix(a: Array, b: Array) -> Array:
    """The same, whole."""
    result = np.empty((len(a), len(b)))
    for rows, piece in kernel_rows(a, b):
        result[rows] = piece
    return result


@dataclass(frozen=True)
class GaussianProcess:
    """A linear model, plus bumps at `inducing_points` in the space (X - center) @ projection."""

    line: LinearModel
    projection: Array
    inducing_points: Array
    weights: Array

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        xp = namespace(X)
        features = (X - xp.asarray(self.line.center)) @ xp.asarray(self.projection)
        weights, pieces = xp.asarray(self.weights), kernel_rows(features, self.inducing_points)
        return self.line.predict(X) + xp.concat([piece @ weights for _, piece in pieces])

    def slopes(self, features: Array) -> Array:
        """(n, outputs, features): the gradients of the bumps, at rows in their own space."""
        d = distances(features, self.inducing_points)
        pulls = ((1 + d) * np.exp(-d) / 3)[:, None] * self.weights.T
        return pulls @ self.inducing_points - pulls.sum(axis=2, keepdims=True) * features[:, None]

    def tangents(self, X: Array, at: Indices) -> Array:
        """(n, len(at), outputs): its tangents at the rows `at`, evaluated at X, up to a level."""
        features = (X - self.line.center) @ self.projection
        return (
            np.tensordot(features, self.slopes(features[at]), (1, 2))
            + self.line.predict(X)[:, None]
        )


@dataclass(frozen=True)
class Part:
    """A function of some columns."""

    columns: Indices
    function: LinearModel | GaussianProcess


@dataclass(frozen=True)
class SumOfModels:
    """The sum of its parts."""

    parts: tuple[Part, ...]

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        xp = namespace(X)
        values = [x.function.predict(xp.take(X, xp.asarray(x.columns), axis=1)) for x in self.parts]
        return xp.sum(xp.stack(values), axis=0)
