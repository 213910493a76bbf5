"""From values at any positions to values on a grid, with NaN where none is near."""

from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask

NODES = 6  # of each interpolating polynomial; a line would flatten the bands
_MOST_GAIN = 3.0  # of noise, by a polynomial's weights


def nearest_points(axis: Array, positions: Array) -> Indices:
    """For each position, the closest point of the ascending `axis`."""
    return np.searchsorted((axis[1:] + axis[:-1]) / 2, positions)


def lagrange_weights(x: Array, targets: Array, used: Mask) -> Array:
    """For each target, the weights of the polynomial through its `used` nodes `x`."""
    pairs = used[:, :, None] & used[:, None] & ~np.eye(x.shape[1], dtype=bool)
    apart = np.where(pairs, x[:, :, None] - x[:, None], 1.0)
    return used * np.where(pairs, (targets[:, None] - x)[:, None] / apart, 1.0).prod(axis=2)


class Placer(NamedTuple):
    """How curves get onto `grid`.

    A position within `slack` of a point is that point. Two values at most `reach` apart are
    interpolated between. Without `reach`, the values nearest to a point are averaged.
    """

    grid: Array
    slack: Array
    reach: Array | None

    def _inside(self, positions: Array) -> Mask:
        first, last = np.diff(self.grid)[[0, -1]] / 2 if len(self.grid) > 1 else self.slack[[0, 0]]
        return (positions >= self.grid[0] - first) & (positions <= self.grid[-1] + last)

    def _binned(self, positions: Array, values: Array) -> Array:
        inside, placed = self._inside(positions), np.full((len(values), len(self.grid)), np.nan)
        bins = nearest_points(self.grid, positions[inside])
        points, starts, counts = np.unique(bins, return_index=True, return_counts=True)
        placed[:, points] = np.add.reduceat(values[:, inside], starts, axis=1) / counts
        return placed

    def _interpolated(self, positions: Array, values: Array, reach: Array) -> Array:
        grid, placed = self.grid, np.full((len(values), len(self.grid)), np.nan)
        nearest = nearest_points(positions, grid)
        exact = np.abs(positions[nearest] - grid) <= self.slack
        placed[:, exact] = values[:, nearest[exact]]
        after = np.searchsorted(positions, grid).clip(1, len(positions) - 1)
        low, high = positions[after - 1], positions[after]
        close = (high - low <= reach) & (low < grid) & (grid < high)
        # A value with distant neighbours still tells of the one point that it is nearest to.
        is_nearest = nearest_points(grid, positions[nearest]) == np.arange(len(grid))
        close |= (
            is_nearest & (np.abs(positions[nearest] - grid) <= reach / 3) & (len(positions) > 1)
        )
        if not (between := close & ~exact).any():
            return placed
        count, after, targets = min(NODES, len(positions)), after[between], grid[between]
        nodes = (after - count // 2).clip(0, len(positions) - count)[:, None] + np.arange(count)
        x = positions[nodes]
        weights = lagrange_weights(x, targets, np.ones(x.shape, bool))
        by_distance = np.abs(x - targets[:, None]).argsort(axis=1).argsort(axis=1)
        pair = (nodes == after[:, None]) | (nodes == after[:, None] - 1)
        for fewer in (by_distance < 4, pair):  # near an end or a gap, or among crowded positions
            wild = np.abs(weights).sum(axis=1) > _MOST_GAIN
            weights[wild] = lagrange_weights(x[wild], targets[wild], fewer[wild])
        weights[wild] = weights[wild].clip(0, 1)
        placed[:, between] = np.einsum("nkj,kj->nk", values[:, nodes], weights)
        return placed

    def shared(self, positions: Array, values: Array) -> Array:
        """Rows without holes, all at the same ascending and distinct `positions`."""
        if self.reach is None or not len(positions):
            return self._binned(positions, values)
        return self._interpolated(positions, values, self.reach)

    def table(self, positions: Array, values: Array) -> Array:
        """The same, where each row may have holes of its own."""
        seen, placed = np.isfinite(values), np.empty((len(values), len(self.grid)))
        whole = seen.all(axis=1)
        placed[whole] = self.shared(positions, values[whole])
        for k in np.flatnonzero(~whole):
            placed[k] = self.shared(positions[seen[k]], values[k, seen[k]][None])[0]
        return placed
