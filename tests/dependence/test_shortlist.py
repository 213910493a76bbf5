"""The permutation test's shortlist against every pair, and the kernel's deeper trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fdsel.numerics.dcov import correlation as dcov
from fdsel.numerics.dcov.permutation import familywise_pvalues
from fdsel.numerics.dcov.shortlist import Shortlist


def response_of(kind, rng, n):
    if kind == "classes":
        return dcov.Factor(np.arange(n) % 3)
    return dcov.vector_variable(np.exp(rng.normal(size=(n, 2 if kind == "vector" else 1))))


@pytest.mark.parametrize("kind", ["number", "vector", "classes"])
@pytest.mark.parametrize("smooth", [False, True])
def test_the_leaders_hold_the_largest_correlation(kind, smooth):
    rng, n = np.random.default_rng(0), 71
    X = rng.normal(size=(n, 1100))
    X = X.cumsum(axis=1) if smooth else X.round(1)
    X[:, 3] = 1.0
    response, shuffles = response_of(kind, rng, n), rng.permuted([np.arange(n)] * 70, axis=1)
    exact = np.array([dcov.dcor_columns(X[np.argsort(s)], response).max() for s in shuffles])
    shortlist = Shortlist.of(X, response)
    found = shortlist.maxima(shuffles, 1)
    assert (found <= exact + 1e-12).all()
    assert np.mean(exact - found < 1e-12) > 0.95
    assert_allclose(found, exact, atol=0.1 * exact.std())
    assert_array_equal(found, shortlist.maxima(shuffles, 3))


def test_a_rich_response_has_no_shortlist():
    rng = np.random.default_rng(0)
    assert Shortlist.of(rng.normal(size=(90, 1000)), dcov.Factor(np.arange(90) % 30)) is None


def test_the_pvalues_are_those_of_every_pair(monkeypatch):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(80, 800)).cumsum(axis=1)
    response = dcov.vector_variable(X[:, 400] + 45 * rng.normal(size=80))
    curve, options = dcov.dcor_columns(X, response), {"alpha": 0.05, "n_permutations": 299}

    def pvalues():
        seeded = np.random.default_rng(0)
        return familywise_pvalues(curve, lambda: X, response, n_tests=800, rng=seeded, **options)

    quick, critical = pvalues()
    monkeypatch.setattr(Shortlist, "of", lambda *_: None)
    assert 0 < (quick <= 0.05).sum() < 800
    assert_allclose(quick, pvalues()[0], atol=1 / 299)
    assert critical == pytest.approx(pvalues()[1], abs=1e-6)


@pytest.mark.parametrize("n", [112, 113, 129, 1792, 1793, 28_673])
def test_every_depth_of_the_tree(n):
    rng = np.random.default_rng(n)
    codes = rng.integers(40, size=(3, n))
    codes[1] = (codes[0] + codes[1] // 4) % 40
    x, y, levels = codes[1:].T, codes[0], np.arange(40)
    gaps = np.abs(levels - levels[:, None])

    def covariance(a, b):
        cells = np.bincount(40 * a + b, minlength=1600).reshape(40, 40).astype(float)
        rows_a, rows_b = (gaps @ cells.sum(axis=1))[a], (gaps @ cells.sum(axis=0))[b]
        cross = np.sum(cells * (gaps @ cells @ gaps)) - 2 * rows_a @ rows_b / (n - 2)
        return cross + rows_a.sum() * rows_b.sum() / ((n - 1) * (n - 2))

    expected = [covariance(a, y) / np.sqrt(covariance(a, a) * covariance(y, y)) for a in x.T]
    found = dcov.dcor_columns(x.astype(float), dcov.vector_variable(y.astype(float)))
    assert_allclose(found, expected, atol=1e-11)
