"""The terms of an additive function. Each turns one feature into centred columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdsel.numerics.arrays import Array, namespace
from fdsel.numerics.gam.cubics import evaluate_cubics, piecewise_cubics
from fdsel.numerics.regression.functions import LinearModel


@dataclass(frozen=True)
class LinearTerm:
    """A straight line."""

    center: float
    scale: float
    width = 1

    def design(self, x: Array) -> Array:
        """The columns for these values."""
        return ((x - self.center) / self.scale)[:, None]


@dataclass(frozen=True)
class SmoothTerm:
    """A line plus natural cubic splines, which go on as lines beyond their knots."""

    line: LinearTerm
    knots: Array
    delta: Array
    offset: Array  # the intercept and slope taken off each spline

    @property
    def width(self) -> int:
        """The number of columns."""
        return 1 + self.delta.shape[1]

    @cached_property
    def _cubics(self) -> Array:
        table = piecewise_cubics(self.knots, self.delta)
        table[:2] -= self.offset[:, None]
        return table

    def curves(self, z: Array) -> Array:
        """The splines at standardised values."""
        return evaluate_cubics(self.knots, self._cubics, z)

    def design(self, x: Array) -> Array:
        """The columns for these values."""
        z = self.line.design(x)
        return namespace(x).concat([z, self.curves(z[:, 0])], axis=1)


@dataclass(frozen=True)
class CyclicTerm:
    """The sines, then the cosines, of a period's harmonics."""

    period: float
    center: Array

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.center)

    def design(self, x: Array) -> Array:
        """The columns for these values."""
        xp = namespace(x)
        harmonics = xp.arange(1, self.width // 2 + 1, dtype=xp.float64)
        angles = 2 * np.pi * ((x % self.period / self.period)[:, None] * harmonics)
        # ONNX Runtime has no cosine in double precision.
        waves = xp.sin(xp.concat([angles, angles + np.pi / 2], axis=1))
        return 2**0.5 * waves - xp.asarray(self.center)


@dataclass(frozen=True)
class FactorTerm:
    """A row of `effects` per level. An unseen level, coded -1, gets the average effect."""

    effects: Array

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.effects.shape[1]

    def design(self, x: Array) -> Array:
        """The columns for these codes."""
        xp = namespace(x)
        codes = xp.clip(xp.astype(x, xp.int64), 0, len(self.effects) - 1)
        return xp.where((x >= 0)[:, None], xp.take(xp.asarray(self.effects), codes, axis=0), 0.0)


Term = LinearTerm | SmoothTerm | CyclicTerm | FactorTerm


@dataclass(frozen=True)
class Additive:
    """A `line` in the columns of one term per feature."""

    terms: tuple[Term, ...]
    line: LinearModel

    @cached_property
    def edges(self) -> list[int]:
        """Where each term's columns start, and where the last ends."""
        return np.cumsum([0, *(term.width for term in self.terms)]).tolist()

    def design(self, X: Array, columns: slice = slice(None)) -> Array:
        """The terms' columns, from all the features or from just those in `columns`."""
        parts = [term.design(X[:, k]) for k, term in enumerate(self.terms[columns])]
        return namespace(X).concat([X[:, :0], *parts], axis=1)

    def predict(self, X: Array) -> Array:
        """(n, outputs)."""
        return self.line.predict(self.design(X))
