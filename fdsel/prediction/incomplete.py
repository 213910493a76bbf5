"""Rows that hold NaN or inf where a recipe fills nothing in. They keep their place, with a flag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask, namespace
from fdsel.numerics.portable import columns_in, may_hold, per_row
from fdsel.prediction.recipe import Recipe

MISSING_VALUES = "missing_values"
_OF_WHOLE_SPECTRA = (
    "spectral_residual",
    "spectral_scale",
    "unusual_spectrum",
    "class_distance",
    "none_of_these",
)


@dataclass(frozen=True)
class Incomplete:
    """Masks of the rows that lack a value which only the checks read, or which the heads read."""

    unchecked: Mask
    unpredicted: Mask

    def marked(self, columns: dict[str, Array]) -> dict[str, Array]:
        """The columns of a prediction, with NaN for what cannot be known, and with the flag."""
        lacking, marked = self.unchecked | self.unpredicted, {}
        xp = namespace(lacking)
        for name, column in columns.items():
            unknown = lacking if name in _OF_WHOLE_SPECTRA else self.unpredicted
            if may_hold(unknown):
                column = xp.where(unknown, np.nan, xp.astype(column, xp.float64))
            marked[name] = column
        del marked["flagged"]
        flagged = columns["flagged"] | lacking
        return marked | {MISSING_VALUES: lacking, "flagged": flagged}


def zero_filled(recipe: Recipe, given: Sequence[Array]) -> tuple[list[Array], Incomplete]:
    """Each input's table with 0 for the bad values that stay unfilled; and which rows had any."""
    xp, tables = namespace(given[0]), list(given)
    unchecked = unpredicted = per_row(given[0], False)
    for k, item in enumerate(recipe.layout.items):
        if xp is not np or not np.isfinite(given[k].sum()):
            bad = xp.isinf(given[k]) if item.filling else ~xp.isfinite(given[k])
            unchecked = unchecked | xp.any(columns_in(bad, recipe.watched[k]), axis=1)
            unpredicted = unpredicted | xp.any(columns_in(bad, recipe.needed[k]), axis=1)
            tables[k] = xp.where(bad, 0.0, given[k])
    return tables, Incomplete(unchecked, unpredicted)
