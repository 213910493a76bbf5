"""Distance correlation, against its definition and the dcor package."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import dcor_by_definition
from scipy.spatial.distance import cdist

import fdsel
from fdsel.numerics.arrays import standardize
from fdsel.numerics.dcov import correlation as dcov


def distances(x):
    x = np.asarray(x).reshape(len(x), -1)
    return (x != x.T).astype(float) if x.dtype.kind == "U" else cdist(x, x)


def responses(rng, x):
    y = np.sin(2 * x) + rng.normal(size=len(x))
    labels = np.array(list("abc"))[y.argsort().argsort() % 3]
    return y, y.round(), np.column_stack([y, rng.normal(size=len(x))]), labels


@settings(max_examples=30)
@given(st.integers(8, 300), st.integers(0, 99), st.sampled_from([1, 8]))
def test_curve_equals_the_definition(n, seed, decimals):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).round(decimals)
    for y in responses(rng, X[:, 0]):
        expected = [dcor_by_definition(distances(x), distances(y)) for x in X.T]
        assert_allclose(fdsel.dcor_curve(X, y), expected, atol=1e-10)


def test_curve_equals_the_dcor_package():
    stored = json.loads((Path(__file__).parents[1] / "dcor_package" / "curve.json").read_text())
    found = fdsel.dcor_curve(np.transpose(stored["columns"]), stored["y"])
    assert_allclose(found, stored["dcor"], atol=1e-10)


def test_every_pair_of_kinds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=90)
    for a in responses(rng, x):
        for b in responses(rng, x):
            expected = dcor_by_definition(distances(a), distances(b))
            assert fdsel.dcor_test(a, b).statistic == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e150, 0), (1, 2.0**40)])
def test_extreme_units(scale, offset):
    X, y, _ = fdsel.datasets.make_impact_points(100, 5)
    X, y = (X * 64).round(), (y * 64).round()
    assert_allclose(
        fdsel.dcor_curve(X * scale + offset, y * scale + offset), fdsel.dcor_curve(X, y), atol=1e-10
    )


def test_a_constant_is_independent_of_everything():
    result = fdsel.dcor_test(np.full(20, 0.1), np.arange(20))
    assert (result.statistic, result.pvalue) == (0, 1)


def test_a_functional_response_uses_the_l2_distance():
    axis = np.geomspace(1, 3, 30)
    curves = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30)), columns=axis)
    l2 = np.sqrt(np.trapezoid((curves.to_numpy()[:, None] - curves.to_numpy()) ** 2, axis))
    x = curves.to_numpy()[:, -1:]
    assert fdsel.dcor_curve(x, curves).item() == pytest.approx(dcor_by_definition(distances(x), l2))


@pytest.mark.parametrize("n_permutations", [0, 199])
def test_the_test_keeps_its_level(n_permutations):
    pairs = np.random.default_rng(0).normal(size=(300, 2, 30))
    rate = np.mean(
        [fdsel.dcor_test(*pair, n_permutations=n_permutations).pvalue <= 0.05 for pair in pairs]
    )
    assert 0.01 <= rate <= 0.08


@pytest.mark.parametrize("width", [2, 3, 50])
def test_projections_approximate_the_exact_distance(width):
    curves, _, _ = fdsel.datasets.make_impact_points(800, width)
    vectors = curves.to_numpy().cumsum(axis=1)
    y = dcov.vector_variable(
        vectors[:, -1] / vectors[:, -1].std() + np.random.default_rng(1).normal(size=800)
    )
    exact, projected = (dcov.dcor(dcov.vector_variable(vectors, rows), y) for rows in (800, 10))
    assert projected == pytest.approx(exact, rel=0.05)


def test_variables_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="50 samples and the other 49"):
        dcov.dcor_columns(np.eye(50), dcov.vector_variable(np.arange(49.0)))


def test_a_huge_constant_column_does_not_overflow():
    values = np.column_stack([np.full(49, 1.1e200), np.arange(49.0)])
    with np.errstate(over="raise"):
        assert not standardize(values)[:, 0].any()
