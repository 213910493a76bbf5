"""The shortcuts for many rows give what the steps give."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import fdsel
from fdsel.prediction.linear_steps import Differentiate, LinearMap, Standardize, Take
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.shortcuts import shortcuts
from fdsel.prediction.steps import apply_steps

P, RNG = 150, np.random.default_rng(0)
SHAPE = 1 + np.sin(np.arange(P) / 9)
SNV, MSC = CorrectScatter(), CorrectScatter(SHAPE)
SUMS, POINTS = LinearMap.of(RNG.normal(size=(P, 3)), np.arange(3.0)), Take(np.array([7, 90, 7]))
BAND = LinearMap.of(np.triu(np.tril(RNG.normal(size=(P, P)), 2), -2), RNG.normal(size=P))
MOVED = Standardize(BAND, RNG.normal(size=(P, 2)), RNG.normal(size=(2, P)))
SLOPE = Differentiate(np.arange(P) ** 1.1, np.arange(30, 70), "savgol", 1, 7, 2)
CHAINS = [
    (SNV, SUMS),
    (SNV, POINTS),
    (MSC, SUMS),
    (MSC, POINTS),
    (BAND,),
    (SLOPE,),
    (MOVED, SNV, SUMS),
    (SLOPE, MSC, POINTS),
]


@pytest.mark.parametrize("steps", CHAINS)
def test_shortcuts_equal_the_steps(steps):
    values = SHAPE + np.random.default_rng(1).normal(0, 0.1, (500, P))
    if isinstance(steps[0], CorrectScatter):
        values[0], values[1] = 0.0, 2.0
        values[2:6] += np.array([[30], [1e3], [1e6], [1e9]])
        values[6:9] *= np.array([[1e-170], [1e-100], [1e140]])
    quick = shortcuts(steps, P)
    assert quick[0] is not steps[0]
    assert_allclose(apply_steps(quick, values), apply_steps(steps, values), rtol=1e-9, atol=1e-10)


def test_a_large_cube_equals_its_rows_one_by_one():
    tecator = fdsel.datasets.load_tecator()
    X, steps = tecator.frame, (fdsel.SNV(), fdsel.Derivative(order=2))
    model = fdsel.make_pipeline(*steps, fdsel.LMDCRegressor(model="lm"))
    model.fit(X, tecator.table["fat"])
    pixels, expected = np.tile(X.to_numpy(), (12, 1, 1)), np.tile(model.predict(X), (12, 1))
    pixels[3, 4, 5] = expected[3, 4] = np.nan
    assert_allclose(model.predict(xr.DataArray(pixels)), expected, atol=1e-8)


def test_prediction_does_not_import_the_libraries_of_threads():
    code = "import sys, fdsel.prediction.predict; print({'joblib', 'llvmlite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
