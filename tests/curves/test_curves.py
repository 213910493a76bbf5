"""The input boundary and preprocessing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from scipy.signal import savgol_filter

import fdsel

AXES = {
    "descending": np.linspace(3, 1, 60),
    "uneven": np.geomspace(1, 3, 60),
    "gapped": np.r_[np.linspace(1, 1.8, 40), np.linspace(2.4, 3, 30)],
}


@pytest.mark.parametrize("method", ["bspline", "savgol", "finite"])
@pytest.mark.parametrize("axis", AXES.values(), ids=AXES)
def test_derivatives_of_a_parabola(method, axis):
    X = pd.DataFrame([3 * axis**2 - axis], columns=axis)
    assert_allclose(fdsel.Derivative(method=method).fit_transform(X), [6 * axis - 1], rtol=1e-7)
    assert_allclose(fdsel.Derivative(order=2, method=method).fit_transform(X), 6, rtol=1e-6)


@pytest.mark.parametrize("method", ["bspline", "savgol", "finite"])
def test_a_jump_in_a_gap_has_no_slope(method):
    axis = AXES["gapped"]
    step = fdsel.Derivative(method=method, argvals=axis).fit_transform([100.0 * (axis > 2)])
    assert_allclose(step, 0, atol=1e-7)


@pytest.mark.parametrize("p", [50, 500])
def test_savgol_equals_scipy(p):
    X, _ = mixtures(3, p)
    found = fdsel.Derivative(order=2, method="savgol", window=9, degree=3).fit_transform(X)
    assert_allclose(found, savgol_filter(X, 9, 3, deriv=2, delta=4), atol=1e-12)


def test_scatter_corrections_undo_offset_and_slope():
    X, _ = mixtures(5)
    scattered = X * np.arange(1, 6)[:, None] + np.arange(5)[:, None]
    values = X.to_numpy()
    expected = (values - values.mean(1, keepdims=True)) / values.std(1, keepdims=True)
    assert_allclose(fdsel.SNV().fit_transform(scattered), expected)
    msc = fdsel.MSC().fit(X)
    slope, offset = np.polyfit(values.mean(0), values[0], 1)
    assert_allclose(msc.transform(scattered), msc.transform(X))
    assert_allclose(msc.transform(X).iloc[0], (values[0] - offset) / slope)


@pytest.mark.parametrize("basis", ["bspline", "fourier", "pca", "pls"])
def test_a_basis_projects(basis):
    X, y = mixtures(p=60)
    expansion = fdsel.BasisExpansion(basis=basis, n_basis=15).fit(X, y)
    rebuilt = expansion.inverse_transform(expansion.transform(X))
    assert rebuilt.columns.equals(X.columns)
    assert np.abs(rebuilt - X).to_numpy().mean() < 0.015
    assert_allclose(expansion.transform(rebuilt), expansion.transform(X), atol=1e-9)


def test_conversions_sort_the_axis_and_keep_names():
    frame = pd.DataFrame([[1, 2, 3]], ["a"], ["X30", "X10", "X20"])
    curves = fdsel.as_curves(frame)
    assert curves.grid_points[0].tolist() == [10, 20, 30]
    assert curves.data_matrix.ravel().tolist() == [2, 3, 1]
    assert fdsel.to_xarray(curves).sel(sample="a", argvals=30) == 1


def test_a_stray_column_is_not_taken_for_a_wavelength():
    X, y = mixtures()
    with pytest.raises(ValueError, match="'fat' are not positions"):
        fdsel.LMDCSelector().fit(X.assign(fat=y), y)


def test_simulators_are_seeded():
    for make in (
        fdsel.datasets.make_impact_points,
        fdsel.datasets.make_mixed_covariates,
        fdsel.datasets.make_sdr_model,
    ):
        assert (make().y == make().y).all()
        assert (make().y != make(random_state=1).y).all()
