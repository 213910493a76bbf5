"""Choosing smoothing parameters by Newton's method, with analytic derivatives (Wood 2011).

Every penalty is diagonal: coefficient a pays d_a = weight_a * exp(rho of its term). With V the
inverse penalised Hessian, all derivatives then follow from two things on the penalised
coefficients: P = sqrt(d) V sqrt(d) and u = sqrt(d) * coefficients.

Scores are on the scale of a log likelihood, so one tolerance suits them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics.arrays import Array, Indices

_MOST_STEPS, _LONGEST_STEP = 100, 4.0
State = TypeVar("State")


@dataclass(frozen=True)
class Penalty:
    """`weights` of the penalised `columns`, and the smoothing parameter that `owns` each."""

    columns: Indices
    weights: Array
    owners: Indices

    @property
    def membership(self) -> Array:
        """(parameters, penalised columns) indicators."""
        return (self.owners == np.arange(self.owners.max(initial=-1) + 1)[:, None]).astype(float)


@dataclass(frozen=True)
class PenalizedFit:
    """A fitted penalised model. Coefficients are (outputs, columns); `covariance` is Bayesian."""

    coefficients: Array
    covariance: Array
    edf: Array
    test_df: Array  # the diagonal of 2F - FF, where edf is that of F
    rho: Array
    deviance: float
    scale: float
    score: float


class Slopes(NamedTuple):
    """Gradients and Hessians in rho of the two halves of a criterion."""

    misfit: Array
    misfit_hessian: Array
    complexity: Array
    complexity_hessian: Array


def criterion_slopes(P: Array, u: Array, membership: Array, reml: bool) -> Slopes:
    """For REML, of the penalised deviance and -log|P|; otherwise of the deviance and the edf."""
    if reml:
        misfit, misfit_cross = u * u, -2 * P * u * u[:, None]
        diagonal, complexity_cross = P.diagonal(), -P * P
        complexity = diagonal - 1
    else:
        w, rest = P @ u, P - P @ P
        mixed = P * w * u[:, None]
        misfit, misfit_cross = 2 * u * w, 2 * (rest * u * u[:, None] - mixed - mixed.T)
        complexity = diagonal = -rest.diagonal()
        complexity_cross = 2 * P * rest
    misfit_cross.flat[:: len(u) + 1] += misfit
    complexity_cross.flat[:: len(u) + 1] += diagonal
    return Slopes(
        membership @ misfit,
        membership @ misfit_cross @ membership.T,
        membership @ complexity,
        membership @ complexity_cross @ membership.T,
    )


def invert(matrix: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of a positive definite matrix."""
    if not len(matrix):
        return matrix, 0.0
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # singular to rounding
        factor = np.linalg.cholesky(matrix + np.diag(1e-10 * matrix.diagonal()))
    root = lapack.dtrtri(factor, lower=True)[0]
    return root.T @ root, 2 * float(np.log(factor.diagonal()).sum())


def minimize(
    evaluate: Callable[[Array], tuple[float, State]],
    slopes: Callable[[State], tuple[Array, Array]],
    rho: Array,
    n: float,
    tolerance: float,
) -> tuple[Array, State]:
    """The rho of least score, and what `evaluate` found there."""
    low, high = np.log(n) - 22, np.log(n) + 14
    score, state = evaluate(rho)
    if not len(rho):
        return rho, state
    for _ in range(_MOST_STEPS):
        gradient, hessian = slopes(state)
        gradient[((rho <= low) & (gradient > 0)) | ((rho >= high) & (gradient < 0))] = 0
        free = np.flatnonzero(np.abs(gradient) > tolerance / 10)
        if np.abs(gradient).max() < tolerance:
            break
        curvature, axes, _ = lapack.dsyev(hessian[free][:, free])
        pull = gradient[free] @ axes
        step = np.zeros(len(rho))
        step[free] = -axes @ (pull / np.maximum(np.abs(curvature), np.abs(pull) / _LONGEST_STEP))
        # Towards either limit the score flattens like exp(-|rho|), and Newton creeps by 1.
        creeping = np.abs(np.abs(step) - 1) < 0.1
        for attempt in (step + 2 * step * creeping, step / 2, step / 8, step / 64):
            trial = np.minimum(np.maximum(rho + attempt, low), high)
            trial_score, trial_state = evaluate(trial)
            if trial_score < score:
                break
        else:
            break
        rho, score, state = trial, trial_score, trial_state
    return rho, state
