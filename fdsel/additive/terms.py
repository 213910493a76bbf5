"""The terms of an additive model.

A term turns a covariate into centred columns of unit mean square, each with its own penalty
weight (0 for none). Each `*_term` function gives the term and its columns on the training rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import Array, center_and_scale, one_hot
from fdsel.numerics.gam import thin_plate


@dataclass(frozen=True)
class LinearTerm:
    """A straight line."""

    center: float
    scale: float

    @property
    def penalties(self) -> list[Array]:
        """The weights of the columns, in one array per smoothing parameter."""
        return [np.zeros(1)]

    def design(self, x: Array) -> Array:
        """The columns for new values."""
        return ((x - self.center) / self.scale)[:, None]


@dataclass(frozen=True)
class SmoothTerm:
    """A line plus thin plate curves, which go on as lines outside the training range."""

    line: LinearTerm
    knots: Array
    delta: Array
    offset: Array  # the intercept and slope taken off each curve
    weights: Array

    @property
    def penalties(self) -> list[Array]:
        """The weights of the columns, in one array per smoothing parameter."""
        return [np.concatenate([[0.0], self.weights])]

    @cached_property
    def _cubics(self) -> Array:
        table = thin_plate.piecewise_cubics(self.knots, self.delta)
        table[:2] -= self.offset[:, None]
        return table

    def design(self, x: Array) -> Array:
        """The columns for new values."""
        z = self.line.design(x)
        return np.hstack([z, thin_plate.evaluate_cubics(self.knots, self._cubics, z[:, 0])])


@dataclass(frozen=True)
class CyclicTerm:
    """Harmonics of a period, penalised by their curvature. The first harmonic is free."""

    period: float
    center: Array

    @property
    def penalties(self) -> list[Array]:
        """The weights of the columns, in one array per smoothing parameter."""
        harmonic = np.tile(np.arange(1.0, len(self.center) // 2 + 1), 2)
        return [(harmonic / 2) ** 4 * (harmonic > 1)]

    def design(self, x: Array) -> Array:
        """The columns for new values."""
        phase = np.outer(x % self.period / self.period, np.arange(1, len(self.center) // 2 + 1))
        waves = np.hstack([np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)])
        return np.sqrt(2) * waves - self.center


@dataclass(frozen=True)
class FactorTerm:
    """One effect per level. An unseen level gets the average effect."""

    levels: Array
    effects: Array

    @property
    def penalties(self) -> list[Array]:
        """The weights of the columns, in one array per smoothing parameter."""
        return [np.zeros(self.effects.shape[1])]

    def design(self, x: Array) -> Array:
        """The columns for new values."""
        codes = np.searchsorted(self.levels, x).clip(max=len(self.levels) - 1)
        return self.effects[codes] * (self.levels[codes] == x)[:, None]


@dataclass(frozen=True)
class ScoresTerm:
    """A curve or a block of variables: one term for each of its scores."""

    center: Array
    analysis: Array
    parts: list[LinearTerm | SmoothTerm]

    @property
    def penalties(self) -> list[Array]:
        """The weights of the columns, in one array per smoothing parameter."""
        return [part.penalties[0] for part in self.parts]

    def design(self, x: Array) -> Array:
        """The columns for new values."""
        scores = (x - self.center) @ self.analysis
        return np.hstack([part.design(z) for part, z in zip(self.parts, scores.T, strict=True)])


Term = LinearTerm | SmoothTerm | CyclicTerm | FactorTerm | ScoresTerm


def term_width(term: Term) -> int:
    """The number of columns."""
    return sum(map(len, term.penalties))


def linear_term(x: Array) -> tuple[LinearTerm, Array]:
    """A line in x."""
    term = LinearTerm(*map(float, center_and_scale(x)))
    return term, term.design(x)


def smooth_term(x: Array, n_basis: int) -> tuple[LinearTerm | SmoothTerm, Array]:
    """A smooth of `n_basis` functions, constant included; less, or a line, if x has few values."""
    line, straight = linear_term(x)
    z = straight[:, 0]
    knots = thin_plate.choose_knots(z)
    if min(n_basis, len(knots)) < 3:
        return line, straight
    delta = thin_plate.curved_functions(knots, min(n_basis, len(knots)))
    if not delta.size:
        return line, straight
    curves = thin_plate.evaluate_cubics(knots, thin_plate.piecewise_cubics(knots, delta), z)
    lines = np.array([np.ones(len(z)), z])
    offset = lines @ curves / len(z)
    curves -= lines.T @ offset
    # Rotating the curves to be orthogonal too makes the penalty diagonal.
    size, turn, _ = lapack.dsyev(curves.T @ curves / len(z))
    keep = size > 1e-13 * size[-1]
    turn = turn[:, keep] / np.sqrt(size[keep])
    term = SmoothTerm(line, knots, delta @ turn, offset @ turn, size[-1] / size[keep])
    return term, np.hstack([straight, curves @ turn])


def cyclic_term(x: Array, period: float, harmonics: int) -> tuple[CyclicTerm, Array]:
    """A smooth that joins up after `period`."""
    waves = CyclicTerm(period, np.zeros(2 * harmonics)).design(x)
    return CyclicTerm(period, waves.mean(axis=0)), waves - waves.mean(axis=0)


def factor_term(x: Array) -> tuple[FactorTerm, Array]:
    """Orthogonal contrasts between the levels of x."""
    levels, codes = np.unique(x, return_inverse=True)
    root = np.sqrt(one_hot(codes).mean(axis=0))[:, None]
    effects = np.linalg.qr(root, mode="complete")[0][:, 1:] / root
    return FactorTerm(levels, effects), effects[codes]
