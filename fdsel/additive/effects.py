"""One term's effect, with its confidence band."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdsel.additive.model import AdditiveModel
from fdsel.additive.terms import FactorTerm, ScoresTerm
from fdsel.curves.options import check_range
from fdsel.numerics.arrays import Array

_GRID = 100


def effect_table(
    model: AdditiveModel, index: int, x: Array, level: float, classes: Sequence[Any] | None
) -> pd.DataFrame:
    """`effect`, `lower` and `upper`; past two classes, the effect on each class instead.

    The index is a grid over x, a factor's levels, or the leading score of each curve or block.
    """
    check_range("level", level, 0.01, 0.9999)
    term, name = model.terms[index], "value"
    if isinstance(term, ScoresTerm):
        score = (x - term.center) @ term.analysis[:, 0]
        x, labels, name = x[np.argsort(score)], np.sort(score), "leading score"
    elif isinstance(term, FactorTerm):
        x = labels = term.levels
        name = "level"
    else:
        x = labels = np.linspace(x.min(), x.max(), _GRID)
    effect, rows = model.effect(index, x), pd.Index(labels, name=name)
    if effect.ndim > 1:
        return pd.DataFrame(effect, rows, classes)
    half = model.quantile(level) * model.effect_error(index, x)
    return pd.DataFrame({"effect": effect, "lower": effect - half, "upper": effect + half}, rows)
