"""The sets of candidate bands that explain a response best, by exchange from many starts.

It needs only the readings' moments, so its cost does not grow with the number of samples.
"""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.exchange import RIDGE, CrossProducts, exchange_round

_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Moments:
    """Covariances of `A`, the centred readings over `scale`, and of Y, whose variance is `total`.

    Candidates with the same code in `places` have one centre, and exclude one another.
    """

    A: Array
    Y: Array
    gram: Array
    cross: Array
    total: float
    scale: Array
    places: Indices

    @classmethod
    def of(cls, readings: Array, Y: Array, noise: float, places: Indices) -> "Moments":
        """Independent `noise` in each reading adds its variance to the diagonal."""
        A, Y = readings - readings.mean(axis=0), Y - Y.mean(axis=0)
        scale = np.maximum(np.abs(A).max(axis=0), 1e-9 * np.abs(readings).max()) + noise + 1e-300
        A /= scale
        gram = A.T @ A / len(A)
        gram.flat[:: len(gram) + 1] += RIDGE + (noise / scale) ** 2
        return cls(A, Y, gram, A.T @ Y / len(A), float(np.sum(Y**2)) / len(A), scale, places)

    def beyond(self, columns: Array) -> "Moments":
        """Of what some other centred `columns` leave unexplained."""
        axes, singular = principal_axes(columns, columns.shape[1])
        unit = np.linalg.qr(columns @ (axes / singular))[0] / np.sqrt(len(columns))
        a, y = unit.T @ self.A, unit.T @ self.Y
        total = self.total - float(np.sum(y**2))
        return replace(self, gram=self.gram - a.T @ a, cross=self.cross - a.T @ y, total=total)

    def disturbed(self, variances: Array) -> "Moments":
        """With a further independent error in each reading."""
        return replace(self, gram=self.gram + np.diag(variances / self.scale**2))

    def among(self, sets: Indices) -> Array:
        """Each set's own covariance matrix."""
        return self.gram[sets[:, :, None], sets[:, None, :]]

    def slopes(self, sets: Indices) -> Array:
        """(sets, bands, outputs), by least squares."""
        return np.linalg.solve(self.among(sets), self.cross[sets])

    def misfit(self, sets: Indices) -> Array:
        """The variance that each set leaves unexplained."""
        return np.maximum(self.total - np.sum(self.slopes(sets) * self.cross[sets], (1, 2)), 0)

    @property
    def products(self) -> CrossProducts:
        """What the search reads."""
        return CrossProducts(self.gram.__getitem__, self.gram.diagonal(), self.cross, self.places)


def random_sets(
    places: Indices, fixed: int, size: int, count: int, rng: np.random.Generator
) -> Indices:
    """Starts that hold the first `fixed` candidates, and others at distinct centres."""
    sets = np.empty((count, size), np.intp)
    for row in sets:
        order = np.r_[np.arange(fixed), fixed + rng.permutation(len(places) - fixed)]
        row[:] = order[np.sort(np.unique(places[order], return_index=True)[1])[:size]]
    return sets


def distinct(sets: Indices) -> Indices:
    """Each set once. Sorting keeps the fixed candidates in front."""
    return np.unique(np.sort(sets, axis=1), axis=0)


def exchanged(moments: Moments, sets: Indices, fixed: int) -> Indices:
    """The local optima that the starts lead to, best first. The first `fixed` bands stay."""
    settled = []
    for _ in range(_MOST_ROUNDS):
        starts = distinct(sets)
        sets = exchange_round(moments.products, starts, fixed)
        moved = (sets != starts).any(axis=1)
        settled.append(sets[~moved])
        if not len(sets := sets[moved]):
            break
    sets = distinct(np.vstack([*settled, sets]))
    return sets[np.argsort(moments.misfit(sets).round(12), kind="stable")]
