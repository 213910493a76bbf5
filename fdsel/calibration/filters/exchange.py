"""The sets of candidate bands that explain a response best, by exchange from many starts.

Exchange is the sequential replacement of Miller (2002, Subset Selection in Regression, ch. 3.5).
It needs only the readings' moments, so its cost does not grow with the number of samples.
"""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.pca import principal_axes

_RIDGE = 1e-11  # of a reading's variance: less than this is rounding
_MOST_ROUNDS = 12
_GAIN = 1 + 1e-6  # a swap must be better than rounding could make it seem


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
        gram.flat[:: len(gram) + 1] += _RIDGE + (noise / scale) ** 2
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

    def gains(self, sets: Indices) -> Array:
        """(sets, candidates): what each candidate would explain beyond each set; -1 if barred."""
        whiten = np.linalg.inv(np.linalg.cholesky(self.among(sets)))
        shared = whiten @ self.gram[sets]
        left = self.gram.diagonal() - np.einsum("skc,skc->sc", shared, shared)
        pulls = self.cross.T - (whiten @ self.cross[sets]).mT @ shared
        gains = np.einsum("smc,smc->sc", pulls, pulls) / np.maximum(left, _RIDGE)
        gains[(self.places[sets][:, :, None] == self.places).any(axis=1)] = -1
        return gains


def _best(gains: Array) -> Indices:
    """Of those equal to rounding, the first."""
    return np.argmax(gains * _GAIN >= gains.max(axis=1, keepdims=True), axis=1)


def grown(moments: Moments, sets: Indices, size: int) -> Indices:
    """Each set with the best further bands, added one at a time."""
    while sets.shape[1] < size:
        sets = np.column_stack([sets, _best(moments.gains(sets))])
    return sets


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
        sets = distinct(sets)
        moved, rows = np.zeros(len(sets), bool), np.arange(len(sets))
        for slot in range(fixed, sets.shape[1]):
            gains = moments.gains(np.delete(sets, slot, axis=1))
            best = _best(gains)
            better = gains[rows, best] > _GAIN * gains[rows, sets[:, slot]] + 1e-13
            sets[better, slot] = best[better]
            moved |= better
        settled.append(sets[~moved])
        if not len(sets := sets[moved]):
            break
    sets = distinct(np.vstack([*settled, sets]))
    return sets[np.argsort(moments.misfit(sets).round(12), kind="stable")]
