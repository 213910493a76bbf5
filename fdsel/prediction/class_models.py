"""One-class models of whole curves, which tell whether a sample belongs to a class at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.steps import Step, apply_steps

_NEAREST, _FARTHEST = 1e-7, 1e12


@dataclass(frozen=True)
class Ellipsoid:
    """How the curves of one class scatter: probabilistic PCA (Tipping and Bishop 1999).

    `along` is their deviation on each of the orthonormal `axes`, and `beyond` that in every other
    direction.
    """

    center: Array
    axes: Array
    along: Array
    beyond: float

    def split(self, differences: Array) -> tuple[Array, Array]:
        """Their scores on the axes, and what is left of them."""
        scores = differences @ self.axes
        return scores, differences - scores @ self.axes.T

    def distance(self, values: Array) -> Array:
        """Mahalanobis's. Its square is T² plus the residual Q over `beyond` squared."""
        scores, rest = self.split(values - self.center)
        scores /= self.along
        rest /= self.beyond
        return np.sqrt(np.einsum("ij,ij->i", scores, scores) + np.einsum("ij,ij->i", rest, rest))


def mean_distance(distances: Sequence[Array]) -> Array:
    """The geometric mean over pretreatments, so that none outweighs the others by its size."""
    bounded = np.fmin(np.maximum(distances, _NEAREST), _FARTHEST)  # an overflow is far away
    return np.asarray(np.exp(np.log(bounded).mean(axis=0)))


@dataclass(frozen=True)
class ClassModel:
    """The class at position `code`, with an ellipsoid for each pretreatment."""

    code: int
    ellipsoids: tuple[Ellipsoid, ...]
    limit: float

    def measure(self, pretreated: Sequence[Array]) -> Array:
        """The mean distance, over its limit. Above 1, the class rejects the sample."""
        pairs = zip(self.ellipsoids, pretreated, strict=True)
        return (
            mean_distance([ellipsoid.distance(values) for ellipsoid, values in pairs]) / self.limit
        )


@dataclass(frozen=True)
class ClassModels:
    """A model of each class on one input, after the `steps` and then each of the `pretreatments`.

    A classifier's few points cannot tell an unseen class from a known one; the whole curve can.
    """

    input: int
    steps: tuple[Step, ...]
    pretreatments: tuple[tuple[Step, ...], ...]
    models: tuple[ClassModel, ...]

    def pretreated(self, values: Array) -> list[Array]:
        """The curves after each pretreatment."""
        values = apply_steps(self.steps, values)
        return [apply_steps(steps, values) for steps in self.pretreatments]

    def by_class(self, values: Array) -> Array:
        """The distance from each of the `models` over its limit, a column each."""
        pretreated = self.pretreated(values)
        return np.column_stack([model.measure(pretreated) for model in self.models])

    def measure(self, values: Array) -> Array:
        """The same for the nearest class. Above 1, every class rejects the sample."""
        return np.asarray(self.by_class(values).min(axis=1))
