"""What stands in for the missing values of an input."""

from dataclasses import dataclass

import numpy as np

from fdsel.curves.irregular import placer_for
from fdsel.curves.layout import Layout
from fdsel.numerics.arrays import Array
from fdsel.numerics.holes.gaussian_model import DRAWS, GaussianModel, fixed_normals
from fdsel.numerics.holes.placing import Placer


@dataclass(frozen=True)
class CurveImputation:
    """Puts curves on the input's axis, and fills their holes from `law`.

    Values at most `reach` apart are interpolated between; without it, each goes to its nearest
    point. `usual` is the largest share of holes that was ordinary in fit. Where much was filled
    there, `usual_errors` (points, k) times standard normals are its typical errors. `source` is
    the layout of the table given in fit, where that was on another axis.
    """

    law: GaussianModel
    reach: Array | None
    usual: float
    usual_errors: Array
    source: Layout | None = None

    def placer(self, axis: Array) -> Placer:
        """For the input's `axis`."""
        return placer_for(axis, self.reach)


@dataclass(frozen=True)
class ScalarImputation:
    """A missing number becomes `value`, which is typically off by `spread`."""

    value: float
    spread: float


@dataclass(frozen=True)
class FactorImputation:
    """A missing label becomes the first of `labels`. They occurred with these `shares`."""

    labels: Array
    shares: Array

    def codes(self, levels: Array) -> Array:
        """The position of each label among the `levels`, or -1."""
        known = {level: k for k, level in enumerate(levels.tolist())}
        return np.array([known.get(label, -1) for label in self.labels], np.float64)


Imputation = CurveImputation | ScalarImputation | FactorImputation


def fill(filling: Imputation | None, levels: Array | None, table: Array) -> Array:
    """An input's table without NaN."""
    if isinstance(filling, CurveImputation):
        return filling.law.fill(table)
    if isinstance(filling, ScalarImputation):
        return np.where(np.isnan(table), filling.value, table)
    if filling is None or levels is None:
        return table
    return np.where(np.isnan(table), filling.codes(levels)[0], table)


def plausible(
    filling: Imputation | None, levels: Array | None, table: Array, filled: Array, seed: int
) -> Array:
    """(rows * DRAWS, size): for each row in turn, what it might have been without its holes."""
    draws, missing = np.repeat(filled[:, None], DRAWS, axis=1), np.isnan(table[:, 0])
    if isinstance(filling, CurveImputation):
        draws += filling.law.errors(table, seed)
    elif isinstance(filling, ScalarImputation):
        draws[missing] += filling.spread * fixed_normals(1, seed).T
    elif filling is not None and levels is not None:
        turns = (np.argsort(fixed_normals(1, seed)[0]) + 0.5) / DRAWS * filling.shares.sum()
        drawn = np.searchsorted(filling.shares.cumsum(), turns)
        draws[missing] = filling.codes(levels)[drawn, None]
    return draws.reshape(-1, table.shape[1])


def as_in_fit(filling: Imputation | None, filled: Array, seed: int) -> Array:
    """The same for the errors that the curves in fit typically had."""
    drawn = np.repeat(filled[:, None], DRAWS, axis=1)
    if isinstance(filling, CurveImputation):
        errors = filling.usual_errors
        drawn += (errors @ fixed_normals(DRAWS, seed)[: errors.shape[1]]).T
    return drawn.reshape(-1, filled.shape[1])
