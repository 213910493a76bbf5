import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdsel
from fdsel import trace_correlation_distance as distance
from fdsel.numerics.arrays import standardize
from fdsel.numerics.sdr import leftover
from fdsel.numerics.sdr.index_model import IndexFit

KINDS = [fdsel.DirectionalRegression, fdsel.SlicedInverseRegression, fdsel.SlicedAverageVariance]
SPECTRA = np.unique(fdsel.datasets.load_tecator().curves.data_matrix[:, :, 0], axis=0)
N = len(SPECTRA)
SCORES = np.linalg.svd(SPECTRA - SPECTRA.mean(0), full_matrices=False)[0][:, :10] * np.sqrt(N)
RESPONSES = {
    "linear": lambda a, b, e: a + 0.2 * e,
    "monotone": lambda a, b, e: np.exp(a / 2) + 0.1 * e,
    "symmetric": lambda a, b, e: a**2 + 0.2 * e,
    "exact": lambda a, b, e: np.abs(a),
    "growing noise": lambda a, b, e: a + 0.3 * np.exp(np.tanh(a)) * e,
    "variance alone": lambda a, b, e: np.exp(2 * np.tanh(a)) * e,
    "classes": lambda a, b, e: pd.qcut(a + 0.2 * e, 3, labels=list("xyz")),
    "many": lambda a, b, e: a[:, None] + np.column_stack([np.roll(e, k) for k in range(12)]),
    "two in one response": lambda a, b, e: a + 2 * np.abs(b) + 0.1 * e,
    "two in two responses": lambda a, b, e: np.column_stack([a + 0.2 * e, b + 0.2 * e[::-1]]),
}


def draw(name, seed):
    rng = np.random.default_rng(seed)
    indices = SCORES @ np.linalg.qr(rng.normal(size=(10, 2)))[0]
    y = RESPONSES[name](*indices.T, rng.normal(size=N))
    return y, indices[:, : 2 if name.startswith("two") else 1]


def auto(kind=KINDS[0]):
    return kind(n_components="auto", n_permutations=99)


@pytest.mark.parametrize("name", RESPONSES)
def test_the_true_directions_of_skewed_scores(name):
    right = 0
    for seed in range(6):
        y, truth = draw(name, seed)
        found = auto(KINDS[seed % 3]).fit_transform(SCORES, y)
        right += found.shape == truth.shape and distance(found.T, truth.T) < 0.2
    assert right >= 5


@pytest.mark.parametrize("name", ["linear", "symmetric"])
def test_whole_spectra(name):
    y, truth = draw(name, 0)
    assert distance(auto().fit_transform(SPECTRA, y).T, truth.T) < 0.05


def test_a_bend_in_the_leading_components_of_many():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(300, 3))
    X = factors @ rng.normal(size=(3, 90)) + 0.1 * rng.normal(size=(300, 90))
    found = auto().fit_transform(X, factors[:, 0] ** 2 + rng.normal(size=300))
    assert distance(found.T, factors[:, 0]) < 0.4


def test_a_second_direction_in_the_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5))
    model = auto().fit(X, 3 * X[:, 0] + np.exp(0.7 * X[:, 1]) * rng.normal(size=500))
    assert distance(model.components_, np.eye(2, 5)) < 0.05


def test_noise_has_no_direction_even_in_batches():
    rng, batch, found = np.random.default_rng(0), np.arange(N) // 10, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for _ in range(15):
            shared = rng.normal(size=20)[batch] + 0.3 * rng.normal(size=N)
            found.append(auto().fit(SCORES, rng.lognormal(size=N)).n_components_)
            found.append(auto().fit(SCORES, shared, batch).n_components_)
    assert np.count_nonzero(found) <= 2


def test_batch_effects_are_no_second_direction():
    rng, batch, found = np.random.default_rng(0), np.arange(300) // 20, []
    for _ in range(16):
        X = rng.normal(size=(15, 5))[batch] + 0.5 * rng.normal(size=(300, 5))
        y = X[:, 0] + 0.5 * rng.normal(size=15)[batch] + 0.1 * rng.normal(size=300)
        found.append(auto().fit(X, y, batch).n_components_)
    assert found.count(1) >= 12


def test_replicates_order_and_units_change_nothing():
    y, _ = draw("symmetric", 0)
    plain, rows = auto().fit(SCORES, y), np.random.default_rng(0).permutation(3 * N) % N
    other = auto().fit(SCORES[rows, ::-1], 1e6 * y[rows] + 5, rows)
    assert_allclose(other.components_[:, ::-1], plain.components_, atol=1e-6)
    assert_allclose(other.dimension_tests_["pvalue"], plain.dimension_tests_["pvalue"])
    assert_allclose(plain.transform(SCORES).std(), 1)


@pytest.mark.parametrize("p", [3, 8])
def test_alignments_equal_their_definition(p):
    rng = np.random.default_rng(0)
    U, r = rng.normal(size=(30, p)), rng.normal(size=30)
    terms = [r[:, None] * U, np.einsum("n,ni,nj->nij", r, U, U)]
    expected = [np.sum(term.sum(axis=0) ** 2) / np.sum(term**2) for term in terms]
    assert_allclose(leftover._alignments(U, r[:, None])[:, 0], expected)


def test_gauss_newton_reaches_an_exact_fit_from_afar():
    truth, start = np.eye(10, 1), np.eye(10, 1) + 0.2
    y = standardize(np.sin(SCORES @ truth))
    fit = IndexFit.at(SCORES, y, start, 12).improved(20)
    assert distance(fit.directions.T, truth.T) < 1e-4
