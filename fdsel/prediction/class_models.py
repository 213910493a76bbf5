"""One-class models of whole curves, which tell whether a sample belongs to a class at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, namespace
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
        axes = namespace(differences).asarray(self.axes)
        scores = differences @ axes
        return scores, differences - scores @ axes.T

    def standardized(self, values: Array) -> tuple[Array, Array]:
        """The `split` of the curves about the centre, each part over its deviation."""
        xp = namespace(values)
        scores, rest = self.split(values - xp.asarray(self.center))
        return scores / xp.asarray(self.along), rest / self.beyond

    def distance(self, values: Array) -> Array:
        """Mahalanobis's. Its square is T² plus the residual Q over `beyond` squared."""
        xp, (scores, rest) = namespace(values), self.standardized(values)
        return xp.sqrt(xp.vecdot(scores, scores) + xp.vecdot(rest, rest))


def mean_distance(distances: Sequence[Array]) -> Array:
    """The geometric mean over pretreatments, so that none outweighs the others by its size."""
    xp = namespace(distances[0])
    each = xp.stack(list(distances))
    bounded = xp.where(each < _FARTHEST, each, _FARTHEST)  # an overflow is far away
    return xp.exp(xp.mean(xp.log(xp.where(bounded > _NEAREST, bounded, _NEAREST)), axis=0))


@dataclass(frozen=True)
class ClassModel:
    """The class at position `code`, with an ellipsoid for each pretreatment.

    A new sample of it lies beyond `limit * exp(quantiles)` with the chances `pvalues`. That is
    known from so many independent held-out `samples`.
    """

    code: int
    ellipsoids: tuple[Ellipsoid, ...]
    limit: float
    quantiles: Array
    pvalues: Array
    samples: float

    def measure(self, pretreated: Sequence[Array]) -> Array:
        """The mean distance, over its limit. Above 1, the class rejects the sample."""
        pairs = zip(self.ellipsoids, pretreated, strict=True)
        return (
            mean_distance([ellipsoid.distance(values) for ellipsoid, values in pairs]) / self.limit
        )

    def pvalue(self, measure: Array) -> Array:
        """The share of the class's own samples that lie at least so far out."""
        return np.exp(np.interp(np.log(measure), self.quantiles, np.log(self.pvalues)))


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

    def predict(self, X: Array) -> Array:
        """The distance from each of the `models` over its limit, a column each."""
        pretreated = self.pretreated(X)
        return namespace(X).stack([model.measure(pretreated) for model in self.models], axis=1)

    def measure(self, values: Array) -> Array:
        """The same for the nearest class. Above 1, every class rejects the sample."""
        return np.asarray(self.predict(values).min(axis=1))
