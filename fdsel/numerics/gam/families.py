"""Response distributions with their links.

`eta` is (n, m): one linear predictor, or one fewer than there are classes. A row is in the
likelihood `counts` times.
"""

import numpy as np
from scipy.linalg import helmert
from scipy.special import xlogy

from fdsel.numerics.arrays import Array, Indices


class Poisson:
    """Counts, with the log link."""

    outputs = 1

    def mean(self, eta: Array) -> Array:
        """The expected counts, (n, 1)."""
        return np.exp(np.minimum(eta, 300))

    def start(self, y: Array, counts: Array | None) -> Array:
        """The intercept of the null model."""
        return np.log([np.average(y, weights=counts)])

    def deviance(self, y: Array, mean: Array, counts: Array) -> float:
        """Twice the log likelihood lost against a perfect fit."""
        lost = xlogy(y, y) - xlogy(y, mean[:, 0] + 1e-300) - y + mean[:, 0]
        return float(2 * np.sum(counts * lost))

    def score(self, y: Array, mean: Array) -> Array:
        """The gradient of the log likelihood in eta."""
        return y[:, None] - mean

    def weights(self, mean: Array) -> Array:
        """Minus its Hessian, (n, m, m)."""
        return mean[:, :, None]

    def weight_slope(self, mean: Array, h: Array) -> Array:
        """The gradient in eta of trace(weights @ h)."""
        return mean * h[:, 0]

    def pearson(self, y: Array, mean: Array) -> Array:
        """Residuals of one size, (n, 1)."""
        return (y[:, None] - mean) / np.sqrt(mean + 1e-8)


class Gamma:
    """Positive amounts whose deviation is in proportion to their mean, with the log link."""

    outputs = 1

    def mean(self, eta: Array) -> Array:
        """The expected amounts, (n, 1)."""
        return np.exp(eta.clip(-700, 700))

    def start(self, y: Array, counts: Array | None) -> Array:
        """The intercept of the null model."""
        return np.log([np.average(y, weights=counts)])

    def deviance(self, y: Array, mean: Array, counts: Array) -> float:
        """Twice the log likelihood lost against a perfect fit, at the scale 1."""
        logs = (np.log(y) - np.log(mean[:, 0])).clip(max=300)
        return float(2 * np.sum(counts * (np.expm1(logs) - logs)))

    def score(self, y: Array, mean: Array) -> Array:
        """The gradient of the log likelihood in eta."""
        return y[:, None] / mean - 1

    def weights(self, mean: Array) -> Array:
        """The expected information, which is the same for every row."""
        return np.ones((len(mean), 1, 1))

    def weight_slope(self, mean: Array, h: Array) -> Array:
        """The gradient in eta of trace(weights @ h)."""
        return np.zeros(mean.shape)

    pearson = score


class Multinomial:
    """Classes coded 0..k-1, treated symmetrically. With two, eta is the log odds."""

    def __init__(self, n_classes: int) -> None:
        self.outputs = n_classes - 1
        self.contrasts = -helmert(n_classes) / np.sqrt(2)

    def mean(self, eta: Array) -> Array:
        """The class probabilities, (n, k)."""
        logits = self.contrasts.T @ eta.T  # classes in rows: reductions over them vectorise
        odds = np.exp(logits - logits.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def start(self, y: Indices, counts: Array | None) -> Array:
        """The intercepts of the null model."""
        sizes = np.bincount(y, counts, minlength=self.outputs + 1)
        return 2 * self.contrasts @ np.log(np.maximum(sizes, 0.01))

    def deviance(self, y: Indices, mean: Array, counts: Array) -> float:
        """Minus twice the log likelihood."""
        return float(-2 * np.sum(counts * np.log(mean[np.arange(len(y)), y] + 1e-300)))

    def score(self, y: Indices, mean: Array) -> Array:
        """The gradient of the log likelihood in eta."""
        return self.contrasts.T[y] - mean @ self.contrasts.T

    def weights(self, mean: Array) -> Array:
        """Minus its Hessian, (n, m, m)."""
        m, center = self.outputs, mean @ self.contrasts.T
        products = (self.contrasts[:, None] * self.contrasts).reshape(m * m, -1)
        return (mean @ products.T).reshape(-1, m, m) - center[:, :, None] * center[:, None]

    def weight_slope(self, mean: Array, h: Array) -> Array:
        """The gradient in eta of trace(weights @ h)."""
        spread = self.contrasts.T - (mean @ self.contrasts.T)[:, None]
        return np.einsum("nk,nka->na", mean * np.einsum("nka,nka->nk", spread @ h, spread), spread)


Family = Poisson | Gamma | Multinomial
