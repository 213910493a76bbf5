"""The marginal likelihood of a Gaussian process, and its likeliest settings."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fdsel.numerics import cholesky
from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.functions import distances

# Logs of the length scale, and of the Matern and noise variances against the linear kernel's.
START, _LOWEST, _HIGHEST = np.array([[0.0, -1.0, -4.0], [-2, -14, -20], [4, 10, 6]])
_MOST_STEPS = 12
_LONGEST_STEP = 3.0
_SETTLED = 0.2  # the gain in score that is not worth a step
_DAMPING = 0.2


class Solved(NamedTuple):
    """Y under a covariance matrix, with a flat prior on its `mean` and the scale profiled out.

    The `score` is minus twice the log likelihood, and `duals` are the precision times Y - mean.
    """

    factor: Array
    totals: Array
    mean: Array
    duals: Array
    misfit: float
    score: float

    @classmethod
    def of(cls, covariance: Array, Y: Array) -> "Solved":
        """The covariance is overwritten."""
        n, m = Y.shape
        factor = cholesky.factor(covariance)
        solved = lapack.dpotrs(factor, np.column_stack([np.ones(n), Y]), lower=True)[0]
        totals = solved[:, 0]
        mean = totals @ Y / totals.sum()
        duals = solved[:, 1:] - totals[:, None] * mean
        misfit = max(float(np.vdot(duals, Y)), 1e-300)
        log_det = 2 * np.log(factor.diagonal()).sum() + np.log(totals.sum() / n)
        return cls(factor, totals, mean, duals, misfit, m * ((n - 1) * np.log(misfit) + log_det))

    def precision(self) -> Array:
        """The inverse covariance, with the mean projected out. It spends the factor."""
        precision = cholesky.inverse(self.factor)
        precision -= self.totals[:, None] * (self.totals / self.totals.sum())
        return precision


def add_noise(covariance: Array, noise: Array, logs: Array) -> Array:
    """In place, with as much more as rounding in the Matern kernel calls for."""
    covariance.flat[:: len(noise) + 1] += noise * np.exp(logs[2]) + 1e-11 * np.exp(logs[1])
    return covariance


class Likelihood:
    """Of a linear kernel, a Matern kernel on `features`, and each row's relative `noise`."""

    def __init__(self, linear: Array, features: Array, Y: Array, noise: Array) -> None:
        self.gram, self.Y, self.noise = linear @ linear.T, Y, noise
        self.distances = distances(features, features)
        np.fill_diagonal(self.distances, 0)

    def at(self, logs: Array) -> tuple[Solved, tuple[Array, Array]]:
        """The solution, and the covariance's derivatives by the first two logs."""
        d = self.distances * np.exp(-logs[0])
        bumps = np.exp(logs[1] - d)
        curve = d * d
        curve *= 1 / 3
        d += 1
        by_length = d * curve
        by_length *= bumps
        d += curve
        bumps *= d
        return Solved.of(add_noise(self.gram + bumps, self.noise, logs), self.Y), (by_length, bumps)

    def slopes(self, logs: Array, solved: Solved, by: tuple[Array, Array]) -> tuple[Array, Array]:
        """The score's gradient; for its Hessian, the average information (Gilmour et al. 1995)."""
        (n, m), precision, duals = self.Y.shape, solved.precision(), solved.duals
        noise, weight = self.noise * np.exp(logs[2]), (n - 1) / solved.misfit
        moved = np.array([by[0] @ duals, by[1] @ duals, noise[:, None] * duals])
        traces = [
            np.vdot(precision, by[0]),
            np.vdot(precision, by[1]),
            precision.diagonal() @ noise,
        ]
        pulls = moved.reshape(3, -1) @ duals.ravel()
        information = moved.reshape(3, -1) @ (precision @ moved).reshape(3, -1).T
        information -= np.outer(pulls, pulls) / solved.misfit
        return m * (traces - weight * pulls), m * weight * information

    def best(self, logs: Array) -> Array:
        """The likeliest logs, by damped Newton steps from these."""
        (solved, by), damping, fresh = self.at(logs), _DAMPING, True
        for _ in range(_MOST_STEPS):
            if fresh:
                gradient, information = self.slopes(logs, solved, by)
            free = np.where(gradient > 0, logs > _LOWEST, logs < _HIGHEST)
            curvature = information * np.outer(free, free) + damping * np.eye(3)
            step = -np.linalg.solve(curvature, gradient * free)
            if not -gradient @ step / 2 > _SETTLED:
                break
            step *= min(1, _LONGEST_STEP / np.abs(step).max())
            tried = self.at(moved := np.clip(logs + step, _LOWEST, _HIGHEST))
            if fresh := tried[0].score < solved.score:
                logs, (solved, by), damping = moved, tried, max(_DAMPING, damping / 4)
            else:
                halving = float(np.linalg.norm(gradient * free) / np.linalg.norm(step))
                damping = max(4 * damping, halving)
        return logs
