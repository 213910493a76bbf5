"""Redrawing the columns of dependent samples so that they keep their dependence."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.fft import dct, idct

from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest


def _signs(count: int, rng: np.random.Generator) -> Array:
    """A column of random signs. The first coordinate is the mean, which stays."""
    return np.r_[1.0, rng.choice([-1.0, 1.0], count - 1)][:, None]


def _redraw_batches(
    batches: Indices, own_slopes: bool, rng: np.random.Generator, columns: Array
) -> Array:
    """Shuffle within batches, and give the contrasts between their means random signs.

    A shuffle would break a batch's `own_slopes`, so then its deviations get one sign instead.
    """
    means, root = group_means(columns, batches), np.sqrt(np.bincount(batches))[:, None]
    mirror = root + np.linalg.norm(root) * np.eye(len(root), 1)

    def reflect(values: Array) -> Array:  # between batch means, and their mean and contrasts
        return values - 2 * mirror @ (mirror.T @ values) / np.vdot(mirror, mirror)

    flipped = reflect(_signs(len(root), rng) * reflect(root * means)) / root
    if own_slopes:
        signs = rng.choice([-1.0, 1.0], (len(root), 1))
        return flipped[batches] + signs[batches] * (columns - means[batches])
    shuffle = np.empty(len(batches), np.intp)
    shuffle[np.argsort(batches, kind="stable")] = np.argsort(batches + rng.random(len(batches)))
    return columns[shuffle] + (flipped - means)[batches]


def _redraw_series(rows: Indices, rng: np.random.Generator, columns: Array) -> Array:
    """Give the cosine coefficients random signs, as any reordering would break a trend."""
    return idct(_signs(len(rows), rng) * dct(columns[rows], axis=0), axis=0)[rows.argsort()]


def shuffler(
    design: StudyDesign, y: Array, rng: np.random.Generator, predictors: Array
) -> Callable[[Array], Array]:
    """Draws columns that are as likely as the given ones, if those have no relation with y.

    Their means and covariances stay as they are. `predictors` show if slopes differ by batch.
    """
    floor = GLSTest(design, y)
    if design.batches is not None and floor.own_slopes(predictors):
        return partial(_redraw_batches, design.batches, True, rng)
    if not floor:
        return lambda columns: columns[rng.permutation(len(columns))]
    design = design.dependences()[-1 if floor.ordered else 0].for_tests()
    if design.order is None:
        return partial(_redraw_batches, design.units, False, rng)
    return partial(_redraw_series, np.argsort(design.steps(), kind="stable"), rng)
