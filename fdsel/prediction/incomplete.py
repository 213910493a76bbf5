"""Rows that hold NaN or inf where a recipe fills nothing in. They keep their place, with a flag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Mask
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
        for name, column in columns.items():
            unknown = lacking if name in _OF_WHOLE_SPECTRA else self.unpredicted
            marked[name] = np.where(unknown, np.nan, column) if unknown.any() else column
        flagged = (marked.pop("flagged") != 0) | lacking
        return marked | {MISSING_VALUES: lacking, "flagged": flagged}


def zero_filled(recipe: Recipe, given: Sequence[Array]) -> tuple[list[Array], Incomplete]:
    """Each input's table with 0 for the bad values that stay unfilled; and which rows had any."""
    tables, (unchecked, unpredicted) = list(given), np.zeros((2, len(given[0])), bool)
    for k, item in enumerate(recipe.layout.items):
        if not np.isfinite(given[k].sum()):
            bad = np.isinf(given[k]) if item.filling else ~np.isfinite(given[k])
            unchecked |= bad[:, recipe.watched[k]].any(axis=1)
            unpredicted |= bad[:, recipe.needed[k]].any(axis=1)
            tables[k] = np.where(bad, 0.0, given[k])
    return tables, Incomplete(unchecked, unpredicted)
