"""The directions as a table for people."""

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_point
from fdsel.numerics.arrays import Array

_NAMED = 3
_LOBES_FROM = 40  # points; with more, neighbours repeat one another


def _heaviest(weights: pd.Series) -> str:
    """The largest weights, relative to the first. Along a curve, only the top of each lobe."""
    sizes = weights.abs().to_numpy()
    if len(sizes) > _LOBES_FROM and pd.api.types.is_numeric_dtype(weights.index):
        padded = np.pad(sizes, 1)
        sizes = sizes * ((sizes >= padded[:-2]) & (sizes >= padded[2:]))
    top = weights.iloc[np.argsort(-sizes, kind="stable")[: min(_NAMED, np.count_nonzero(sizes))]]
    return ", ".join(
        f"{format_point(name) if isinstance(name, float) else name} ({weight / sizes.max():+.2f})"
        for name, weight in top.items()
    )


def direction_table(
    loadings: pd.DataFrame, eigenvalues: Array, tests: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for each direction that was kept, and one for the first that was not."""
    heaviest = [_heaviest(weights) for _, weights in loadings.items()]
    if tests is None:
        shown, sizes = min(len(heaviest) + 1, len(eigenvalues)), np.maximum(eigenvalues, 0)
        figures = {"eigenvalue": sizes[:shown], "share": sizes[:shown] / (sizes.sum() or 1.0)}
    else:
        shown, figures = len(tests), {"pvalue": tests["pvalue"].to_numpy()}
    words = [*heaviest, "not kept"][:shown]
    return pd.DataFrame({"direction": range(1, shown + 1), **figures, "largest weights": words})
