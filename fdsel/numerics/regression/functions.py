"""Fitted functions of a matrix."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fdsel.numerics.arrays import Array, blocks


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
        return (X - self.center) @ self.slopes + self.level


def distances(a: Array, b: Array) -> Array:
    """Between each row of a and each of b."""
    squared = a @ (-2 * b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def matern(d: Array) -> Array:
    """The Matern 5/2 kernel, at distances scaled by sqrt(5) over the length scale."""
    result = d / 3
    result += 1
    result *= d
    result += 1
    result *= np.exp(-d)
    return result


@dataclass(frozen=True)
class GaussianProcess:
    """A linear model, plus bumps at `anchors` in the space (X - center) @ projection."""

    line: LinearModel
    projection: Array
    anchors: Array
    weights: Array

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        result, features = self.line.predict(X), (X - self.line.center) @ self.projection
        for rows in blocks(len(X), 256):
            result[rows] += matern(distances(features[rows], self.anchors)) @ self.weights
        return result

    def tangents(self, X: Array, at: Array) -> Array:
        """(n, len(at), outputs): its tangents at the rows `at`, evaluated at X, up to a level."""
        features = (X - self.line.center) @ self.projection
        d = distances(features[at], self.anchors)
        pulls = ((1 + d) * np.exp(-d) / 3)[:, None] * self.weights.T
        slopes = pulls @ self.anchors - pulls.sum(axis=2, keepdims=True) * features[at, None]
        return np.tensordot(features, slopes, (1, 2)) + self.line.predict(X)[:, None]


@dataclass(frozen=True)
class Part:
    """A function of some columns."""

    columns: Array
    function: LinearModel | GaussianProcess


@dataclass(frozen=True)
class Ensemble:
    """The sum of its parts."""

    parts: tuple[Part, ...]

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        return np.sum([part.function.predict(X[:, part.columns]) for part in self.parts], axis=0)
