"""Lines that are tested many at once, against one fit for each."""

import numpy as np
import pandas as pd
import pytest

from fdsel.additive.growth import Growth
from fdsel.additive.terms import linear_term
from fdsel.curves.response import Response
from fdsel.lmdc.stepwise import walk_points


@pytest.mark.parametrize(("n", "noise"), [(60, 1.0), (8, 0.1), (40, 0.0)])
def test_the_walk_equals_one_fit_per_line(n, noise):
    rng = np.random.default_rng(0)
    points = 1e3 + rng.normal(size=(n, 300))
    points[:, 5], points[:, 6] = points[:, 0], 1.0
    y = 50 * (points[:, 0] + 0.3 * points[:, 2] + noise * rng.normal(size=n))
    null = Growth.null(Response(y), "gaussian", reml=False)
    quick = walk_points(null, points, linear_term, 0.05)[1]
    fitted = walk_points(null, points, lambda x: linear_term(x), 0.05)[1]
    assert 0 < quick["kept"].sum() < 100
    pd.testing.assert_frame_equal(quick, fitted, rtol=1e-6)
