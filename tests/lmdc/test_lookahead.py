"""Points that are tested many at once, against one fit for each."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

from fdsel.additive.growth import Growth
from fdsel.additive.terms import linear_term
from fdsel.curves.response import Response
from fdsel.lmdc import stepwise
from fdsel.lmdc.lookahead import score_tests
from fdsel.lmdc.stepwise import TermBuilder, walk_points


def both_walks(monkeypatch, null, points, width, **options):
    quick = walk_points(null, points, TermBuilder(width), 0.05, **options)[1]
    monkeypatch.setattr(stepwise, "_foreseen", lambda *_: [None])
    return quick, walk_points(null, points, TermBuilder(width), 0.05)[1]


@pytest.mark.parametrize(("n", "noise"), [(60, 1.0), (8, 0.1), (40, 0.0)])
def test_the_walk_equals_one_fit_per_line(n, noise, monkeypatch):
    rng = np.random.default_rng(0)
    points = 1e3 + rng.normal(size=(n, 300))
    points[:, 5], points[:, 6] = points[:, 0], 1.0
    y = 50 * (points[:, 0] + 0.3 * points[:, 2] + noise * rng.normal(size=n))
    null = Growth.null(Response(y), "gaussian", reml=False)
    quick, fitted = both_walks(monkeypatch, null, points, 1)
    assert 0 < quick["kept"].sum() < 100
    pd.testing.assert_frame_equal(quick, fitted, rtol=1e-6)


def test_the_score_test_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    x, points = rng.normal(size=200), rng.normal(size=(4, 200))
    y = (x + 0.4 * points[0] ** 2 + rng.logistic(size=200) > 0).astype(int)
    null = Growth.null(Response(y, np.arange(2)), "classes", reml=True, ridge=0)
    fit = sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit()
    expected = [
        min(fit.score_test(np.column_stack(added))[1].item() for added in ([z], [z, z**2]))
        for z in points
    ]
    assert_allclose(score_tests(null.plus([linear_term(x)], final=True), points, 2), expected, 1e-3)


@pytest.mark.parametrize(("classes", "width"), [(2, 1), (3, 1), (3, 3), (0, 3)])
def test_score_tests_spare_most_fits_and_keep_the_same_points(classes, width, monkeypatch):
    monkeypatch.setattr(stepwise, "_ALWAYS_FITTED", 2)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 80))
    points[:, 5], points[:, 6], points[:, 7] = points[:, 0], 1.0, points[:, 7] > 0
    y = points[:, 0] + points[:, 30] + points[:, 60] ** 2 + rng.normal(size=150)
    null = Growth.null(Response(y), "gaussian", reml=False)
    if classes:
        codes = pd.qcut(y, classes, labels=False)
        null = Growth.null(Response(codes, np.arange(classes)), "classes", reml=True)
    quick, fitted = both_walks(monkeypatch, null, points, width, rough=not classes)
    assert quick["kept"][30] and quick["edf"].isna().mean() > 0.4
    assert_array_equal(quick["kept"], fitted["kept"])
