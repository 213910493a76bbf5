"""What new curves' labels are taken to mean."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel

X, Y = mixtures(72)


@pytest.mark.parametrize("labels", [np.arange(1, 25), np.arange(24) / 2 + 2])
def test_column_numbers_are_no_wavelengths(labels):
    model = fdsel.LMDCRegressor().fit(X.to_numpy(), Y)
    with pytest.raises(ValueError, match="another axis"):
        model.predict(X.set_axis(labels, axis=1))
    part = pd.DataFrame(X.to_numpy())[model.channels_]
    assert_allclose(model.predict(part), model.predict(X.to_numpy()))


@pytest.mark.parametrize("shape", [(3, 24), (12, 6)])
def test_a_cube_s_axis_is_found_under_any_name(shape):
    coords = {"wl": X.columns} if 24 in shape else {}
    cube = xr.DataArray(X.to_numpy().T.reshape(24, *shape), coords, ("wl", "y", "x"))
    model = fdsel.LMDCRegressor().fit(X, Y)
    assert_allclose(model.predict(cube).to_numpy().ravel(), model.predict(X))
    assert_allclose(fdsel.SNV().fit(X).transform(cube).mean("wl"), 0, atol=1e-12)
