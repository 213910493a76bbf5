"""From the feature matrix to a number, or to the probabilities of classes."""

from dataclasses import Field, dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace
from fdsel.numerics.regression.functions import LinearModel, Predictor
from fdsel.prediction.requirements import require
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


class Head(Protocol):
    """The model of one response on the feature matrix. A frozen dataclass that holds no sample."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def function(self) -> Predictor:
        """Its values are on the scale of the link."""

    @property
    def width(self) -> int:
        """The number of features that it reads."""

    @property
    def name(self) -> str | None:
        """Of the response."""

    @property
    def classes(self) -> Array | None:
        """The labels, if it classifies."""

    @property
    def uncertainty(self) -> Uncertainty | None:
        """Of the function's coefficients, where that is known."""

    @property
    def validated(self) -> Validated:
        """Its error on held-out samples."""

    @property
    def link_unit(self) -> float:
        """What turns the function's values into the link's own units."""

    def mean(self, features: Array) -> Array:
        """The expected response or the probabilities, in the operations of the array API."""

    def decide(self, means: Array) -> Array:
        """From those to what `predict` gives, with a class as its position: (..., responses)."""

    def line(self, total: int) -> tuple[Array, Array] | None:
        """The slopes (total, scores) and constants of its scores, if those are linear."""

    def check(self, total: int) -> None:
        """Refuse to be applied to `total` features."""


def check_head(head: Head, first: int, outputs: int, total: int) -> None:
    """Refuse a head that cannot turn `total` features, from the `first` on, into its `outputs`."""
    require(0 <= first <= first + head.width <= total, "a head reads features that do not exist")
    known = head.validated
    sound = min(known.error or 0, known.scaled_rmse, known.scaled_mae) >= 0
    require(sound and (known.error is None or known.samples >= 2), "an error is out of range")
    require(head.mean(np.zeros((1, total))).shape == (1, outputs), "a head is misshapen")


@dataclass(frozen=True)
class PartOfWhole:
    """A response takes this `share` of what all such responses together lack of the `total`."""

    total: float
    share: float


@dataclass(frozen=True)
class NumberHead:
    """A `function` of the features, on the scale of `transform`.

    It reads `width` features from the `first` on, since there may be several responses. Only a
    model from a file of format 2 can have a `restraint`. The recipe sees to the `whole`.
    """

    function: Predictor
    width: int
    transform: Transform
    uncertainty: Uncertainty | None = None
    name: str | None = None
    first: int = 0
    restraint: Restraint | None = None
    validated: Validated = field(default_factory=Validated)
    whole: PartOfWhole | None = None

    @property
    def classes(self) -> None:
        return None

    @property
    def link_unit(self) -> float:
        return self.transform.unit

    def link(self, features: Array) -> Array:
        """The function itself, (n,)."""
        return self.function.predict(features[:, self.first : self.first + self.width])[:, 0]

    def link_error(self, features: Array) -> Array:
        """Its standard error; 0 where that is not known."""
        if self.uncertainty is None:
            return np.zeros(len(features))
        block = features[:, self.first : self.first + self.width]
        return self.uncertainty.error(as_line(self.function, block, slice(0, self.width))[0])

    def _restrained(self, z: Array, features: Array) -> Array:
        if self.restraint is None:
            return z
        return self.restraint.apply(z, features[:, self.first : self.first + self.width])

    def mean(self, features: Array) -> Array:
        """The prediction, (n, 1)."""
        return self.transform.inverse(self._restrained(self.link(features), features))[:, None]

    def decide(self, means: Array) -> Array:
        return means

    def line(self, total: int) -> tuple[Array, Array] | None:
        if not isinstance(line := self.function, LinearModel):
            return None
        back, slopes = self.transform, np.zeros((total, 1))
        slopes[self.first : self.first + self.width] = back.unit * line.slopes
        level = back.center + back.unit * (line.level - line.center @ line.slopes)
        return slopes, level - (back.shift if back.power == 1 else 0)

    def check(self, total: int) -> None:
        check_head(self, self.first, 1, total)

    @property
    def can_clip(self) -> bool:
        """Whether a prediction can differ from what the function itself says."""
        return self.restraint is not None or self.transform.can_clip

    def clipped(self, features: Array) -> Mask:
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

    @property
    def link_unit(self) -> float:
        return 1.0

    def mean(self, features: Array) -> Array:
        """The probabilities, (n, classes)."""
        xp, scores = namespace(features), self.function.predict(features)
        if self.logits is None:
            return scores
        logits = self.logits.predict(scores)
        odds = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
        return odds / xp.sum(odds, axis=1, keepdims=True)

    def decide(self, means: Array) -> Array:
        """The class with the largest weighted probability (Elkan 2001)."""
        xp = namespace(means)
        weighted = means if self.weights is None else means * xp.asarray(self.weights)
        return xp.argmax(weighted, axis=-1, keepdims=True)

    def line(self, total: int) -> tuple[Array, Array] | None:
        if not isinstance(line := self.function, LinearModel) or self.logits is None:
            return None
        level = self.logits.predict((line.level - line.center @ line.slopes)[None])[0]
        offsets = 0.0 if self.weights is None else np.log(self.weights)
        return line.slopes @ self.logits.slopes, level + offsets

    def check(self, total: int) -> None:
        if (weights := self.weights) is not None:
            fits = len(weights) == len(self.classes) and (weights > 0).all()
            require(fits, "a weight is misshapen")
        check_head(self, 0, len(self.classes), total)
