"""A band for a coefficient function of which the data see only a few projections.

The function gets a Gaussian process prior with a Matern spectrum, whose size, range and roughness
are integrated out. What the projections miss keeps its prior variance, so the band allows for the
bias of any truncated or shrunk estimate, and depends on no choice of basis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fdsel.numerics.arrays import Array, spread_rows

LEVELS = np.r_[0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999]
_DRAWS, _MOST_WAVES, _MOST_POINTS = 3000, 512, 1024
_RANGES = np.geomspace(0.03, 2, 6)  # as shares of the axis
_SMOOTHNESS = (0.5, 1.5, 2.5)  # Matern's nu, from a random walk to a curve with two derivatives
_STRENGTHS = np.exp(np.arange(0.0, 30.0, 0.5))  # signal over noise, in the best seen direction


class Projections(NamedTuple):
    """`seen` = `projections` @ beta + independent errors of one variance.

    Further errors alone have the sum of squares `rest`; all together have `df` degrees of freedom.
    Without `df`, the variance is known to be 1.
    """

    projections: Array
    seen: Array
    rest: float
    df: float | None


class Band(NamedTuple):
    """`center` +- factor * `error`, with a factor of each kind for each of `levels`."""

    center: Array
    error: Array
    levels: Array
    pointwise: Array
    simultaneous: Array


def _waves(axis: Array, count: int) -> Array:
    """Cosines over twice the axis, so that they impose nothing at its ends."""
    position = 0.25 + 0.5 * (axis - axis[0]) / (np.ptp(axis) or 1.0)
    return np.cos(np.pi * np.outer(position, np.arange(count)))


class _Prior:
    """Independent weights of the waves, with the deviations `spectrum` times a strength."""

    def __init__(self, evidence: Projections, reach: Array, spectrum: Array) -> None:
        sizes, axes = np.linalg.eigh((reach * spectrum**2) @ reach.T)
        self.spectrum, self.df = spectrum / np.sqrt(sizes[-1]), evidence.df
        self.reach, self.seen = axes.T @ reach * self.spectrum, evidence.seen @ axes
        self.variances = 1 + np.outer(_STRENGTHS, sizes.clip(0) / sizes[-1])
        self.squares = evidence.rest + (self.seen**2 / self.variances).sum(axis=1)
        misfit = self.squares if self.df is None else self.df * np.log(self.squares)
        self.likelihood = -(misfit + np.log(self.variances).sum(axis=1)) / 2

    def draw(self, strengths: Array, rng: np.random.Generator) -> Array:
        """From the posterior of the weights: a prior draw, moved by what it fails to explain."""
        count, root = len(strengths), np.sqrt(_STRENGTHS[strengths])[:, None]
        noise = np.ones((count, 1))
        if self.df is not None:
            noise = np.sqrt(self.squares[strengths] / rng.chisquare(self.df, count))[:, None]
        weights = root * rng.standard_normal((count, len(self.spectrum)))
        missed = self.seen / noise - weights @ self.reach.T
        missed -= rng.standard_normal(missed.shape)
        weights += root**2 * (missed / self.variances[strengths]) @ self.reach
        return noise * weights * self.spectrum


def coefficient_band(axis: Array, evidence: Projections) -> Band:
    """From seeded draws of the posterior. `simultaneous` rests on their largest deviation."""
    count, rng = min(2 * len(axis), _MOST_WAVES), np.random.default_rng(0)
    waves, frequency = _waves(axis, count), np.pi / 2 * np.arange(count)
    unit = float(np.abs(reach := evidence.projections @ waves).max())
    priors = [
        _Prior(evidence, reach / unit, (1 + (length * frequency) ** 2) ** (-(nu + 0.5) / 2))
        for nu in _SMOOTHNESS
        for length in _RANGES
    ]
    shares = softmax(np.concatenate([prior.likelihood for prior in priors]))
    picks = np.searchsorted(np.cumsum(shares), (np.arange(_DRAWS) + 0.5) / _DRAWS)
    which, strengths = np.divmod(picks, len(_STRENGTHS))
    weights = np.vstack([prior.draw(strengths[which == k], rng) for k, prior in enumerate(priors)])
    center = weights.mean(axis=0)
    weights -= center
    error = np.sqrt(np.einsum("ij,ij->i", waves @ (weights.T @ weights / _DRAWS), waves))
    some = spread_rows(len(axis), _MOST_POINTS)
    deviations = np.abs(weights @ waves[some].T) / error[some]
    pointwise = np.quantile(deviations[:, spread_rows(len(some), 30)], LEVELS)
    whole = np.quantile(deviations.max(axis=1), LEVELS)
    return Band(waves @ center / unit, error / unit, LEVELS, pointwise, whole)
