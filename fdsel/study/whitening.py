"""Rows made uncorrelated, as in generalised least squares, and the units that are independent."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Indices, basis_beyond
from fdsel.study.design import StudyDesign
from fdsel.study.inference import probe_columns
from fdsel.study.significance import needs_gls_test, profile_fits
from fdsel.study.strata import Strata
from fdsel.study.subjects import FEWEST_SUBJECTS


@dataclass(frozen=True)
class Whitening:
    """Coordinates in which the errors have one variance. Without `strata` they are the rows.

    Attributes:
        deviations: Those of the strata's coordinates. If they are wrong, a test only loses power.
        blocks: Each row's batch, if there are too few to flip. Each then needs an intercept.
    """

    strata: Strata | None = None
    deviations: Array | float = 1.0
    blocks: Indices | None = None

    @classmethod
    def of(cls, design: StudyDesign, Y: Array, known: Array) -> "Whitening":
        """By the profile of variances that is likeliest over the columns of Y, beyond `known`."""
        if not needs_gls_test(design):
            return cls()
        strata = Strata.of(design.dependences()[0])
        if strata.units.max() + 1 < FEWEST_SUBJECTS:
            return cls(blocks=strata.units)
        basis, df = basis_beyond(strata.rotate(known)), strata.bands[0][1]
        columns = strata.rotate(probe_columns(Y)).T
        fits = (profile_fits(y, basis, strata.variances, df) for y in columns if y.any())
        likelihood = sum(fit[0] for fit in fits)
        return cls(strata, np.sqrt(strata.variances[np.argmax(likelihood)])[:, None])

    @property
    def units(self) -> Indices | None:
        """Each coordinate's batch or cosine; None if the rows are independent."""
        if (strata := self.strata) is None:
            return None
        count = strata.units.max() + 1
        within = strata.units + count * strata.ordered if strata.divided else strata.units[:0]
        return np.r_[np.arange(count), within]

    def __call__(self, columns: Array) -> Array:
        """(coordinates, columns) from (rows, columns)."""
        return columns if self.strata is None else self.strata.rotate(columns) / self.deviations

    def rows(self, coordinates: Array) -> Array:
        """The rows that have these coordinates, still whitened."""
        return coordinates if self.strata is None else self.strata.restore(coordinates)
