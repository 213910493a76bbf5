"""From the feature matrix to a number, or to the probabilities of classes."""

from dataclasses import dataclass, field

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import LinearModel, Predictor
from fdsel.prediction.restraint import Restraint
from fdsel.prediction.terms import Additive
from fdsel.prediction.transform import Transform
from fdsel.prediction.validated import Validated


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of a function's level and slopes, and the degrees of freedom of its scale."""

    covariance: Array
    df: float | None  # None where the scale is known

    def error(self, design: Array, columns: slice | None = None) -> Array:
        """The standard error of the whole function, or of the part in the design's `columns`."""
        if columns is None:
            design, covariance = np.column_stack([np.ones(len(design)), design]), self.covariance
        else:
            covariance = self.covariance[1:, 1:][columns, columns]
        return np.sqrt(np.maximum(np.einsum("ij,ij->i", design @ covariance, design), 0))


def as_line(function: Predictor, X: Array, columns: slice) -> tuple[Array, LinearModel, slice]:
    """A linear or additive function's centred design from the features in `columns`.

    Also gives the line on the whole design, and which of its columns these are.
    """
    if isinstance(function, Additive):
        span = slice(function.edges[columns.start], function.edges[columns.stop])
        return function.design(X, columns) - function.line.center[span], function.line, span
    if isinstance(function, LinearModel):
        return X - function.center[columns], function, columns
    raise ValueError("This needs a linear or an additive model.")


@dataclass(frozen=True)
class NumberHead:
    """A `function` of the features, on the scale of `transform`.

    It reads `width` features from the `first` on, since there may be several responses. Only a
    model from a file of format 2 can have a `restraint`.
    """

    function: Predictor
    width: int
    transform: Transform
    uncertainty: Uncertainty | None = None
    name: str | None = None
    first: int = 0
    restraint: Restraint | None = None
    validated: Validated = field(default_factory=Validated)

    def link(self, features: Array) -> Array:
        """The function itself, (n,)."""
        return self.function.predict(features[:, self.first : self.first + self.width])[:, 0]

    def link_error(self, features: Array) -> Array:
        """Its standard error; 0 where that is not known."""
        if self.uncertainty is None:
            return np.zeros(len(features))
        own = features[:, self.first : self.first + self.width]
        return self.uncertainty.error(as_line(self.function, own, slice(0, self.width))[0])

    def _restrained(self, z: Array, features: Array) -> Array:
        if self.restraint is None:
            return z
        return self.restraint.apply(z, features[:, self.first : self.first + self.width])

    def mean(self, features: Array) -> Array:
        """The prediction, (n, 1)."""
        return self.transform.inverse(self._restrained(self.link(features), features))[:, None]

    @property
    def can_clip(self) -> bool:
        """Whether a prediction can differ from what the function itself says."""
        return self.restraint is not None or self.transform.can_clip

    def clipped(self, features: Array) -> Array:
        """The rows for which it does."""
        z = self.link(features)
        return (np.abs(self._restrained(z, features) - z) > 0) | self.transform.clips(z)


@dataclass(frozen=True)
class ClassHead:
    """A `function` of the features, whose values `logits` turns into those of the classes.

    Without `logits`, the function gives the probabilities itself. The classes' `weights` act on
    the decision alone, so the probabilities stay those at the calibration's class shares.
    """

    function: Predictor
    width: int
    classes: Array
    logits: LinearModel | None
    uncertainty: Uncertainty | None = None
    name: str | None = None
    weights: Array | None = None
    validated: Validated = field(default_factory=Validated)

    def decide(self, probabilities: Array) -> Array:
        """The position of the class with the largest weighted probability (Elkan 2001)."""
        return (probabilities * (1.0 if self.weights is None else self.weights)).argmax(axis=-1)

    def mean(self, features: Array) -> Array:
        """The probabilities, (n, classes)."""
        scores = self.function.predict(features)
        if self.logits is None:
            return scores
        logits = self.logits.predict(scores)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


Head = NumberHead | ClassHead
