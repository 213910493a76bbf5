"""Building the terms of an additive model on its training rows.

A term turns a covariate into centred columns of unit mean square, each with its own penalty.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import Array, center_and_scale, one_hot
from fdsel.numerics.gam import thin_plate
from fdsel.numerics.gam.cubics import evaluate_cubics, piecewise_cubics
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.terms import CyclicTerm, FactorTerm, LinearTerm, SmoothTerm, Term


class Built(NamedTuple):
    """What one covariate adds to a model: `terms`, and their `columns` on the training rows.

    `penalties` has a weight per column, 0 for none, in runs that share a smoothing parameter. A
    curve or block has a term for each of its scores, which `scores` computes.
    """

    terms: tuple[Term, ...]
    columns: Array
    penalties: tuple[Array, ...]
    scores: LinearMap | None = None


def _one(term: Term, columns: Array, penalty: Array | None = None) -> Built:
    return Built((term,), columns, (np.zeros(term.width) if penalty is None else penalty,))


def scores_term(parts: list[Built], center: Array, analysis: Array) -> Built:
    """A curve or block, from the terms of its scores (x - center) @ analysis."""
    return Built(
        tuple(term for part in parts for term in part.terms),
        np.hstack([part.columns for part in parts]),
        tuple(penalty for part in parts for penalty in part.penalties),
        LinearMap.of(analysis, -center @ analysis),
    )


def linear_term(x: Array) -> Built:
    """A line in x."""
    term = LinearTerm(*map(float, center_and_scale(x)))
    return _one(term, term.design(x))


def shrunk_lines(scores: Array, weights: Array) -> Built:
    """A line in each column, all under one penalty with these `weights`."""
    center, scale = center_and_scale(scores)
    lines = tuple(map(LinearTerm, center.tolist(), scale.tolist()))
    return Built(lines, (scores - center) / scale, (weights,))


def smooth_term(x: Array, n_basis: int) -> Built:
    """A smooth of `n_basis` functions, constant included; less, or a line, if x has few values."""
    line = LinearTerm(*map(float, center_and_scale(x)))
    straight = line.design(x)
    z = straight[:, 0]
    knots = thin_plate.choose_knots(z)
    if min(n_basis, len(knots)) < 3:
        return _one(line, straight)
    delta = thin_plate.curved_functions(knots, min(n_basis, len(knots)))
    if not delta.size:
        return _one(line, straight)
    curves = evaluate_cubics(knots, piecewise_cubics(knots, delta), z)
    lines = np.array([np.ones(len(z)), z])
    offset = lines @ curves / len(z)
    curves -= lines.T @ offset
    # Rotating the curves to be orthogonal too makes the penalty diagonal.
    size, turn, _ = lapack.dsyev(curves.T @ curves / len(z))
    keep = size > 1e-13 * size[-1]
    turn = turn[:, keep] / np.sqrt(size[keep])
    term = SmoothTerm(line, knots, delta @ turn, offset @ turn)
    return _one(term, np.hstack([straight, curves @ turn]), np.r_[0.0, size[-1] / size[keep]])


def cyclic_term(x: Array, period: float, harmonics: int) -> Built:
    """A smooth that joins up after `period`. Its first harmonic is free of penalty."""
    waves = CyclicTerm(period, np.zeros(2 * harmonics)).design(x)
    center, harmonic = waves.mean(axis=0), np.tile(np.arange(1.0, harmonics + 1), 2)
    return _one(CyclicTerm(period, center), waves - center, (harmonic / 2) ** 4 * (harmonic > 1))


def factor_term(x: Array) -> Built:
    """Orthogonal contrasts between the levels of x."""
    codes = np.unique(x, return_inverse=True)[1]
    root = np.sqrt(one_hot(codes).mean(axis=0))[:, None]
    effects = np.linalg.qr(root, mode="complete")[0][:, 1:] / root
    return _one(FactorTerm(effects), effects[codes])
