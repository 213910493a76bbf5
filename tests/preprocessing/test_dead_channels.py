"""Channels that never change, such as a band that was set to 0, among holes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fdsel


@pytest.mark.parametrize("holes_in_fit", [True, False])
@pytest.mark.parametrize("dead", [[40], range(40, 55), [0, 1, 2], [30, 32, 35]], ids=str)
def test_they_stay_constant_and_do_not_disturb_their_neighbours(dead, holes_in_fit):
    whole = fdsel.datasets.load_tecator().frame.copy()
    whole.iloc[:, dead] = 0.1
    holed = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.1)
    filled = fdsel.Resample().fit(holed if holes_in_fit else whole).transform(holed)
    assert_array_equal(filled.iloc[:, dead], 0.1)
    assert_allclose(filled, whole, atol=0.004)
