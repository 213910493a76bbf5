"""What users may pass. The boundary checks it; past the boundary there are only arrays."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fdsel.numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from skfda.representation import FData

CurvesLike: TypeAlias = "ArrayLike | pd.DataFrame | xr.DataArray | FData"
Data: TypeAlias = "CurvesLike | Mapping[Hashable, object] | xr.Dataset"  # or mixed covariates
Target: TypeAlias = "ArrayLike | pd.Series | pd.DataFrame"
Groups: TypeAlias = "ArrayLike | None"
Argvals: TypeAlias = "ArrayLike | None"
Grid: TypeAlias = "ArrayLike | int | None"  # positions, or their number
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
Values: TypeAlias = "Array | xr.DataArray"  # an array for rows, an image for a cube
Table: TypeAlias = "pd.DataFrame | xr.Dataset"


class Model(Protocol):
    """A scikit-learn regressor or classifier."""

    def fit(self, X: Array, y: Array) -> "Model":
        """Learn."""

    def predict(self, X: Array) -> Array:
        """One value per row."""
