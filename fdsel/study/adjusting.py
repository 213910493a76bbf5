"""Covariates as the columns of a regression, for tests that adjust for them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.covariates import Covariate, has_names, named_columns, read_covariate
from fdsel.curves.matching import in_rows_of
from fdsel.curves.response import check_lengths
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array, one_hot, standardize


def row_covariate(X: Data, n: int, name: Hashable, column: object) -> Covariate:
    """A number, factor or vector for each of the `n` rows of X; by name, if both have names."""
    covariate = read_covariate(name, in_rows_of(X, **{str(name): column})[0])
    if covariate.column.kind == "curve":
        raise ValueError(f"Column {name!r} holds curves. Give a few of their values or scores.")
    check_lengths(n, len(covariate.values), repr(name))
    return covariate


def adjusting_columns(X: Data, n: int, adjust: Any) -> Array:
    """The standardised numbers and the factors' indicators of a table, or of one covariate."""
    if not has_names(adjust):
        several = np.ndim(adjust) == 2
        adjust = pd.DataFrame(adjust).infer_objects() if several else {"adjust": adjust}
    table = named_columns(adjust) if len(adjust) else {}
    columns = [np.empty((n, 0))]
    for name, column in table.items():
        values = (covariate := row_covariate(X, n, name, column)).values
        if covariate.column.kind == "factor":
            columns.append(one_hot(np.unique(values, return_inverse=True)[1])[:, 1:])
        else:
            columns.append(standardize(values.reshape(n, -1)))
    return np.hstack(columns)
